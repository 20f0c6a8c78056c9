// The frames around the cursor, where the observations are images.

function drawPictures({ clip, at }) {
  if (DATA.frames) byId("pictures").replaceChildren(...framesAround(clip, at));
}

function framesAround(clip, at) {
  const figures = [-1, 0, 1, 2].flatMap((by) => {
    const src = DATA.frames[clip.row + at + by];
    const step = clip.step + at + by;
    if (!src || step < 0 || clipWithRow(clip.row + at + by)?.episode !== clip.episode) return [];
    const caption = `step ${step}${{ 0: ", before the action", 1: ", after it" }[by] ?? ""}`;
    const className = by ? "" : "now";
    return element("figure", { className }, element("img", { src, alt: caption }), element("figcaption", {}, caption));
  });
  return figures.length ? figures : [element("span", { className: "quiet" }, "This step's frames were left out.")];
}
