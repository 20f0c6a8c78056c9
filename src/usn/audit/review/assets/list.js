// The list of faults, or of rows to label, with its filters.

const ROWS_AT_ONCE = 100;
const byPlace = (a, b) => (a.episode ?? -1) - (b.episode ?? -1) || a.row - b.row;
const ORDERS = {
  importance: (a, b) =>
    (a.episode !== null) - (b.episode !== null) || b.applied - a.applied || b.changes - a.changes || b.score - a.score,
  score: (a, b) => b.score - a.score || b.changes - a.changes,
  episode: byPlace,
  kind: (a, b) => a.kind.localeCompare(b.kind) || byPlace(a, b),
};

const listing = { kinds: new Set(), alikeTo: null, items: [], drawn: ROWS_AT_ONCE };
const isLabelling = () => byId("tab").value === "proposed";
const keyOf = (item) => ("kind" in item ? faultKey(item.id) : stepKey(item.episode, item.step));

function isAlike(fault, other) {
  const hasSameSize = !["lag", "swapped"].includes(fault.kind) || fault.size === other.size;
  const isSame = fault.kind === other.kind && fault.stream === other.stream && fault.channel === other.channel;
  return isSame && (hasSameSize || !DATA.isContinuous);
}

function filterList() {
  const [episode, leastScore] = [byId("episode").value.trim(), Number(byId("least-score").value)];
  const isShown = (fault) =>
    (!listing.kinds.size || listing.kinds.has(fault.kind)) &&
    (!listing.alikeTo || isAlike(fault, listing.alikeTo)) &&
    (!episode || (fault.episode !== null && episodeId(fault.episode) === episode)) &&
    fault.score >= leastScore;
  const items = isLabelling() ? PROPOSED : FAULTS.filter(isShown).sort(ORDERS[byId("sort").value]);
  listing.items = items.filter((item) => !(byId("undecided").checked && decided.has(keyOf(item))));
}

function drawList(chosen) {
  const list = byId("list");
  listing.drawn = Math.max(listing.drawn, listing.items.indexOf(chosen) + 2);
  const first = Math.max(listing.drawn - 5 * ROWS_AT_ONCE, 0);
  const entries = listing.items.slice(first, listing.drawn).map((item) => entryFor(item, chosen));
  const more = (words, drawn) =>
    element("li", { className: "quiet", onclick: () => ((listing.drawn = drawn), drawList()) }, words);
  if (first) entries.unshift(more("Back to the top", ROWS_AT_ONCE));
  if (listing.drawn < listing.items.length) entries.push(more("Show more", listing.drawn + ROWS_AT_ONCE));
  list.replaceChildren(...entries);

  const current = list.querySelector('[aria-current="true"]');
  if (current) {
    const lowest = current.offsetTop + current.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), current.offsetTop);
  }
  byId("shown").textContent = `${listing.items.length.toLocaleString("en")} listed`;
  byId("accept-all").disabled = byId("reject-all").disabled = !listing.items.length;
  byId("sort").hidden = isLabelling();
  for (const controls of document.querySelectorAll(".for-faults")) controls.hidden = isLabelling();
  for (const chip of document.querySelectorAll(".chip")) {
    chip.ariaPressed = listing.kinds.has(chip.dataset.kind);
  }
}

function entryFor(item, chosen) {
  const entry = element("li", { onclick: () => choose(item), ariaCurrent: item === chosen });
  const state = (name, words = name) => element("span", { className: `state ${name}` }, words);
  if (!("kind" in item)) {
    const action = decided.get(keyOf(item));
    if (action !== undefined) entry.append(state("labelled", DATA.isContinuous ? "set" : DATA.names[action]));
    entry.append(`episode ${episodeId(item.episode)}, step ${item.step}`);
    return entry;
  }
  const decision = decisionOn(item.id);
  const untouched = item.applied ? "applied" : item.changes || otherFix(item) ? "not applied" : "no fix";
  entry.dataset.id = item.id;
  entry.style.setProperty("--colour", COLOURS[item.kind]);
  entry.append(
    decision ? state(`${decision}ed`) : state("open", untouched),
    element("i"),
    element("b", {}, item.kind),
    ` ${item.score.toFixed(2)}`,
    element("small", {}, item.message),
  );
  return entry;
}
