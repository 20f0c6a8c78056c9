// The frames around the cursor, or the episode's videos at that moment.

function drawPictures({ clip, at }) {
  const box = byId("pictures");
  if (DATA.frames) return box.replaceChildren(...framesAround(clip, at));
  const videos = DATA.videos?.[clip.episode] ?? [];
  const urls = JSON.stringify(videos.map((video) => video.url));
  if (box.dataset.urls !== urls) box.replaceChildren(...videos.map(playerFor));
  box.dataset.urls = urls;
  box.querySelectorAll("video").forEach((player, order) => {
    // The middle of the frame, so that rounding does not show the one before.
    const moment = videos[order].start + (clip.step + at + 0.5) / DATA.fps;
    if (player.dataset.moment !== String(moment)) player.currentTime = player.dataset.moment = moment;
  });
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

function playerFor({ camera, url }) {
  const caption = element("figcaption", {}, camera);
  const onerror = () => caption.append(": it has moved, or this browser cannot play it");
  return element("figure", {}, element("video", { src: url, controls: true, muted: true, onerror }), caption);
}
