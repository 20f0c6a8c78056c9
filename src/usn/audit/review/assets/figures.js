// What the map and the episode's plot share. Each is one Bokeh figure whose sources are replaced.

const LABEL_STYLE = { major_label_text_font_size: "11px", major_label_text_color: "#444b57" };

function newFigure(height, xLabel) {
  const [x_range, y_range] = [new Bokeh.Range1d(), new Bokeh.Range1d()];
  const figure = Bokeh.Plotting.figure({
    height, x_range, y_range, sizing_mode: "stretch_width", tools: [], toolbar_location: null,
    outline_line_color: null, min_border_top: 4, min_border_right: 12,
  });
  for (const axis of [...figure.below, ...figure.left]) {
    axis.setv({ ...LABEL_STYLE, minor_tick_line_color: null, axis_line_color: null, major_tick_in: 0 });
    axis.setv({ axis_label_text_font_size: "11px", axis_label_text_font_style: "normal", axis_label_standoff: 0 });
  }
  figure.below[0].axis_label = xLabel;
  for (const grid of figure.center) grid.visible = false;
  return figure;
}

/** Adds a glyph, and returns a function that gives it its rows. */
function addGlyph(figure, kind, columns, constants = {}) {
  const asColumns = (rows) => Object.fromEntries(columns.map((name) => [name, rows.map((row) => row[name])]));
  const source = new Bokeh.ColumnDataSource({ data: asColumns([]) });
  const fields = Object.fromEntries(columns.map((name) => [name, { field: name }]));
  figure[kind]({ source, ...fields, ...constants });
  return (rows) => (source.data = asColumns(rows));
}

/** From [position, text] pairs. Bokeh would read a bare string with $$ in it as TeX. */
function setTicks(axis, ticks) {
  axis.ticker = new Bokeh.FixedTicker({ ticks: ticks.map(([at]) => at) });
  axis.major_label_overrides = new Map(ticks.map(([at, text]) => [at, new Bokeh.PlainText({ text })]));
}
