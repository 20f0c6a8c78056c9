// The decisions as the table that `usn apply --decisions` and `usn audit --trusted` read.

function actionCell(action) {
  if (DATA.isContinuous) return `"[${action.map(shortest).join(", ")}]"`;
  return DATA.cells[action];
}

/** The fewest digits that give the same 32-bit number. */
function shortest(value) {
  for (let digits = 6; digits < 10; digits++) {
    const text = Number(value.toPrecision(digits));
    if (Math.fround(text) === value) return text;
  }
  return value;
}

/**
 * A decided fault's steps follow it with its id and no decision. `usn apply` has the fix and skips
 * them; a second audit, whose ids differ, takes them as trusted rows.
 */
function decisionsTable() {
  const [faults, own, implied] = [[], [], new Map()];
  const repaired = new Map();
  for (const [key, value] of decided) {
    if (!key.startsWith("f")) {
      own.push(`,,${key.replace(":", ",")},${actionCell(value)}`);
      continue;
    }
    const id = Number(key.slice(1));
    faults.push(`${id},${value},,,`);
    for (const clip of clipsFixedBy(id)) {
      if (!repaired.has(clip)) repaired.set(clip, clip.withFixes(isUsed));
      for (const at of clip.changedBy(id)) {
        const step = stepKey(clip.episode, clip.step + at);
        const action = actionCell(clip.actionAt(repaired.get(clip), at));
        if (!decided.has(step)) implied.set(step, `${id},,${step.replace(":", ",")},${action}`);
      }
    }
  }
  return ["id,decision,episode,step,action", ...faults, ...own, ...implied.values(), ""].join("\n");
}

function exportDecisions() {
  const href = URL.createObjectURL(new Blob([decisionsTable()], { type: "text/csv" }));
  element("a", { href, download: "decisions.csv" }).click();
}
