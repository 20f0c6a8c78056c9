// What the person has decided: "f12" holds a fault's decision, "e3" that an episode is dropped,
// "3:40" a step's action, and "trim" that undecided idle ends are trimmed.
// A continuous action has null in each channel that they have not set.

const STORAGE_KEY = `usn-review-${DATA.key}`;
const MOST_UNDONE = 50;
// The list may leave a fault out while a clip holds its fix.
const OFFERED = new Set(DATA.clips.flatMap((clip) => clip.fixes?.offered ?? []));
const decided = new Map();
let undoStack = [];
let isSaved = true;

const faultKey = (id) => `f${id}`;
const episodeKey = (episode) => `e${episode}`;
const stepKey = (episode, step) => `${episode}:${step}`;
const noValues = () => Array(WIDTH).fill(null);
const decisionOn = (id) => decided.get(faultKey(id));
const isUndecided = ({ faults }) => faults.some((fault) => hasFix(fault) && !decisionOn(fault.id));
const isAppliedUnasked = (id) => FAULT_BY_ID.get(id)?.applied ?? !OFFERED.has(id);

/** [number, value] for the keys that start with a letter. */
const decidedOn = (letter) => [...decided].filter(([key]) => key[0] === letter).map(([key, value]) => [Number(key.slice(1)), value]);
/** [episode, step, action]. */
const stepsSet = () => [...decided].filter(([key]) => key.includes(":")).map(([key, value]) => [...key.split(":").map(Number), value]);

/** Whether `usn apply` would make the fault's fix. */
function isUsed(id) {
  const [decision, kind] = [decisionOn(id), FAULT_BY_ID.get(id)?.kind];
  if (decision) return decision === "accept";
  return kind === "idle" ? decided.has("trim") : kind === "metadata" || isAppliedUnasked(id);
}

/** Deciding on many at once spares those that were decided otherwise, unless all were. */
function decideFaults(faults, decision) {
  const areAlike = new Set(faults.map((fault) => decisionOn(fault.id))).size === 1;
  const open = faults.filter((fault) => areAlike || !decisionOn(fault.id));
  decide(open.map((fault) => [faultKey(fault.id), decision]));
}

/** One step to undo. An entry with no value takes a decision back. */
function decide(entries) {
  if (!entries.length) return;
  undoStack = [...undoStack, entries.map(([key]) => [key, decided.get(key) ?? null])].slice(-MOST_UNDONE);
  write(entries);
}

function undo() {
  if (undoStack.length) write(undoStack.pop());
}

function write(entries) {
  for (const [key, value] of entries) {
    if (value == null) decided.delete(key);
    else decided.set(key, value);
  }
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...decided]));
    localStorage.setItem(`${STORAGE_KEY}-undo`, JSON.stringify(undoStack));
    isSaved = true;
  } catch {
    isSaved = false;
  }
}

function loadDecisions() {
  try {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
    undoStack = JSON.parse(localStorage.getItem(`${STORAGE_KEY}-undo`) ?? "[]");
    decided.clear();
    for (const [key, value] of stored) decided.set(key, value);
  } catch {
    isSaved = false;
  }
}
