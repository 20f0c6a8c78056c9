// The chosen fault or row: where the cursor is, what to plot, and the controls beside the plot.

const CONTEXT_ROWS = 25;
const MOST_CHANNELS = 3;
const MOST_BUTTONS = 10;
const view = { item: null, clip: null };
const chosenFault = () => (view.item && "kind" in view.item ? view.item : null);

function showItem(item) {
  const clip = clipWithRow(item.row);
  Object.assign(view, { item, clip, span: null, column: null, isBlind: PROPOSED.includes(item) });
  byId("column").value = "";
  if (!clip) return;
  const fault = chosenFault();
  view.at = item.row - clip.row;
  if (fault?.episode != null) view.span = [fault.start, fault.stop];
  const changed = fault ? clip.changedBy(fault.id) : [];
  view.at = changed[0] ?? view.at;
  const step = clip.step + view.at;
  // Single steps must be wide enough to read, so a long fault of discrete actions opens at its start.
  const [from, to] = DATA.isContinuous ? (view.span ?? [0, Infinity]) : [step, Math.min(view.span?.[1] ?? step, step + 120)];
  const context = Math.max(CONTEXT_ROWS, DATA.isContinuous ? 2 * CONTEXT_ROWS + (to - from) / 2 : 0);
  view.range = fault || view.isBlind ? withinClip(from - context, to + context) : withinClip();
  if (DATA.isContinuous) view.channels = tellingChannels(clip, fault);
}

function withinClip(from = -Infinity, to = Infinity) {
  const { step, length } = view.clip;
  return [Math.max(from, step) - 0.5, Math.min(to, step + length) - 0.5];
}

/** Those that the fix changes most, or else the fault's own, or those that move most. */
function tellingChannels(clip, fault) {
  const [before, after] = [clip.recorded, clip.withFixes((id) => id === fault?.id)].map((v) => columnsOf(v, WIDTH));
  const changes = before.map((own, c) => own.reduce((sum, v, row) => sum + (isBlank(v) ? Number(!isBlank(after[c][row])) : Math.abs(v - after[c][row])), 0));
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

function drawDetail() {
  const { item, clip } = view;
  if (!item) return;
  const fault = chosenFault();
  const question = view.isBlind ? `, step ${item.step}: which action was taken?` : "";
  byId("title").textContent = fault?.message ?? `episode ${episodeId(item.episode)}${question}`;
  byId("deciding").hidden = !fault;
  if (fault) drawDeciding(fault);
  byId("no-plot").hidden = Boolean(clip);
  byId("viewer").hidden = !clip;
  if (!clip) return;
  view.suggested = clip.withFixes((id) => id === fault?.id || isUsed(id));
  drawCursor();
  drawPictures(view);
  if (episodePlot.figure) drawEpisode(view);
}

function drawDeciding(fault) {
  for (const word of ["accept", "reject"]) byId(word).ariaPressed = decisionOn(fault.id) === word;
  const alike = FAULTS.filter((other) => isAlike(other, fault)).length;
  Object.assign(byId("alike"), { hidden: alike < 2, ariaPressed: Boolean(listing.alikeTo) });
  byId("alike").textContent = `List the ${alike.toLocaleString("en")} alike`;
  const fix = (otherFix(fault) ? `${otherFix(fault)}. That` : `Its fix changes ${countOf(fault.changes, "row")}, and`)
    + ` ${isUsed(fault.id) ? "will" : "will not"} be applied.`
    + (fault.only_offered_because ? ` It is only offered because ${fault.only_offered_because}.` : "");
  const none = fault.kind === "idle" ? "--trim-idle removes these rows, unless you reject this." : "It has no fix.";
  byId("effect").textContent = fault.changes || otherFix(fault) ? fix : none;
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
  if (DATA.isContinuous) byId("channel").value = channels[0];
  byId("scope").disabled = !chosenFault();
  byId("choices").querySelectorAll("button[data-action]").forEach((button) => {
    button.ariaPressed = own === Number(button.dataset.action);
  });
}

/** [clip, row] for each step that the chosen scope covers. */
function stepsInScope() {
  const scope = chosenFault() ? byId("scope").value : "step";
  if (scope === "step") return [[view.clip, view.at]];
  return (scope === "fault" ? [view.item] : listing.items).flatMap((fault) =>
    clipsOfEpisode(fault.episode).flatMap((clip) =>
      Array.from({ length: clip.length }, (_, at) => [clip, at]).filter(
        ([, at]) => fault.start <= clip.step + at && clip.step + at < fault.stop,
      ),
    ),
  );
}

/** A label, or a value of the first channel on show. `undefined` clears what was set. */
function setAction(value) {
  decide(
    stepsInScope().map(([clip, at]) => {
      const key = stepKey(clip.episode, clip.step + at);
      return [key, DATA.isContinuous && value !== undefined ? (decided.get(key) ?? noValues()).with(view.channels[0], value) : value];
    }),
  );
}

function buildSetting(onSet) {
  const options = (names) => names.map((name, value) => element("option", { value }, name));
  byId("column").append(element("option", { value: "" }, "Show a state column…"), ...options(DATA.states.names));
  byId("column").hidden = !DATA.states.names.length;
  if (!DATA.isContinuous && DATA.names.length <= MOST_BUTTONS) {
    DATA.names.forEach((name, action) => {
      const key = name === String(action) ? [] : [" ", element("kbd", {}, String(action))];
      const button = element("button", { type: "button", onclick: () => onSet(action) }, name, ...key);
      button.dataset.action = action;
      byId("choices").append(button);
    });
    return;
  }
  const input = DATA.isContinuous
    ? element("input", { type: "number", step: "any", required: true })
    : element("select", {}, ...options(DATA.names));
  byId("choices").append(Object.assign(input, { id: "value", ariaLabel: "Value" }), element("button", {}, "Set"));
  byId("setting").onsubmit = (event) => {
    event.preventDefault();
    document.activeElement.blur();
    onSet(Number(input.value));
  };
  byId("channel").hidden = !DATA.isContinuous;
  if (DATA.isContinuous) byId("channel").append(...options(DATA.names));
}
