// Ties the buttons and keys to the decisions, and redraws after each.

function redraw() {
  const [faults, steps, episodes] = [decidedOn("f"), stepsSet(), decidedOn("e")].map((own) => own.length);
  byId("progress").textContent = [
    `${faults.toLocaleString("en")} of ${countOf(FAULTS.length, "fault")} decided`,
    steps && `${countOf(steps, "step")} set`,
    episodes && `${countOf(episodes, "episode")} dropped`,
    !isSaved && "this browser will not keep them, so export before you leave",
  ].filter(Boolean).join(", ");
  byId("undo").disabled = !undoStack.length;
  byId("export").disabled = !decided.size;
  drawPlan();
  drawList(view.item);
  drawDetail();
}

function choose(item) {
  showItem(item);
  redraw();
  const isNarrow = matchMedia("(max-width: 800px)").matches;
  document.documentElement.style.setProperty("--header", `${isNarrow ? 0 : document.querySelector("header").offsetHeight}px`);
  (isNarrow ? byId("detail") : document.querySelector("main")).scrollIntoView();
}

function move(by) {
  const next = listing.items[listing.items.indexOf(view.item) + by];
  return next ? choose(next) : redraw();
}

/** Nothing stays open that the list does not show, since a key would decide on it unseen. */
function refilter(wanted = view.item) {
  listing.drawn = ROWS_AT_ONCE;
  filterList();
  const isStillShown = wanted === view.item && listing.items.includes(wanted) && (!view.fault || isOfKindShown(view.fault));
  if (!isStillShown) showItem(listing.items.includes(wanted) ? wanted : listing.items[0]);
  redraw();
}

/** Goes on to the next item, which is found before the list drops the decided one. */
function advance() {
  const next = listing.items[listing.items.indexOf(view.item) + 1];
  filterList();
  return listing.items.includes(next) ? choose(next) : refilter();
}

function decideFinding(decision) {
  if (!view.finding || !hasFix(view.fault)) return;
  decideFaults(view.finding.faults, decision);
  const next = view.findings.slice(view.findings.indexOf(view.finding) + 1).find(isUndecided);
  return next ? (showFinding(next), redraw()) : advance();
}

function decideListed(decision) {
  if (listing.tab !== "faults") return;
  decideFaults(listing.items.filter(isOpen).map(({ faults }) => faults[0]), decision);
  refilter();
}

function takeBack(item) {
  if (item) decide(keysOf(item).filter((key) => decided.has(key)).map((key) => [key, null]));
  refilter();
}

function toggleDropped() {
  if (shownEpisode() === null) return;
  decide([[episodeKey(shownEpisode()), decided.has(episodeKey(shownEpisode())) ? null : "drop"]]);
  refilter();
}

/** Through the faults of the finding, and then the episode's other findings. */
function showAnother(by) {
  const places = view.findings.flatMap((finding) => finding.faults.map((fault) => [finding, fault]));
  const at = places.findIndex(([, fault]) => fault === view.fault);
  if (places.length) showFinding(...places.at((at + by) % places.length));
  redraw();
}

function onSet(value) {
  pause();
  if (!view.clip || !setAction(value)) return false;
  const { clip, at, item, isBlind } = view;
  const isAnswer = isBlind && value !== undefined && clip.row + at === item.row;
  // A blank continuous action needs every channel.
  const isLacking = (recorded, channel) => isBlank(recorded) && decided.get(keysOf(item)[0])[channel] === null;
  const lacking = isAnswer && DATA.isContinuous ? clip.actionAt(clip.recorded, at).findIndex(isLacking) : -1;
  if (lacking >= 0) view.channels = [lacking];
  if (isAnswer && lacking < 0) advance();
  else refilter();
  return true;
}

function stepBy(rows) {
  pause();
  if (view.clip) moveCursor(view.clip.row + view.at + rows);
  redraw();
}

/** Shows what was taken back, if that was one item's. */
function undoLast() {
  const key = undoStack.at(-1)?.[0][0];
  undo();
  filterList();
  const item = [view.item, ...listing.items].find((own) => own && [own, ...(own.findings ?? [])].flatMap(keysOf).includes(key));
  return listing.items.includes(item) ? choose(item) : refilter();
}

function openTab(tab, wanted = null) {
  listing.tab = tab;
  if (tab !== "faults") listing.group = null;
  view.item = null;
  refilter(wanted ?? undefined);
}

function nextTab() {
  const tabs = Array.from(document.querySelectorAll("[data-tab]"), (button) => button.dataset.tab);
  openTab(tabs[(tabs.indexOf(listing.tab) + 1) % tabs.length]);
}

function toggleAlike() {
  if (!view.fault) return;
  listing.group = listing.group === null ? view.fault.group : null;
  openTab("faults", SINGLES.get(view.fault.id));
}

function openEpisode(item, step) {
  if (!item) return;
  byId("episode").value = "";
  byId("undecided").checked = false;
  if (!findingsShown(item).length) (listing.kinds.clear(), drawMap());
  openTab("episodes", item);
  choose(item);
  const distance = (fault) => Math.max(fault.start - step, step - fault.stop, 0);
  const places = view.findings.flatMap((finding) => finding.faults.map((fault) => [finding, fault]));
  if (places.length) showFinding(...places.sort(([, a], [, b]) => distance(a) - distance(b))[0]);
  else if (view.clip) moveCursor(item.row + Math.min(Math.max(step, 0), item.length - 1));
  redraw();
}

function toggleKind(kind) {
  if (!listing.kinds.delete(kind)) listing.kinds.add(kind);
  listing.group = null;
  openTab(listing.tab === "faults" ? "faults" : "episodes", view.item);
  drawMap();
}

// A button, its key, what it does, and whether holding the key down or a double click repeats it.
const COMMANDS = [
  ["accept", "a", () => decideFinding("accept")],
  ["reject", "r", () => decideFinding("reject")],
  ["accept-all", "A", () => decideListed("accept")],
  ["reject-all", "R", () => decideListed("reject")],
  ["take-back", "b", () => takeBack(listing.tab === "decided" ? view.item : view.finding)],
  ["drop", "d", toggleDropped],
  ["clear", "x", () => onSet(undefined)],
  ["undo", "u", undoLast],
  ["export", "e", exportDecisions],
  ["alike", "g", toggleAlike],
  ["play", " ", togglePlaying],
  [null, "t", nextTab],
  [null, "s", () => byId("value")?.focus()],
  ["next", "j", () => move(1), true],
  [null, "k", () => move(-1), true],
  ["another", "n", () => showAnother(1), true],
  [null, "p", () => showAnother(-1), true],
  ["back", "ArrowLeft", () => stepBy(-1), true],
  ["forward", "ArrowRight", () => stepBy(1), true],
  [null, "[", () => stepBy(-10), true],
  [null, "]", () => stepBy(10), true],
];

/** The second click of a double click would decide on whatever the first one opened. */
const once = (command) => (event) => void (event.detail < 2 && command());

function onKey(event) {
  if (event.key === "Escape") return event.target.blur();
  if (event.target.matches("input:not([type=checkbox])") || event.altKey) return;
  if (event.key === " " && (event.target.matches("button, select, input") || !playable().length)) return;
  // Caps Lock must not turn one decision into all of them.
  const key = event.key.length === 1 && !event.shiftKey ? event.key.toLowerCase() : event.key;
  const isDigit = /^\d$/.test(key) && !DATA.isContinuous && Number(key) < DATA.names.length;
  let [, , command, repeats] = isDigit ? [, , () => onSet(Number(key))] : (COMMANDS.find(([, own]) => own === key) ?? []);
  if (event.ctrlKey || event.metaKey) command = key === "z" ? undoLast : null;
  if (!command) return;
  event.preventDefault();
  if (repeats || !event.repeat) command();
}

/** Called once Bokeh has loaded. The list works before that. */
async function startPlotting() {
  const onTap = (step) => stepBy(step - view.clip.step - view.at);
  const onZoom = (from, to) => ((view.range = withinClip(from, to)), redraw());
  const plotting = buildPlot({ onTap, onZoom });
  redraw();
  await Promise.all([plotting, buildMap(openEpisode)]);
  document.body.dataset.ready = true;
}

for (const [id, , command, repeats] of COMMANDS) if (id) byId(id).onclick = repeats ? () => void command() : once(command);
for (const id of ["sort", "undecided", "episode", "least-score"]) byId(id).oninput = () => refilter();
for (const tab of document.querySelectorAll("[data-tab]")) tab.onclick = () => openTab(tab.dataset.tab);
for (const chip of document.querySelectorAll(".chip")) {
  chip.prepend(swatch(chip.dataset.kind));
  chip.onclick = () => toggleKind(chip.dataset.kind);
}
byId("trim").oninput = ({ target }) => (decide([["trim", target.checked || null]]), redraw());
byId("column").oninput = ({ target }) => ((view.column = target.value ? Number(target.value) : null), redraw());
byId("channel").oninput = ({ target }) => ((view.channels = [Number(target.value)]), resetSetting(), redraw());
document.addEventListener("keydown", onKey);
// A button that kept the focus would be pressed again by the space bar, which plays the videos.
document.addEventListener("click", ({ detail, target }) => detail && target.closest("button, [type=checkbox]")?.blur());
// The same page in another tab.
window.addEventListener("storage", () => (loadDecisions(), refilter()));
buildSetting(onSet);
loadDecisions();
if (DATA.lacksLabels && PROPOSED.length) openTab("proposed");
else openTab("episodes", [SHARED[0], EPISODES[0]].filter(Boolean).sort(byDamage)[0]);
