// Every episode as a column, with its faults in their kinds' colours. Kinds that overlap stand side by side.

const MAP_ROWS = columnsOf(unpack(DATA.map.cells, Uint32Array), DATA.map.height);
const SOUND = "#e1e5eb";
const episodeMap = {};

async function buildMap(onTap) {
  const figure = newFigure(140, "episode");
  const { across, up, height } = DATA.map;
  figure.x_range.setv({ start: -0.5, end: MAP_ROWS[0].length * across - 0.5 });
  figure.y_range.setv({ start: 0, end: height * up });
  figure.left[0].axis_label = "step";
  figure.left[0].ticker.desired_num_ticks = 3;
  const every = Math.ceil(DATA.episodeCount / Math.max(byId("map").clientWidth / 110, 1));
  const episodes = Array.from({ length: Math.ceil(DATA.episodeCount / every) }, (_, at) => at * every);
  setTicks(figure.below[0], episodes.map((episode) => [episode, episodeId(episode).slice(-14)]));
  episodeMap.setCells = addGlyph(figure, "quad", ["left", "right", "bottom", "top", "fill_color"], { line_color: null });
  figure.on_event("tap", (event) => onTap(...episodeAt(event)));
  drawMap();
  await Bokeh.Plotting.show(figure, byId("map"));
}

function drawMap() {
  const { across, up, height } = DATA.map;
  const coloursOf = (code) => {
    const kinds = DATA.kinds.slice(0, 31).filter((kind, number) => code & (2 << number) && isOfKindShown({ kind }));
    return kinds.length ? kinds.map(colourOf) : [SOUND];
  };
  const width = MAP_ROWS[0].length < 200 ? 0.85 : 1;
  const cells = [];
  MAP_ROWS[0].forEach((_, column) => {
    const left = column * across - 0.5 + (1 - width) / 2;
    for (let row = 0, start = 0; row < height; row++) {
      const code = MAP_ROWS[row][column];
      if (code === MAP_ROWS[row + 1]?.[column]) continue;
      (code ? coloursOf(code) : []).forEach((fill_color, order, { length }) => {
        const edge = (part) => left + (width * across * part) / length;
        cells.push({ left: edge(order), right: edge(order + 1), bottom: start * up, top: (row + 1) * up, fill_color });
      });
      start = row + 1;
    }
  });
  episodeMap.cells = cells;
  episodeMap.setCells?.(cells);
}

/** The most damaged episode in the column that was clicked, and the step. */
function episodeAt({ x, y }) {
  const column = Math.floor((x + 0.5) / DATA.map.across);
  return [EPISODES.find(({ episode }) => Math.floor(episode / DATA.map.across) === column), Math.round(y)];
}
