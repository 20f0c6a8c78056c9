// What can be listed and opened: a finding, an episode or a step.
// A finding is one fault, or several alike that are decided on together.

const FEWEST_TO_SHARE = 3;
const byDamage = (a, b) => b.damage - a.damage;
const isCamera = (fault) => !["action", "state"].includes(fault.stream);
const episodesOf = (faults) => new Set(faults.map((fault) => fault.episode));

function findingOf(faults) {
  const damage = sum(faults.map((fault) => fault.damage));
  return { type: "finding", faults: [...faults].sort(byDamage), damage };
}

const findingsIn = (faults) => [...groupBy(faults, (fault) => fault.group).values()].map(findingOf).sort(byDamage);

const SINGLES = new Map(FAULTS.map((fault) => [fault.id, findingOf([fault])]));
const SHARED = findingsIn(FAULTS).filter(({ faults }) => faults[0].episode === null || episodesOf(faults).size >= FEWEST_TO_SHARE);
const FAULTS_BY_EPISODE = groupBy(FAULTS, (fault) => fault.episode);
const EPISODES = records(DATA.episodes).map((own) => ({ type: "episode", ...own, findings: findingsIn(FAULTS_BY_EPISODE.get(own.episode) ?? []) }));
const EPISODE_BY_NUMBER = new Map(EPISODES.map((own) => [own.episode, own]));
const PROPOSED = DATA.proposed.map(([row, episode, step]) => ({ type: "step", row, episode, step, isBlind: true }));

/** What accepting a fault does if it changes no single action, or else nothing. */
function otherFix(fault) {
  const { kind, stream, converts } = fault;
  if (converts) return "converts the episode";
  if (kind === "duplicate") return "drops the episode";
  if (kind === "metadata") return "mends the copy's metadata, if its layout allows";
  if (kind === "idle") return "trims these steps";
  if (kind === "missing" && stream === "state") return "copies the row beside it";
  return kind === "lag" && isCamera(fault) ? "moves the video" : "";
}

const hasFix = (fault) => Boolean(fault.changes || otherFix(fault));

/** The message of the weightiest fault, without its place. */
function messageOf({ faults: [first] }) {
  if (first.episode === null) return first.message.replace("whole file: ", "");
  const afterId = first.message.slice(`episode ${episodeId(first.episode)}`.length);
  return afterId.slice(afterId.indexOf(": ") + 2);
}

function titleOf({ faults }, shown) {
  if (faults.length === 1) return shown.message;
  const count = episodesOf(faults).size;
  const where = count === 1 ? `episode ${episodeId(faults[0].episode)}` : countOf(count, "episode");
  return `${where}: ${shown.kind}. ${faults.indexOf(shown) + 1} of ${faults.length.toLocaleString("en")} is ${shown.message}`;
}
