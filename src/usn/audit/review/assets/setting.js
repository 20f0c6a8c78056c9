// Setting an action by hand.

const MOST_BUTTONS = 10;
let valueToConfirm = null;

/** A wider scope holds for one value only, so that a later key cannot overwrite a whole fault. */
function resetSetting() {
  byId("scope").value = "step";
  byId("warning").textContent = "";
  valueToConfirm = null;
}

/** [clip, row] for each step of the plotted fault, unless it is another channel's or stream's. */
function stepsOfFault() {
  const { fault, channels } = view;
  const isOwn = fault?.stream === "action" && (!DATA.isContinuous || [null, channels[0]].includes(fault.channel));
  if (!isOwn || fault.episode === null) return [];
  return clipsOfEpisode(fault.episode).flatMap((clip) =>
    Array.from({ length: clip.length }, (_, at) => [clip, at]).filter(([, at]) => fault.start <= clip.step + at && clip.step + at < fault.stop),
  );
}

function drawSetting(own) {
  const { length } = stepsOfFault();
  Object.assign(byId("scope").options[1], { disabled: length < 2, text: `this fault's ${length > 1 ? countOf(length, "step") : "steps"}` });
  if (DATA.isContinuous) byId("channel").value = view.channels[0];
  byId("choices").querySelectorAll("button[data-action]").forEach((button) => {
    button.ariaPressed = own === Number(button.dataset.action);
  });
}

/** A label, or a value of the first channel on show; `undefined` clears it. Says if it was set. */
function setAction(value) {
  const [low, high] = (DATA.isContinuous && DATA.bounds?.[view.channels[0]]) || [];
  if ((value < low || value > high) && value !== valueToConfirm) {
    byId("warning").textContent = `${value} is outside the recorded ${rounded(low)} to ${rounded(high)}. Set it again if you mean it.`;
    valueToConfirm = value;
    return false;
  }
  const steps = byId("scope").value === "fault" ? stepsOfFault() : [[view.clip, view.at]];
  decide(
    steps.map(([clip, at]) => {
      const key = stepKey(clip.episode, clip.step + at);
      if (!DATA.isContinuous) return [key, value];
      const action = (decided.get(key) ?? noValues()).with(view.channels[0], value ?? null);
      return [key, action.some((own) => own !== null) ? action : null];
    }),
  );
  resetSetting();
  return true;
}

function buildSetting(onSet) {
  const options = (names) => names.map((name, value) => element("option", { value }, name));
  byId("column").append(element("option", { value: "" }, "Show a state column…"), ...options(DATA.states.names));
  byId("column").hidden = !DATA.states.names.length;
  if (!DATA.isContinuous && DATA.names.length <= MOST_BUTTONS) {
    DATA.names.forEach((name, action) => {
      const key = name === String(action) ? [] : [" ", element("kbd", {}, String(action))];
      const button = element("button", { type: "button", onclick: once(() => onSet(action)) }, name, ...key);
      button.dataset.action = action;
      byId("choices").append(button);
    });
    return;
  }
  const input = DATA.isContinuous
    ? element("input", { type: "number", step: "any", required: true })
    : element("select", {}, ...options(DATA.names));
  const set = element("button", { onclick: (event) => event.detail < 2 }, "Set");
  byId("choices").append(Object.assign(input, { id: "value", ariaLabel: "Value" }), set);
  byId("setting").onsubmit = (event) => {
    event.preventDefault();
    if (onSet(Number(input.value))) document.activeElement.blur();
  };
  byId("channel").hidden = !DATA.isContinuous;
  if (DATA.isContinuous) byId("channel").append(...options(DATA.names));
}
