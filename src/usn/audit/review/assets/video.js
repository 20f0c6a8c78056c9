// An episode's cameras. The cursor says which frame they show, and follows them while they play.
// They have no controls of their own, which would let them part from it and take the keys.

const MOST_DRIFT = 0.1; // Seconds between two cameras that are playing.
const cameras = { players: [], episode: null, isPlaying: false };
const playable = () => cameras.players.filter(({ video }) => video && !video.error);

function drawVideos({ clip, at, fault }) {
  if (cameras.episode !== clip.episode) {
    cameras.players = (DATA.videos?.[clip.episode] ?? []).map(playerFor);
    cameras.episode = clip.episode;
    byId("videos").replaceChildren(...cameras.players.map((player) => player.figure));
  }
  for (const player of cameras.players) {
    const isLag = (own) => own.kind === "lag" && own.stream === player.camera && isUsed(own.id);
    player.delay = sum([clip.episode, null].flatMap((own) => FAULTS_BY_EPISODE.get(own) ?? []).filter(isLag).map((own) => own.size));
    player.moved.textContent = player.delay ? `, moved by ${countOf(-player.delay, "frame")}` : "";
    player.figure.classList.toggle("faulty", fault?.stream === player.camera);
  }
  if (!cameras.isPlaying) seek(clip.step + at);
  byId("play").hidden = !playable().length;
  byId("play").firstChild.textContent = cameras.isPlaying ? "Pause " : "Play ";
}

function playerFor({ camera, url, start }) {
  const [moved, trouble] = [element("span"), element("span", { className: "trouble" })];
  const player = { camera, start, moved, figure: element("figure", {}, element("figcaption", {}, camera, moved), trouble) };
  if (!url) return (trouble.append("This episode's video is missing."), player);
  const onerror = () => (trouble.append("The video has moved, or this browser cannot play it."), (player.video.hidden = true), redraw());
  player.video = element("video", { src: url, muted: true, playsInline: true, preload: "auto", onerror, onclick: togglePlaying });
  player.figure.append(player.video);
  return player;
}

/** The middle of a step's frame, so that rounding does not show the one before. */
function momentOf(player, step) {
  const last = (EPISODE_BY_NUMBER.get(cameras.episode)?.length ?? Infinity) - 1;
  return player.start + (Math.min(Math.max(step + player.delay, 0), last) + 0.5) / DATA.fps;
}

function seek(step) {
  for (const player of playable()) {
    if (Math.abs(player.video.currentTime - momentOf(player, step)) > 1e-3) player.video.currentTime = momentOf(player, step);
  }
}

function pause() {
  cameras.isPlaying = false;
  for (const { video } of playable()) video.pause();
}

function togglePlaying() {
  if (cameras.isPlaying || !view.clip || !playable().length) return (pause(), redraw());
  const { row, step, length } = clipsOfEpisode(cameras.episode).at(-1);
  const [firstRow, lastStep] = [row - step, step + length - 1];
  if (view.clip.row + view.at === firstRow + lastStep) moveCursor(firstRow);
  redraw();
  const run = (cameras.isPlaying = {});
  // A pause that comes before the first frame rejects the promise.
  for (const { video } of playable()) video.play().catch(() => {});
  drawVideos(view);

  requestAnimationFrame(function follow() {
    const [leader, ...others] = playable();
    if (cameras.isPlaying !== run) return;
    if (!leader) return togglePlaying();
    const reached = Math.floor((leader.video.currentTime - leader.start) * DATA.fps) - leader.delay;
    const [now, { range }] = [Math.min(Math.max(reached, view.clip.step + view.at), lastStep), view];
    moveCursor(firstRow + now);
    // In a file that several episodes share, the next one follows.
    if (now === lastStep || leader.video.ended) return togglePlaying();
    for (const player of others) {
      const isAstray = Math.abs(player.video.currentTime - momentOf(player, now)) > MOST_DRIFT;
      if (isAstray && !player.video.seeking) player.video.currentTime = momentOf(player, now);
    }
    if (view.range === range) (drawCursor(), drawCursorLine(view));
    else drawDetail();
    requestAnimationFrame(follow);
  });
}
