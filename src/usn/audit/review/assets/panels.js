// What to plot of an episode: the recorded and suggested actions, and the states that tell them apart.
// A panel has `traces`, each with a value or null for every row. With `lanes`, those are actions.

const [RECORDED, SUGGESTED, OWN, STATE] = ["#d1492e", "#1f63b5", "#157a46", "#5d6573"];
const LEVEL_COLOURS = ["#1b9e77", "#d95f02", "#7570b3", "#e7298a", "#66a61e", "#a6761d"];
const MOST_LANES = 12;

const trace = (name, values, colour, style = "solid") => ({ name, values: Array.from(values, (v) => (Number.isNaN(v) ? null : v)), colour, style });
const changesOf = (values) => values.slice(1).map((value, at) => value - values[at]);

/** The actions that the person set, and null elsewhere. */
function ownActions(clip) {
  return Array.from({ length: clip.length }, (_, at) => decided.get(stepKey(clip.episode, clip.step + at)) ?? null);
}

function discretePanels({ clip, suggested, at, column, isBlind }) {
  const own = ownActions(clip);
  const present = isBlind ? [] : [...clip.recorded, ...suggested].filter((action) => !isBlank(action));
  const all = DATA.names.length <= MOST_LANES ? DATA.names.keys() : [];
  const lanes = [...new Set([...all, ...present, ...own.filter((action) => action !== null)])].sort((a, b) => a - b);
  const differing = (actions, others) => Array.from(actions, (a, row) => (a === others[row] || isBlank(a) ? null : a));
  const agreed = Array.from(clip.recorded, (a, row) => (a === suggested[row] && !isBlank(a) ? a : null));
  const labels = [
    trace("recorded", agreed, "#9aa3b2"),
    trace("recorded, doubted", differing(clip.recorded, suggested), RECORDED),
    trace("suggested", differing(suggested, clip.recorded), SUGGESTED),
  ];
  const traces = [...(isBlind ? [] : labels), trace("yours", own, OWN, "marks")];
  const panel = { traces, lanes, height: Math.min(8 + 20 * lanes.length, 240) };
  const rivals = isBlind || isBlank(clip.recorded[at]) ? [] : [clip.recorded[at], suggested[at]];
  const columns = new Set([...(column === null ? [] : [column]), ...tellingColumns(rivals)]);
  const states = [...columns].slice(0, 3).map((shown) => statePanel(clip, shown, rivals));
  return isBlind && states.length ? states : [panel, ...states];
}

/** The state columns, those that best tell the rival actions apart first. */
function tellingColumns([first, second]) {
  const { names, effects, spread } = DATA.states;
  const gap = (column) => Math.abs(effects[first][column] - effects[second][column]) / spread[column];
  const columns = [...names.keys()];
  if (first === second || !effects?.[first] || !effects[second]) return columns;
  columns.sort((a, b) => gap(b) - gap(a));
  return columns.filter((column, order) => order < 2 || gap(column) > 0.3 * gap(columns[0]));
}

function statePanel(clip, column, rivals) {
  const { names, effects } = DATA.states;
  if (!effects) return { title: names[column], traces: [trace("state", clip.states[column], STATE)] };
  const changes = changesOf(clip.states[column]);
  const areRivals = rivals.length && rivals[0] !== rivals[1];
  const actions = areRivals ? rivals : Object.keys(effects).slice(0, LEVEL_COLOURS.length);
  const levels = actions.flatMap((action, order) => {
    if (!effects[action]) return [];
    const colour = areRivals ? [RECORDED, SUGGESTED][order] : LEVEL_COLOURS[order];
    const usual = changes.map(() => effects[action][column]);
    return [trace(`usual after ${DATA.names[action]}`, usual, colour, "dotted")];
  });
  return { title: `change of ${names[column]}`, traces: [trace("state", changes, STATE, "steps"), ...levels] };
}

function continuousPanels({ clip, suggested, channels, column }) {
  const [before, after] = [clip.recorded, suggested].map((values) => columnsOf(values, WIDTH));
  const [own, panels] = [ownActions(clip), []];
  for (const channel of channels) {
    const { follower, relation } = DATA.channels[channel];
    const state = clip.states[DATA.states.names.indexOf(follower)];
    const isChanged = (row) => !Object.is(after[channel][row], before[channel][row]);
    const fixed = Array.from(after[channel], (value, row) => ([row - 1, row, row + 1].some(isChanged) ? value : null));
    const yours = trace("yours", own.map((action) => action?.[channel] ?? null), OWN, "marks");
    const traces = [trace("recorded", before[channel], RECORDED), trace("suggested", fixed, SUGGESTED), yours];
    panels.push({ title: DATA.names[channel], traces, height: channels.length > 1 ? 115 : 200 });
    if (state && relation === "position") traces.push(trace("state", state, STATE, "dotted"));
    else if (state) panels.push({ title: `change of ${follower}`, traces: [trace("state", changesOf(state), STATE)] });
  }
  if (column !== null) panels.push({ title: DATA.states.names[column], traces: [trace("state", clip.states[column], STATE)] });
  return panels;
}
