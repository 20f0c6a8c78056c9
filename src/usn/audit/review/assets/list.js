// The four lists, and their filters.

const ROWS_AT_ONCE = 100;
const byPlace = (a, b) => (a.episode ?? -1) - (b.episode ?? -1) || a.row - b.row;
const ORDERS = {
  damage: byDamage,
  score: (a, b) => b.score - a.score || b.changes - a.changes,
  episode: byPlace,
  kind: (a, b) => a.kind.localeCompare(b.kind) || byPlace(a, b),
};
const listing = { tab: "episodes", kinds: new Set(), group: null, items: [], drawn: ROWS_AT_ONCE };
const STEP_ITEMS = new Map();

const isOfKindShown = (fault) => !listing.kinds.size || listing.kinds.has(fault.kind);
/** The findings of an item that the filters let through. */
const findingsShown = (item) => (item.findings ?? (item.faults ? [item] : [])).filter(({ faults }) => isOfKindShown(faults[0]));

function stepItem(episode, step) {
  const [key, first] = [stepKey(episode, step), clipsOfEpisode(episode)[0]];
  const item = { type: "step", episode, step, row: first ? first.row - first.step + step : -1 };
  return STEP_ITEMS.get(key) ?? STEP_ITEMS.set(key, item).get(key);
}

const LISTS = {
  episodes() {
    const wanted = byId("episode").value.trim();
    const items = wanted ? EPISODES.filter(({ episode }) => episodeId(episode) === wanted) : [...SHARED, ...EPISODES];
    return items.filter((item) => !listing.kinds.size || findingsShown(item).length);
  },
  faults() {
    const [wanted, leastScore] = [byId("episode").value.trim(), Number(byId("least-score").value)];
    const isShown = (fault) =>
      isOfKindShown(fault) &&
      (listing.group === null || fault.group === listing.group) &&
      (!wanted || (fault.episode !== null && episodeId(fault.episode) === wanted)) &&
      fault.score >= leastScore;
    return FAULTS.filter(isShown).sort(ORDERS[byId("sort").value]).map((fault) => SINGLES.get(fault.id));
  },
  proposed: () => PROPOSED,
  decided: () => [
    ...decidedOn("e").flatMap(([episode]) => EPISODE_BY_NUMBER.get(episode) ?? []),
    ...stepsSet().map(([episode, step]) => stepItem(episode, step)),
    ...decidedOn("f").flatMap(([id]) => SINGLES.get(id) ?? []),
  ],
};

/** The keys of the decisions that an item stands for. */
function keysOf(item) {
  if (item.type === "finding") return item.faults.map((fault) => faultKey(fault.id));
  return [item.type === "step" ? stepKey(item.episode, item.step) : episodeKey(item.episode)];
}

function isOpen(item) {
  if (item.type !== "finding" && decided.has(keysOf(item)[0])) return false;
  return item.type === "step" || findingsShown(item).some(isUndecided);
}

function filterList() {
  const onlyOpen = byId("undecided").checked && listing.tab !== "decided";
  listing.items = LISTS[listing.tab]().filter((item) => !onlyOpen || isOpen(item));
}

function drawList(chosen) {
  const list = byId("list");
  listing.drawn = Math.max(listing.drawn, listing.items.indexOf(chosen) + 2);
  const first = Math.max(listing.drawn - 5 * ROWS_AT_ONCE, 0);
  const entries = listing.items.slice(first, listing.drawn).flatMap((item, at, items) => {
    const isNewPart = listing.tab === "episodes" && item.type !== items[at - 1]?.type;
    const heading = element("li", { className: "heading" }, item.faults ? "Across episodes" : "Episodes, most damaged first");
    return [...(isNewPart ? [heading] : []), entryFor(item, chosen)];
  });
  const more = (words, drawn) =>
    element("li", { className: "quiet", onclick: () => ((listing.drawn = drawn), drawList()) }, words);
  if (first) entries.unshift(more("Back to the top", ROWS_AT_ONCE));
  if (listing.drawn < listing.items.length) entries.push(more("Show more", listing.drawn + ROWS_AT_ONCE));
  list.replaceChildren(...entries);

  const current = list.querySelector('[aria-current="true"]');
  if (current) {
    const lowest = current.offsetTop + current.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), current.offsetTop - 30);
  }
  byId("shown").textContent = `${listing.items.length.toLocaleString("en")} listed`;
  byId("accept-all").disabled = byId("reject-all").disabled = !listing.items.some(isOpen);
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(listing.tab);
  for (const tab of document.querySelectorAll("[data-tab]")) tab.ariaPressed = tab.dataset.tab === listing.tab;
  for (const chip of document.querySelectorAll(".chip")) chip.ariaPressed = listing.kinds.has(chip.dataset.kind);
}

/** What will become of a finding, in a word or two. */
function fateOf({ faults }) {
  const fates = new Set(
    faults.map((fault) => {
      if (decisionOn(fault.id)) return `${decisionOn(fault.id)}ed`;
      if (fault.kind === "idle") return isUsed(fault.id) ? "trimmed" : "kept";
      return !hasFix(fault) ? "no fix" : isUsed(fault.id) ? "applied" : "offered";
    }),
  );
  return fates.size > 1 ? "partly decided" : [...fates][0];
}

const badge = (words, className = words) => element("span", { className: `state ${className}` }, words);

function swatch(kind) {
  const made = element("i");
  made.style.background = colourOf(kind);
  return made;
}

function entryFor(item, chosen) {
  const entry = element("li", { onclick: () => choose(item), ariaCurrent: item === chosen });
  if (listing.tab === "decided") {
    const onclick = (event) => (event.stopPropagation(), event.detail < 2 && takeBack(item));
    entry.append(element("button", { className: "back", onclick }, "Take back"));
  }
  if (item.type === "step") {
    const action = decided.get(keysOf(item)[0]);
    if (action !== undefined) entry.append(badge(actionInWords(action), "labelled"));
    entry.append(`episode ${episodeId(item.episode)}, step ${item.step}`);
  } else if (item.type === "episode") {
    const kinds = [...new Set(item.findings.map(({ faults }) => faults[0].kind))];
    const damage = item.damage < 0.5 ? "" : `${Math.round(item.damage).toLocaleString("en")} of ${countOf(item.length, "step")}`;
    entry.dataset.episode = item.episode;
    entry.append(
      decided.has(episodeKey(item.episode)) ? badge("dropped", "rejected") : badge(damage, ""),
      element("b", {}, `episode ${episodeId(item.episode)}`),
      element("small", {}, ...kinds.flatMap((kind) => [swatch(kind), `${kind} `])),
    );
  } else {
    const [first] = item.faults;
    entry.dataset.id = first.id;
    const size = item.faults.length > 1 ? ` in ${countOf(episodesOf(item.faults).size, "episode")}` : ` ${first.score.toFixed(2)}`;
    const words = item.faults.length > 1 ? messageOf(item) : first.message;
    entry.append(badge(fateOf(item)), swatch(first.kind), element("b", {}, first.kind), size, element("small", {}, words));
  }
  return entry;
}

function actionInWords(action) {
  if (!DATA.isContinuous) return DATA.names[action];
  return action.flatMap((value, channel) => (value === null ? [] : [`${DATA.names[channel]} = ${value}`])).join(", ");
}
