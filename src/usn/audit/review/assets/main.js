// Ties the buttons and keys to the decisions, and redraws after each.

function redraw() {
  const keys = [...decided.keys()];
  const faults = keys.filter((key) => key.startsWith("f")).length;
  byId("progress").textContent = [
    `${faults.toLocaleString("en")} of ${countOf(FAULTS.length, "fault")} decided`,
    keys.length > faults && `${countOf(keys.length - faults, "step")} set`,
    !isSaved && "this browser will not keep them, so export before you leave",
  ].filter(Boolean).join(", ");
  byId("undo").disabled = !undoStack.length;
  byId("export").disabled = !decided.size;
  drawList(view.item);
  drawDetail();
}

function choose(item) {
  showItem(item);
  redraw();
  const isNarrow = matchMedia("(max-width: 800px)").matches;
  (isNarrow ? byId("detail") : document.querySelector("main")).scrollIntoView();
}

function move(by) {
  const next = listing.items[listing.items.indexOf(view.item) + by];
  return next ? choose(next) : redraw();
}

function refilter() {
  listing.drawn = ROWS_AT_ONCE;
  filterList();
  if (listing.items.length && !listing.items.includes(view.item)) showItem(listing.items[0]);
  redraw();
}

/** Goes on to the next item, which is found before the list drops the decided one. */
function advance() {
  const next = listing.items[listing.items.indexOf(view.item) + 1];
  filterList();
  return next ? choose(next) : redraw();
}

function decideFault(decision) {
  if (!chosenFault()) return;
  decide([[faultKey(view.item.id), decision]]);
  advance();
}

function decideListed(decision) {
  if (isLabelling()) return;
  decide(listing.items.map((fault) => [faultKey(fault.id), decision]));
  refilter();
}

function onSet(value) {
  if (!view.clip) return;
  setAction(value);
  const { clip, at, item, isBlind } = view;
  if (!isBlind || value === undefined || clip.row + at !== item.row) return redraw();
  // A blank continuous action needs every channel.
  const isOpen = (recorded, channel) => isBlank(recorded) && decided.get(keyOf(item))[channel] === null;
  const open = DATA.isContinuous ? clip.actionAt(clip.recorded, at).findIndex(isOpen) : -1;
  if (open < 0) return advance();
  view.channels = [open];
  redraw();
}

function stepBy(rows) {
  if (view.clip) moveCursor(view.clip.row + view.at + rows);
  redraw();
}

/** Shows what was taken back, if that was one item's. */
function undoLast() {
  const entries = undoStack.at(-1) ?? [];
  undo();
  filterList();
  const item = entries.length === 1 && listing.items.find((own) => keyOf(own) === entries[0][0]);
  return item ? choose(item) : redraw();
}

const COMMANDS = [
  ["accept", "a", () => decideFault("accept")],
  ["reject", "r", () => decideFault("reject")],
  ["accept-all", "A", () => decideListed("accept")],
  ["reject-all", "R", () => decideListed("reject")],
  ["next", "j", () => move(1)],
  [null, "k", () => move(-1)],
  ["back", "ArrowLeft", () => stepBy(-1)],
  ["forward", "ArrowRight", () => stepBy(1)],
  ["clear", "x", () => onSet(undefined)],
  ["undo", "u", undoLast],
  ["export", "e", exportDecisions],
  ["alike", "g", () => ((listing.alikeTo = listing.alikeTo ? null : chosenFault()), refilter())],
];

function onKey(event) {
  if (event.target.matches("input:not([type=checkbox]), video") || event.altKey) return;
  // Caps Lock must not turn one decision into all of them.
  const key = event.key.length === 1 && !event.shiftKey ? event.key.toLowerCase() : event.key;
  const isDigit = /^\d$/.test(key) && !DATA.isContinuous && Number(key) < DATA.names.length;
  let command = isDigit ? () => onSet(Number(key)) : COMMANDS.find(([, own]) => own === key)?.[2];
  if (event.ctrlKey || event.metaKey) command = key === "z" ? undoLast : null;
  if (!command) return;
  event.preventDefault();
  command();
}

function toggleKind(kind) {
  if (!listing.kinds.delete(kind)) listing.kinds.add(kind);
  listing.alikeTo = null;
  byId("tab").value = "faults";
  refilter();
  drawMap();
}

/** Called once Bokeh has loaded. The list works before that. */
async function startPlotting() {
  const onTap = (step) => stepBy(step - view.clip.step - view.at);
  const onZoom = (from, to) => ((view.range = withinClip(from, to)), redraw());
  const plotting = buildPlot({ onTap, onZoom });
  redraw();
  await Promise.all([plotting, buildMap(choose)]);
  document.body.dataset.ready = true;
}

for (const [id, , command] of COMMANDS) if (id) byId(id).onclick = command;
for (const id of ["tab", "sort", "undecided", "episode", "least-score"]) byId(id).oninput = refilter;
for (const chip of document.querySelectorAll(".chip")) {
  chip.style.setProperty("--colour", COLOURS[chip.dataset.kind]);
  chip.onclick = () => toggleKind(chip.dataset.kind);
}
byId("column").oninput = ({ target }) => ((view.column = target.value ? Number(target.value) : null), redraw());
byId("channel").oninput = ({ target }) => ((view.channels = [Number(target.value)]), redraw());
document.addEventListener("keydown", onKey);
// The same page in another tab.
window.addEventListener("storage", () => (loadDecisions(), refilter()));
buildSetting(onSet);
if (DATA.lacksLabels && PROPOSED.length) byId("tab").value = "proposed";
loadDecisions();
refilter();
