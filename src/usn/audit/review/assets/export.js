// The decisions as the table that `usn apply --decisions` and `usn audit --trusted` read.

const episodeCells = (episode) => `${DATA.episodeCells[episode] ?? `"${episodeId(episode)}"`},${episode}`;

/** The rows for one step's action: one, or one for each continuous channel that has a value. */
function stepRows(id, decision, key, action) {
  const [episode, step] = key.split(":");
  const start = `${id},${decision},${episodeCells(episode)},${step}`;
  if (!DATA.isContinuous) return [`${start},,${DATA.cells[action]}`];
  return action.flatMap((value, channel) => (value === null ? [] : [`${start},${channel},${shortest(value)}`]));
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
 * them; a second audit takes them as trusted rows.
 */
function decisionsTable() {
  const [faults, own, implied] = [[], [], []];
  const [repaired, listed] = [new Map(), new Set()];
  const asked = new Set(PROPOSED.map(({ episode, step }) => stepKey(episode, step)));
  for (const [episode, step, action] of stepsSet()) {
    own.push(...stepRows("", asked.has(stepKey(episode, step)) ? "label" : "", stepKey(episode, step), action));
  }
  for (const [episode] of decidedOn("e")) faults.push(`,drop,${episodeCells(episode)},,,`);
  // --trim-idle takes every idle end that is not rejected.
  const spared = trimsAny() ? IDLE_FAULTS.filter(({ id }) => !decisionOn(id) && !isUsed(id)) : [];
  for (const [id, value] of [...decidedOn("f"), ...spared.map(({ id }) => [id, "reject"])]) {
    faults.push(`${id},${value},,,,,`);
    for (const clip of clipsFixedBy(id)) {
      if (!repaired.has(clip)) repaired.set(clip, clip.withFixes(isUsed));
      for (const cell of clip.fixes.get(id).cells) {
        const [channel, step] = [Math.floor(cell / clip.length), stepKey(clip.episode, clip.step + (cell % clip.length))];
        const set = DATA.isContinuous ? decided.get(step)?.[channel] : decided.get(step);
        if (set != null || listed.has(`${step}:${channel}`)) continue;
        listed.add(`${step}:${channel}`);
        const action = repaired.get(clip)[cell];
        if (!isBlank(action)) implied.push(...stepRows(id, "", step, DATA.isContinuous ? noValues().with(channel, action) : action));
      }
    }
  }
  const earlier = DATA.answered.filter(([episode, step]) => !decided.has(stepKey(episode, step)));
  for (const [episode, step, action] of earlier) own.push(...stepRows("", "label", stepKey(episode, step), action));
  return ["id,decision,source_episode,episode,step,channel,action", ...faults, ...own, ...implied, ""].join("\n");
}

function exportDecisions() {
  const href = URL.createObjectURL(new Blob([decisionsTable()], { type: "text/csv" }));
  element("a", { href, download: "decisions.csv" }).click();
}
