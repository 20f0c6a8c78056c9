// What Python packed into the page, unpacked when it is first needed.

const DATA = JSON.parse(document.getElementById("data").textContent);
const records = ({ columns, data }) => data.map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at]])));
const FAULTS = records(DATA.faults);
const FAULT_BY_ID = new Map(FAULTS.map((fault) => [fault.id, fault]));
// A label of -1, in two bytes. A blank continuous value is NaN.
const NO_LABEL = 65535;
const isBlank = (value) => (DATA.isContinuous ? Number.isNaN(value) : value === NO_LABEL);
const WIDTH = DATA.isContinuous ? DATA.names.length : 1;
const COLOURS = {
  scattered: "#e69f00", stuck: "#d62728", lag: "#1f77b4", swapped: "#9467bd", leak: "#8c564b",
  dropped_rows: "#17becf", reset: "#333333", offset: "#e7298a", gain: "#2ca02c", sign: "#5b2c83",
  unreached: "#d95f02", copy: "#8c564b", idle: "#8fa3b8", timing: "#17becf", metadata: "#777777",
  convention: "#00796b", wrap: "#7cb342", duplicate: "#a1887f", missing: "#546e7a", mismatch: "#9e9d24", blank: "#212121",
  trusted: "#157a46",
};

const colourOf = (kind) => COLOURS[kind] ?? "#455a64";
const byId = (id) => document.getElementById(id);
const episodeId = (episode) => DATA.episodeIds[episode] ?? String(episode);
const countOf = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value) => String(Number(value.toPrecision(4)));

const sum = (values) => values.reduce((total, value) => total + value, 0);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

/** Children that are strings become text, so a user's name is never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function unpack(text, Kind) {
  return new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function columnsOf(values, count) {
  const length = values.length / count;
  return Array.from({ length: count }, (_, at) => values.subarray(at * length, (at + 1) * length));
}

/** Some consecutive rows of one episode. A cell is `channel * length + row`. */
class Clip {
  constructor(stored) {
    const Actions = DATA.isContinuous ? Float32Array : Uint16Array;
    const { row, step, length, episode, states, fixes, sourceRows } = stored;
    Object.assign(this, { row, step, length, episode, states: [], fixes: new Map() });
    this.recorded = unpack(stored.actions, Actions);
    this.sourceRows = sourceRows && unpack(sourceRows, Int32Array);
    if (states) {
      this.states = columnsOf(unpack(states.levels, Uint16Array), states.low.length).map(
        (levels, at) => Array.from(levels, (level) => states.low[at] + level * states.step[at]),
      );
    }
    if (fixes) {
      const [cells, values] = [unpack(fixes.cells, Uint16Array), unpack(fixes.values, Actions)];
      let stop = 0;
      fixes.ids.forEach((id, at) => {
        const span = [stop, (stop += fixes.counts[at])];
        this.fixes.set(id, { cells: cells.subarray(...span), values: values.subarray(...span) });
      });
    }
  }

  /** The actions with the fixes of the faults that `isUsed` picks. */
  withFixes(isUsed) {
    const actions = this.recorded.slice();
    for (const [id, { cells, values }] of this.fixes) {
      if (isUsed(id)) cells.forEach((cell, at) => (actions[cell] = values[at]));
    }
    return actions;
  }

  actionAt(actions, at) {
    const channels = Array.from({ length: WIDTH }, (_, channel) => actions[channel * this.length + at]);
    return DATA.isContinuous ? channels : channels[0];
  }

  /** The rows, from the clip's start, that a fault's fix changes. */
  changedBy(id) {
    const rows = Array.from(this.fixes.get(id)?.cells ?? [], (cell) => cell % this.length);
    return [...new Set(rows)].sort((a, b) => a - b);
  }
}

const unpacked = (stored) => stored && (stored.clip ??= new Clip(stored));
const CLIPS_BY_EPISODE = groupBy(DATA.clips, (stored) => stored.episode);
const clipWithRow = (row) => unpacked(DATA.clips.find((c) => c.row <= row && row < c.row + c.length));
const clipsOfEpisode = (episode) => (CLIPS_BY_EPISODE.get(episode) ?? []).map(unpacked);

const CLIPS_BY_FAULT = new Map();
for (const stored of DATA.clips) {
  for (const id of stored.fixes?.ids ?? []) {
    if (!CLIPS_BY_FAULT.has(id)) CLIPS_BY_FAULT.set(id, []);
    CLIPS_BY_FAULT.get(id).push(stored);
  }
}
const clipsFixedBy = (id) => (CLIPS_BY_FAULT.get(id) ?? []).map(unpacked);
