// The panels, stacked in one figure. Its y is in pixels, and each panel scales its values to a band.

const [PANEL_HEIGHT, TITLE_HEIGHT, AXIS_HEIGHT] = [100, 18, 40];
const episodePlot = {};

async function buildPlot({ onTap, onZoom }) {
  const figure = newFigure(300, "step");
  const zoom = new Bokeh.BoxZoomTool({ dimensions: "width" });
  figure.add_tools(zoom);
  figure.toolbar.active_drag = zoom;
  figure.min_border_left = 56;
  const setBoxes = addGlyph(figure, "quad", ["left", "right", "bottom", "top", "fill_color"], { line_color: null });
  const lineColumns = ["xs", "ys", "line_color"];
  const setLines = addGlyph(figure, "multi_line", lineColumns, { line_width: 1.5 });
  const setDotted = addGlyph(figure, "multi_line", lineColumns, { line_width: 1.5, line_dash: "dotted" });
  const setMarks = addGlyph(figure, "scatter", ["x", "y"], { color: OWN, size: 8 });
  const setCursor = addGlyph(figure, "multi_line", ["xs", "ys"], { line_width: 1.5, line_color: "#1b1f27" });
  const font = { text_font_size: "11px", text_font_style: "bold", text_baseline: "bottom", x_offset: 4 };
  const setTitles = addGlyph(figure, "text", ["x", "y", "text"], font);
  figure.on_event("tap", ({ x }) => onTap(Math.round(x)));
  figure.on_event("doubletap", () => onZoom());
  figure.on_event("rangesupdate", ({ x0, x1 }) => onZoom(x0, x1));
  Object.assign(episodePlot, { figure, setBoxes, setLines, setDotted, setMarks, setTitles, setCursor });
  await Bokeh.Plotting.show(figure, byId("plot"));
}

function drawEpisode(view) {
  const { spans, range } = view;
  const panels = (DATA.isContinuous ? continuousPanels : discretePanels)(view);
  const total = panels.reduce((sum, panel) => sum + (panel.height ?? PANEL_HEIGHT), 0);
  const drawn = { boxes: [], lines: [], dotted: [], marks: [], titles: [], ticks: [] };
  for (const [start, stop] of spans) drawn.boxes.push({ left: start - 0.5, right: stop - 0.5, bottom: 0, top: total, fill_color: "#fdf3d7" });
  let top = total;
  for (const panel of panels) {
    const band = [top - (panel.height ?? PANEL_HEIGHT), top - (panel.title ? TITLE_HEIGHT : 0)];
    if (panel.title) drawn.titles.push({ x: range[0], y: band[1], text: panel.title });
    (panel.lanes ? drawLanes : drawCurves)(panel, band, view, drawn);
    drawn.lines.push({ xs: range, ys: [band[0], band[0]], line_color: "#d5d9e0" });
    top = band[0];
  }

  const { figure, setBoxes, setLines, setDotted, setMarks, setTitles } = episodePlot;
  figure.height = total + AXIS_HEIGHT;
  figure.x_range.setv({ start: range[0], end: range[1] });
  figure.y_range.setv({ start: 0, end: total });
  setTicks(figure.left[0], drawn.ticks);
  setBoxes(drawn.boxes);
  setLines(drawn.lines);
  setDotted(drawn.dotted);
  setMarks(drawn.marks);
  setTitles(drawn.titles);
  drawLegend(panels);
  Object.assign(episodePlot, { panels, total });
  drawCursorLine(view);
}

/** Alone, since it moves with every frame of a video. */
function drawCursorLine({ clip, at }) {
  episodePlot.setCursor?.([{ xs: [clip.step + at, clip.step + at], ys: [0, episodePlot.total] }]);
}

function drawLanes({ traces, lanes }, [bottom, top], { clip }, drawn) {
  const pitch = (top - bottom) / lanes.length;
  const middle = (action) => bottom + pitch * (lanes.indexOf(action) + 0.5);
  drawn.ticks.push(...lanes.map((action) => [middle(action), DATA.names[action].slice(0, 16)]));
  for (const { values, colour, style } of traces) {
    values.forEach((action, row) => {
      if (action === null) return;
      const [x, y] = [clip.step + row, middle(action)];
      if (style === "marks") return drawn.marks.push({ x, y });
      drawn.boxes.push({ left: x - 0.5, right: x + 0.5, bottom: y - pitch / 4, top: y + pitch / 4, fill_color: colour });
    });
  }
}

function drawCurves({ traces }, [bottom, top], view, drawn) {
  const [low, high] = visibleRange(traces, view);
  const place = (value) => bottom + (top - bottom) * Math.min(Math.max(0.1 + (0.8 * (value - low)) / (high - low), 0), 1);
  const levels = new Bokeh.BasicTicker({ desired_num_ticks: 3 }).get_ticks_no_defaults(low, high, 0, 3).major;
  drawn.ticks.push(...levels.filter((v) => v >= low && v <= high).map((v) => [place(v), rounded(v)]));
  for (const { values, colour, style } of traces) {
    const points = values.map((value, row) => ({ x: view.clip.step + row, y: value === null ? NaN : place(value) }));
    if (style === "marks") {
      drawn.marks.push(...points.filter(({ y }) => !Number.isNaN(y)));
      continue;
    }
    const xs = points.flatMap(({ x }) => (style === "steps" ? [x - 0.5, x + 0.5] : x));
    const ys = points.flatMap(({ y }) => (style === "steps" ? [y, y] : y));
    (style === "dotted" ? drawn.dotted : drawn.lines).push({ xs, ys, line_color: colour });
  }
}

/** A crash must not flatten the rest, so a few far changes of a state are left off the scale. */
function visibleRange(traces, { clip, range: [from, to], at }) {
  const rows = [Math.max(Math.ceil(from) - clip.step, 0), Math.floor(to) - clip.step + 1];
  const extremes = traces.flatMap(({ values, style }) => {
    const own = values.slice(...rows).filter((value) => value !== null).sort((a, b) => a - b);
    const cut = style === "steps" ? Math.floor(0.05 * own.length) : 0;
    return [own[cut], own.at(-1 - cut), values[at]].filter((value) => value != null);
  });
  const [low, high] = extremes.length ? [Math.min(...extremes), Math.max(...extremes)] : [0, 0];
  return low < high ? [low, high] : [low - 1, high + 1];
}

function drawLegend(panels) {
  const shown = panels.flatMap((panel) => panel.traces).filter(({ values }) => values.some((v) => v !== null));
  const entries = [...new Map(shown.map((own) => [own.name, own])).values()].map(({ name, colour, style }) => {
    const sample = element("i");
    sample.style.borderTop = `3px ${style === "dotted" ? "dotted" : "solid"} ${colour}`;
    return element("span", {}, sample, name);
  });
  byId("legend").replaceChildren(...entries);
}
