// Every episode as a column, with its faults in their kinds' colours.

const PLOT_FONT = { family: "system-ui, sans-serif", size: 11, color: "#444b57" };
const MAP_CELLS = unpack(DATA.map.cells, Uint8Array);

/** Plotly reads tags and entities in its labels. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function drawMap() {
  const { across, up, height } = DATA.map;
  const isShown = (kind) => !listing.kinds.size || listing.kinds.has(kind);
  const colours = ["#fff", "#e6e9ee", ...DATA.kinds.map((k) => (isShown(k) ? COLOURS[k] : "#e6e9ee"))];
  const z = columnsOf(MAP_CELLS, height);
  const grid = {
    type: "heatmap", z, x0: (across - 1) / 2, dx: across, y0: up / 2, dy: up,
    zmin: -0.5, zmax: colours.length - 0.5, showscale: false, hoverinfo: "none",
    xgap: z[0].length < byId("map").clientWidth / 6 ? 1 : 0,
    colorscale: colours.flatMap((c, at) => [[at / colours.length, c], [(at + 1) / colours.length, c]]),
  };
  const every = Math.ceil(DATA.episodeCount / Math.max(byId("map").clientWidth / 110, 1));
  const tickvals = Array.from({ length: Math.ceil(DATA.episodeCount / every) }, (_, at) => at * every);
  const ticktext = tickvals.map((episode) => plain(episodeId(episode).slice(-14)));
  const layout = {
    font: PLOT_FONT, margin: { l: 48, r: 4, t: 4, b: 32 }, dragmode: false,
    xaxis: { title: { text: "episode", standoff: 0 }, tickvals, ticktext, tickangle: 0, showgrid: false, zeroline: false },
    yaxis: { title: { text: "step" }, showgrid: false, zeroline: false },
  };
  return Plotly.react("map", [grid], layout, { displayModeBar: false, responsive: true });
}

/** The listed fault nearest to a click on the map, or else the episode there. */
function itemAt({ x, y }) {
  const first = Math.round(x - (DATA.map.across - 1) / 2);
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
