// What `usn apply` would do with the decisions so far.

const IDLE_FAULTS = FAULTS.filter((fault) => fault.kind === "idle");
const usedOfKind = (test) => FAULTS.filter((fault) => test(fault) && isUsed(fault.id));
const trimsAny = () => IDLE_FAULTS.some((fault) => isUsed(fault.id));

function droppedEpisodes() {
  const copies = usedOfKind((fault) => fault.kind === "duplicate").map((fault) => fault.episode);
  return new Set([...decidedOn("e").map(([episode]) => episode), ...copies]);
}

/** With the fixes that are used, and then the person's own actions. */
function finalActions(clip) {
  const actions = clip.withFixes(isUsed);
  for (let at = 0; at < clip.length; at++) {
    [decided.get(stepKey(clip.episode, clip.step + at))].flat().forEach((value, channel) => {
      if (value != null) actions[channel * clip.length + at] = value;
    });
  }
  return actions;
}

function countChanges(clip, actions, trims = []) {
  const rows = new Set();
  actions.forEach((value, cell) => Object.is(value, clip.recorded[cell]) || rows.add(clip.step + (cell % clip.length)));
  return [...rows].filter((step) => !trims.some((idle) => idle.start <= step && step < idle.stop)).length;
}

/** The audit's own count, corrected in the clips that a decision touches. */
function countAllChanges(dropped, trims) {
  const trimsOf = groupBy(trims, (fault) => fault.episode);
  const episodes = new Set([...stepsSet().map(([episode]) => episode), ...trimsOf.keys()]);
  const touched = new Set([...decidedOn("f").flatMap(([id]) => clipsFixedBy(id)), ...[...episodes].flatMap(clipsOfEpisode)]);
  const gains = [...touched]
    .filter((clip) => !dropped.has(clip.episode))
    .map((clip) => countChanges(clip, finalActions(clip), trimsOf.get(clip.episode)) - countChanges(clip, clip.withFixes(isAppliedUnasked)));
  return DATA.changes + sum(gains) - sum([...dropped].map((episode) => EPISODE_BY_NUMBER.get(episode)?.changes ?? 0));
}

function drawPlan() {
  const dropped = droppedEpisodes();
  const used = (test) => usedOfKind((fault) => test(fault) && !dropped.has(fault.episode));
  const trims = used((fault) => fault.kind === "idle");
  const videos = used((fault) => fault.kind === "lag" && isCamera(fault)).map((fault) => (fault.episode === null ? DATA.episodeCount - dropped.size : 1));
  const parts = [
    [`change ${DATA.isWhole ? "" : "about "}`, countAllChanges(dropped, trims), "action"],
    ["fill in ", sum(used((fault) => fault.kind === "missing" && fault.stream === "state").map((fault) => fault.size)), "state"],
    ["convert ", episodesOf(used((fault) => fault.converts)).size, "episode"],
    ["move ", sum(videos), "video"],
    ["trim up to ", sum(trims.map((fault) => fault.stop - fault.start)), "idle step"],
    ["drop ", dropped.size, "episode"],
  ].flatMap(([verb, count, noun]) => (count ? [verb + countOf(count, noun)] : []));
  byId("plan").textContent = `usn apply will ${new Intl.ListFormat("en").format(parts) || "change no step"}.`;
  const first = decided.size ? "Export, save decisions.csv beside this page, and run " : "Run ";
  const command = element("code", { id: "command" }, `${DATA.command}${trimsAny() ? " --trim-idle" : ""}`);
  byId("how").replaceChildren(...(DATA.command ? [first, command] : ["It needs the folder that Audit.save writes."]));
  byId("trimming").hidden = !IDLE_FAULTS.length;
  byId("trim").checked = decided.has("trim");
}
