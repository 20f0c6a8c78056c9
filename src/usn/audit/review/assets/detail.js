// What is open: the finding to decide on, the fault of it that is plotted, and the cursor.

const [CONTEXT_ROWS, MOST_STEPS_READ, MOST_CHANNELS, MOST_NAMED] = [25, 300, 3, 12];
const view = { item: null, finding: null, fault: null, clip: null };

/** An episode opens on its weightiest finding that is still undecided. */
function showItem(item) {
  const findings = item?.type === "episode" && listing.tab !== "decided" ? findingsShown(item) : item?.faults ? [item] : [];
  Object.assign(view, { item, findings, isBlind: Boolean(item?.isBlind), showsAll: item?.type === "episode" });
  showFinding(findings.find(isUndecided) ?? findings[0]);
}

function showFinding(finding, fault = finding?.faults[0]) {
  pause();
  resetSetting();
  // A fault of the whole file that changes no row has no place to plot.
  const hasPlace = !fault || fault.episode !== null || fault.changes || isCamera(fault) || ["leak", "copy", "lag"].includes(fault.kind);
  const row = (fault ?? view.item)?.row;
  const clip = hasPlace ? clipWithRow(row) : null;
  Object.assign(view, { finding, fault, clip, hasPlace, column: null });
  byId("column").value = "";
  if (!clip) return;
  view.spans = (finding?.faults ?? []).filter((own) => own.episode === clip.episode).map((own) => [own.start, own.stop]);
  view.at = (fault && clip.changedBy(fault.id)[0]) ?? row - clip.row;
  const [step, span] = [clip.step + view.at, fault?.episode == null ? null : [fault.start, fault.stop]];
  // Single steps must be wide enough to read, so a long fault of discrete actions opens at its start.
  const [from, to] = DATA.isContinuous ? (span ?? [0, Infinity]) : [step, Math.min(span?.[1] ?? step, step + 120)];
  const context = Math.max(CONTEXT_ROWS, DATA.isContinuous ? 2 * CONTEXT_ROWS + (to - from) / 2 : 0);
  const showsWhole = view.showsAll && (DATA.isContinuous || !fault || clip.length <= MOST_STEPS_READ);
  view.range = showsWhole ? withinClip() : withinClip(from - context, to + context);
  if (DATA.isContinuous) view.channels = tellingChannels(clip, fault);
}

function withinClip(from = -Infinity, to = Infinity) {
  const { step, length } = view.clip;
  return [Math.max(from, step) - 0.5, Math.min(to, step + length) - 0.5];
}

/** Those that the fix changes most, or else the fault's own, or those that move most. */
function tellingChannels(clip, fault) {
  const [before, fixed] = [clip.recorded, clip.withFixes((id) => id === fault?.id)].map((v) => columnsOf(v, WIDTH));
  const after = Object.assign(fixed, convertedBy(fault, clip, before).action);
  const changes = before.map((own, c) => sum(own.map((v, row) => (isBlank(v) ? Number(!isBlank(after[c][row])) : Math.abs(v - after[c][row])))));
  const isChanged = changes.some(Boolean);
  if (!isChanged && fault?.channel != null && fault.kind !== "leak") {
    if (fault.stream === "action") return [fault.channel];
    if (fault.channel in DATA.channelOfColumn) return [DATA.channelOfColumn[fault.channel]];
  }
  const moves = before.map((own, c) => (DATA.channels[c].judged === "yes" ? 1 : 1e-9) * (Math.max(...own) - Math.min(...own)) || 0);
  const sizes = isChanged ? changes : moves;
  const channels = [...sizes.keys()].filter((c) => sizes[c] || !isChanged).sort((a, b) => sizes[b] - sizes[a]);
  return channels.slice(0, DATA.channels[channels[0]].relation === "position" ? MOST_CHANNELS : 2);
}

function moveCursor(row) {
  const clip = clipWithRow(row);
  if (clip?.episode !== view.clip.episode) return;
  const [step, half] = [clip.step + row - clip.row, (view.range[1] - view.range[0]) / 2];
  Object.assign(view, { clip, at: row - clip.row });
  if (step < view.range[0] || step > view.range[1]) view.range = withinClip(step - half, step + half + 1);
}

/** The episode that is plotted, or that the open item is of. */
const shownEpisode = () => (view.item?.type === "finding" ? view.fault.episode : view.item?.episode) ?? null;

function drawDetail() {
  const { item, finding, fault, clip } = view;
  const episode = shownEpisode();
  const question = item?.type === "step" ? `, step ${item.step}${view.isBlind ? ": which action was taken?" : ""}` : "";
  const nothing = listing.tab === "decided" ? "You have decided nothing yet." : "Nothing passes the filters.";
  byId("title").textContent = finding ? titleOf(finding, fault) : item ? `episode ${episodeId(episode)}${question}` : nothing;
  drawFindings();
  byId("deciding").hidden = !finding;
  byId("effect").textContent = "";
  if (finding) drawDeciding(finding, fault);
  const isDropped = decided.has(episodeKey(episode));
  Object.assign(byId("drop"), { hidden: episode === null, ariaPressed: isDropped });
  byId("drop").firstChild.textContent = `${isDropped ? "Keep" : "Drop"} episode ${episodeId(episode)} `;
  byId("no-plot").hidden = Boolean(clip) || !item || !view.hasPlace;
  byId("viewer").hidden = !clip;
  if (!clip) return;
  const ids = new Set(finding?.faults.map((own) => own.id));
  view.suggested = clip.withFixes((id) => ids.has(id) || isUsed(id));
  drawCursor();
  drawPictures(view);
  drawVideos(view);
  if (episodePlot.figure) drawEpisode(view);
}

/** A button for each finding of the episode. */
function drawFindings() {
  const buttons = view.findings.slice(0, MOST_NAMED).map((finding) => {
    const [{ kind, stream, channel }, { length }] = [finding.faults[0], finding.faults];
    const where = stream !== "action" ? ` of ${stream}` : DATA.isContinuous && channel !== null ? ` of ${DATA.names[channel]}` : "";
    const properties = { ariaPressed: finding === view.finding, onclick: () => (showFinding(finding), redraw()) };
    return element("button", properties, swatch(kind), `${kind}${where}${length > 1 ? ` ×${length}` : ""} `, badge(fateOf(finding)));
  });
  const more = view.findings.length - buttons.length;
  byId("findings").replaceChildren(...(view.findings.length > 1 ? buttons : []), more > 0 ? `and ${more} more` : "");
}

function drawDeciding(finding, fault) {
  const { faults } = finding;
  for (const word of ["accept", "reject"]) {
    Object.assign(byId(word), { ariaPressed: fateOf(finding) === `${word}ed`, hidden: !hasFix(fault) });
    byId(word).querySelector("span").textContent = faults.length > 1 ? ` all ${faults.length.toLocaleString("en")}` : "";
  }
  byId("take-back").hidden = !faults.some((own) => decisionOn(own.id));
  byId("another").hidden = faults.length < 2 && view.findings.length < 2;
  const alike = FAULTS.filter((other) => other.group === fault.group).length;
  Object.assign(byId("alike"), { hidden: alike < 2, ariaPressed: listing.group !== null });
  byId("alike").firstChild.textContent = `List the ${alike.toLocaleString("en")} alike `;

  const used = faults.filter((own) => isUsed(own.id)).length;
  const fate = used === faults.length ? "will be applied" : used ? `will be applied to ${used}` : "will not be applied";
  const fix = `The fix ${otherFix(fault) || `changes ${countOf(sum(faults.map((own) => own.changes)), "step")}`}, and ${fate}.`;
  const why = fault.only_offered_because && `It is only offered because ${fault.only_offered_because}.`;
  byId("effect").textContent = [hasFix(fault) ? fix : "It has no fix.", why].filter(Boolean).join(" ");
}

function drawCursor() {
  const { clip, at, suggested, channels, isBlind } = view;
  const own = decided.get(stepKey(clip.episode, clip.step + at));
  const spelt = (value) => (isBlank(value) ? "blank" : DATA.isContinuous ? rounded(value) : DATA.names[value]);
  const words = (action) => spelt(DATA.isContinuous ? action[channels[0]] : action);
  const [before, after] = [clip.recorded, suggested].map((actions) => words(clip.actionAt(actions, at)));
  const parts = [`step ${clip.step + at}`, clip.sourceRows && `source row ${clip.sourceRows[at]}`];
  // A label on show would sway the person who is asked for it.
  if (!isBlind) parts.push(`recorded ${before}`, after !== before && `suggested ${after}`);
  const isSet = (DATA.isContinuous ? own?.[channels[0]] : own) != null;
  byId("cursor").textContent = [...parts, isSet && `yours ${words(own)}`].filter(Boolean).join(" · ");
  drawSetting(own);
}
