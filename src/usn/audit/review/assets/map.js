// Every episode as a column, with its faults in their kinds' colours.

const MAP_ROWS = columnsOf(unpack(DATA.map.cells, Uint8Array), DATA.map.height);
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
  figure.on_event("tap", (event) => onTap(itemAt(event)));
  drawMap();
  await Bokeh.Plotting.show(figure, byId("map"));
}

function drawMap() {
  const { across, up, height } = DATA.map;
  const isShown = (kind) => !listing.kinds.size || listing.kinds.has(kind);
  const colours = [null, SOUND, ...DATA.kinds.map((kind) => (isShown(kind) ? COLOURS[kind] : SOUND))];
  const width = MAP_ROWS[0].length < 200 ? 0.85 : 1;
  const cells = [];
  MAP_ROWS[0].forEach((_, column) => {
    const left = column * across - 0.5 + (1 - width) / 2;
    for (let row = 0, start = 0; row < height; row++) {
      const code = MAP_ROWS[row][column];
      if (code === MAP_ROWS[row + 1]?.[column]) continue;
      const place = { left, right: left + width * across, bottom: start * up, top: (row + 1) * up };
      if (code) cells.push({ ...place, fill_color: colours[code] });
      start = row + 1;
    }
  });
  episodeMap.setCells?.(cells);
}

/** The listed fault nearest to a click on the map, or else the episode there. */
function itemAt({ x, y }) {
  const first = Math.max(Math.floor((x + 0.5) / DATA.map.across), 0) * DATA.map.across;
  const distance = (fault) => Math.max(fault.start - y, y - fault.stop, 0);
  const [nearest] = listing.items
    .filter((item) => "kind" in item && item.episode !== null)
    .filter((fault) => fault.episode >= first && fault.episode < first + DATA.map.across)
    .sort((a, b) => distance(a) - distance(b) || a.stop - a.start - (b.stop - b.start));
  if (nearest) return nearest;
  const clips = clipsOfEpisode(first);
  const clip = clips.findLast((own) => own.step <= y) ?? clips[0];
  const at = clip && Math.min(Math.max(Math.round(y) - clip.step, 0), clip.length - 1);
  return { episode: first, row: clip ? clip.row + at : -1 };
}
