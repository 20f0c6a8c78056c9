// What the person has decided: "f12" holds a fault's decision, and "3:40" a step's action.
// A continuous action has null in each channel that they have not set.

const STORAGE_KEY = `usn-review-${DATA.key}`;
// The list may leave a fault out while a clip holds its fix.
const OFFERED = new Set(DATA.clips.flatMap((clip) => clip.fixes?.offered ?? []));
const decided = new Map();
const undoStack = [];
let isSaved = true;

const faultKey = (id) => `f${id}`;
const stepKey = (episode, step) => `${episode}:${step}`;
const noValues = () => Array(WIDTH).fill(null);
const decisionOn = (id) => decided.get(faultKey(id));

/** Whether `usn apply` would make the fault's fix. */
function isUsed(id) {
  const decision = decisionOn(id);
  return decision ? decision === "accept" : (FAULT_BY_ID.get(id)?.applied ?? !OFFERED.has(id));
}

/** One step to undo. An entry of `undefined` takes a decision back. */
function decide(entries) {
  if (!entries.length) return;
  undoStack.push(entries.map(([key]) => [key, decided.get(key)]));
  write(entries);
}

function undo() {
  if (undoStack.length) write(undoStack.pop());
}

function write(entries) {
  for (const [key, value] of entries) {
    if (value === undefined) decided.delete(key);
    else decided.set(key, value);
  }
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...decided]));
    isSaved = true;
  } catch {
    isSaved = false;
  }
}

function loadDecisions() {
  try {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
    decided.clear();
    for (const [key, value] of stored) decided.set(key, value);
  } catch {
    isSaved = false;
  }
}
