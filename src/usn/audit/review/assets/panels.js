// What to plot of an episode: the recorded and suggested actions, and the states that tell them apart.
// A panel has `traces`, each with a value or null for every row. With `lanes`, those are actions.

const [RECORDED, SUGGESTED, OWN, STATE, USUAL] = ["#d1492e", "#1f63b5", "#157a46", "#5d6573", "#c9a227"];
const LEVEL_COLOURS = ["#1b9e77", "#d95f02", "#7570b3", "#e7298a", "#66a61e", "#a6761d"];
const [MOST_LANES, SMALL_PANEL] = [12, 62];

const trace = (name, values, colour, style = "solid") => ({ name, values: Array.from(values, (v) => (Number.isNaN(v) ? null : v)), colour, style });
const changesOf = (values) => values.slice(1).map((value, at) => value - values[at]);

/** The actions that the person set, and null elsewhere. */
function ownActions(clip) {
  return Array.from({ length: clip.length }, (_, at) => decided.get(stepKey(clip.episode, clip.step + at)) ?? null);
}

function discretePanels({ clip, suggested, at, column, isBlind, showsAll }) {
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
  const others = showsAll ? [...DATA.states.names.keys()].filter((own) => ![...columns].slice(0, 3).includes(own)) : [];
  states.push(...others.map((own) => ({ ...columnPanel(clip, own), height: SMALL_PANEL })));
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

const columnPanel = (clip, column) => ({ title: DATA.states.names[column], traces: [trace("state", clip.states[column], STATE)] });

function statePanel(clip, column, rivals) {
  const { names, views, effects = {} } = DATA.states;
  if (!views) return columnPanel(clip, column);
  const [steps, by] = [changesOf(clip.states[column]), views[column]];
  const changes = by ? steps.map((own, row) => by * (steps[row + by] - own)) : steps;
  const areRivals = rivals.length && rivals[0] !== rivals[1];
  const actions = areRivals ? rivals : Object.keys(effects).slice(0, LEVEL_COLOURS.length);
  const levels = actions.flatMap((action, order) => {
    if (!effects[action]) return [];
    const colour = areRivals ? [RECORDED, SUGGESTED][order] : LEVEL_COLOURS[order];
    const usual = changes.map(() => effects[action][column]);
    return [trace(`usual after ${DATA.names[action]}`, usual, colour, "dotted")];
  });
  return { title: `${by ? "acceleration" : "change"} of ${names[column]}`, traces: [trace("state", changes, STATE, "steps"), ...levels] };
}

/** The fault's own channels and columns are large. For an episode, all the others follow. */
function continuousPanels({ clip, fault, suggested, channels, column, showsAll }) {
  const [before, after] = [clip.recorded, suggested].map((values) => columnsOf(values, WIDTH));
  const [own, converted, plotted] = [ownActions(clip), convertedBy(fault, clip, before), new Set()];
  const comparesEpisodes = fault && (fault.converts || fault.stream === "state");
  const usual = (stream, at) => (DATA.usual?.[stream][at] ?? []).map((level) => trace("usual range", Array(clip.length).fill(level), USUAL, "dotted"));

  function channelPanels(channel, height) {
    const { follower, relation } = DATA.channels[channel];
    const at = DATA.states.names.indexOf(follower);
    const isChanged = (row) => !Object.is(after[channel][row], before[channel][row]);
    const fixed = Array.from(after[channel], (value, row) => ([row - 1, row, row + 1].some(isChanged) ? value : null));
    const yours = trace("yours", own.map((action) => action?.[channel] ?? null), OWN, "marks");
    const traces = [trace("recorded", before[channel], RECORDED), trace("suggested", converted.action[channel] ?? fixed, SUGGESTED), yours];
    if (height > SMALL_PANEL && comparesEpisodes) traces.push(...usual("action", channel));
    const panel = { title: DATA.names[channel], traces, height };
    if (at < 0 || (relation !== "position" && height === SMALL_PANEL)) return [panel];
    plotted.add(at);
    if (relation !== "position") return [panel, { title: `change of ${follower}`, traces: [trace("state", changesOf(clip.states[at]), STATE)] }];
    traces.push(trace("state", clip.states[at], STATE, "dotted"));
    return [panel];
  }

  const panels = faultyColumns(fault, converted).map((at) => {
    const traces = [trace("state", clip.states[at], STATE), trace("suggested", converted.state[at] ?? [], SUGGESTED), ...usual("state", at)];
    plotted.add(at);
    return { title: `state: ${DATA.states.names[at]}`, traces, height: 130 };
  });
  panels.push(...channels.flatMap((channel) => channelPanels(channel, channels.length + panels.length > 1 ? 115 : 180)));
  if (column !== null) panels.push(columnPanel(clip, column));
  if (!showsAll) return panels;
  panels.push(...[...DATA.names.keys()].filter((c) => !channels.includes(c)).flatMap((c) => channelPanels(c, SMALL_PANEL)));
  const others = [...DATA.states.names.keys()].filter((at) => !plotted.has(at) && at !== column);
  return [...panels, ...others.map((at) => ({ ...columnPanel(clip, at), title: `state: ${DATA.states.names[at]}`, height: SMALL_PANEL }))];
}

/** Among the plotted columns, the first two that a sensor's fault or a conversion concerns. */
function faultyColumns(fault, converted) {
  const isOfState = fault?.stream === "state" || fault?.kind === "leak";
  const own = isOfState ? [DATA.states.columns.indexOf(fault.channel)].filter((at) => at >= 0) : [];
  return [...new Set([...own, ...Object.keys(converted.state).map(Number)])].slice(0, 2);
}

/** By stream and place on the page, the values that a fault's conversions would give. */
function convertedBy(fault, clip, actions) {
  const converted = { action: {}, state: {} };
  const placeOf = (stream, column) => (stream === "action" ? column : DATA.states.columns.indexOf(column));
  for (const rule of DATA.rules[fault?.id] ?? []) {
    const [old, source] = [rule.column, rule.source].map((own) => (rule.stream === "action" ? actions : clip.states)[placeOf(rule.stream, own)]);
    const state = rule.state_gain ? clip.states[placeOf("state", rule.state_column)] : [];
    if (!old || !source || !state) continue;
    const values = (converted[rule.stream][placeOf(rule.stream, rule.column)] ??= Array.from(old));
    for (let row = Math.max(rule.start - clip.step, 0); row < Math.min(rule.stop - clip.step, old.length); row++) {
      const from = source[Math.min(Math.max(row + rule.delay, 0), source.length - 1)];
      if (rule.turn) values[row] = from - rule.turn * Math.round((from - (values[row - 1] ?? rule.shift)) / rule.turn);
      else values[row] = rule.gain * from + rule.shift + rule.state_gain * (state[row] ?? 0);
    }
  }
  return converted;
}
