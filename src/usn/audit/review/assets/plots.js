// An episode: the recorded and the suggested actions, and the states that tell them apart.

const [RECORDED, SUGGESTED, OWN, STATE] = ["#d1492e", "#1f63b5", "#157a46", "#5d6573"];
const LEVEL_COLOURS = ["#1b9e77", "#d95f02", "#7570b3", "#e7298a", "#66a61e", "#a6761d"];
const MOST_LANES = 12;

const line = (name, y, colour, more = {}) => ({
  name, y, mode: "lines", line: { color: colour, width: 1.6, ...more },
});
const changesOf = (values) => values.slice(1).map((value, at) => value - values[at]);

/** The actions that the person set, and null elsewhere. */
function ownActions(clip) {
  return Array.from({ length: clip.length }, (_, at) => decided.get(stepKey(clip.episode, clip.step + at)) ?? null);
}

function discretePanels({ clip, suggested, at, column, isBlind }) {
  const own = ownActions(clip);
  const present = isBlind ? [] : [...clip.recorded, ...suggested];
  const all = DATA.names.length <= MOST_LANES ? DATA.names.keys() : [];
  const lanes = [...new Set([...all, ...present, ...own.filter((action) => action !== null)])].sort((a, b) => a - b);
  // Each step is a bar of its own in its action's lane.
  const bars = (name, actions, colour, shift) => {
    const steps = Array.from(actions.keys()).filter((row) => actions[row] !== null);
    return {
      name, type: "bar", width: 1, marker: { color: colour, line: { width: 0.5, color: colour } },
      x: steps.map((row) => clip.step + row), y: steps.map(() => 0.3),
      base: steps.map((row) => lanes.indexOf(actions[row]) + shift),
    };
  };
  const differing = (actions, others) => Array.from(actions, (a, row) => (a === others[row] ? null : a));
  const agreed = Array.from(clip.recorded, (a, row) => (a === suggested[row] ? a : null));
  const traces = isBlind ? [] : [
    bars("recorded", agreed, "#9aa3b2", -0.15),
    bars("recorded, doubted", differing(clip.recorded, suggested), RECORDED, -0.15),
    bars("suggested", differing(suggested, clip.recorded), SUGGESTED, -0.15),
  ];
  const ticktext = lanes.map((action) => plain(DATA.names[action].slice(0, 16)));
  const axis = { tickvals: [...lanes.keys()], ticktext, range: [-0.5, lanes.length - 0.5] };
  const panel = { traces: [...traces, bars("yours", own, OWN, 0.15)], axis, height: Math.min(24 + 18 * lanes.length, 240) };
  const rivals = isBlind ? [] : [clip.recorded[at], suggested[at]];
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
  if (!effects) return { title: names[column], traces: [line("state", clip.states[column], STATE)] };
  const changes = changesOf(clip.states[column]);
  const areRivals = rivals.length && rivals[0] !== rivals[1];
  const actions = areRivals ? rivals : Object.keys(effects).slice(0, LEVEL_COLOURS.length);
  const levels = actions.flatMap((action, order) => {
    if (!effects[action]) return [];
    const colour = areRivals ? [RECORDED, SUGGESTED][order] : LEVEL_COLOURS[order];
    const usual = changes.map(() => effects[action][column]);
    return [line(`usual after ${DATA.names[action]}`, usual, colour, { dash: "dot", width: 1.3 })];
  });
  return { title: `change of ${names[column]}`, traces: [line("state", changes, STATE, { shape: "hvh" }), ...levels] };
}

function continuousPanels({ clip, suggested, channels, column }) {
  const [before, after] = [clip.recorded, suggested].map((values) => columnsOf(values, WIDTH));
  const [own, panels] = [ownActions(clip), []];
  for (const channel of channels) {
    const { follower, relation } = DATA.channels[channel];
    const state = clip.states[DATA.states.names.indexOf(follower)];
    const isChanged = (row) => after[channel][row] !== before[channel][row];
    const fixed = Array.from(after[channel], (value, row) => ([row - 1, row, row + 1].some(isChanged) ? value : null));
    const yours = { name: "yours", y: own.map((action) => action?.[channel] ?? null), mode: "markers", marker: { color: OWN } };
    const traces = [line("recorded", before[channel], RECORDED), line("suggested", fixed, SUGGESTED), yours];
    panels.push({ title: DATA.names[channel], traces, height: channels.length > 1 ? 115 : 200 });
    if (state && relation === "position") traces.push(line("state", state, STATE, { dash: "dot" }));
    else if (state) panels.push({ title: `change of ${follower}`, traces: [line("state", changesOf(state), STATE)] });
  }
  if (column !== null) panels.push({ title: DATA.states.names[column], traces: [line("state", clip.states[column], STATE)] });
  return panels;
}

/** A crash must not flatten the rest, so a few far values of a state are left off the scale. */
function visibleRange(traces, { clip, range: [from, to], at }) {
  const rows = [Math.max(Math.ceil(from) - clip.step, 0), Math.floor(to) - clip.step + 1];
  const values = traces.flatMap(({ name, y }) => {
    const own = Array.from(y.slice(...rows)).filter((value) => value !== null).sort((a, b) => a - b);
    const cut = name === "state" && !DATA.isContinuous ? Math.floor(0.05 * own.length) : 0;
    return [own[cut], own.at(-1 - cut), y[at]].filter((value) => value != null);
  });
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return low < high ? [low - 0.15 * (high - low), high + 0.15 * (high - low)] : undefined;
}

function drawEpisode(view) {
  const { clip, span, range, at } = view;
  const panels = (DATA.isContinuous ? continuousPanels : discretePanels)(view);
  const heights = panels.map((panel) => panel.height ?? 100);
  const total = heights.reduce((a, b) => a + b);
  const isNarrow = byId("plot").clientWidth < 500;
  const upright = (x0, x1, style) => ({ x0, x1, y0: 0, y1: 1, yref: "paper", ...style });
  const margin = { l: 8, r: 8, t: isNarrow ? 62 : 26, b: 34 };
  const layout = {
    font: PLOT_FONT, margin, height: total + margin.t + margin.b, hovermode: "x", barmode: "overlay",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" }, showlegend: true, annotations: [],
    xaxis: { title: { text: "step", standoff: 0 }, range: [...range], anchor: "free", position: 0, zeroline: false, showgrid: false },
    shapes: [upright(clip.step + at, clip.step + at, { type: "line", line: { width: 1, color: "#1b1f27" } })],
  };
  if (span) {
    const shade = { type: "rect", layer: "below", fillcolor: "#fbe9b7", opacity: 0.55, line: { width: 0 } };
    layout.shapes.push(upright(span[0] - 0.5, span[1] - 0.5, shade));
  }
  const named = new Set();
  let top = 1;
  const traces = panels.flatMap((panel, order) => {
    const [suffix, bottom] = [order ? order + 1 : "", Math.max(top - heights[order] / total, 0)];
    const domain = [bottom, top - (panel.title ? 17 : 2) / total];
    const shown = panel.axis ?? { range: visibleRange(panel.traces, view), nticks: 4 };
    layout[`yaxis${suffix}`] = { domain, automargin: true, fixedrange: true, zeroline: false, ...shown };
    if (panel.title) {
      const place = { xref: "paper", yref: "paper", x: 0, y: domain[1], xanchor: "left", yanchor: "bottom" };
      layout.annotations.push({ text: `<b>${plain(panel.title)}</b>`, showarrow: false, borderpad: 0, ...place });
    }
    top = bottom;
    return panel.traces.filter((trace) => trace.y.some((value) => value !== null)).map((trace) => {
      const showlegend = !named.has(trace.name);
      named.add(trace.name);
      const legend = { name: plain(trace.name), legendgroup: trace.name, showlegend };
      return { x0: clip.step, dx: 1, yaxis: `y${suffix}`, hoverinfo: "none", ...trace, ...legend };
    });
  });
  byId("plot").style.height = `${layout.height}px`;
  return Plotly.react("plot", traces, layout, { displayModeBar: false, responsive: true, doubleClick: false, showTips: false });
}
