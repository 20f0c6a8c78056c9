"""The videos and the cursor are one."""

from pathlib import Path

from tests.audit.filmed import LENGTH, clip_of, save_filmed
from tests.formats.robots import CAMERA, FPS
from tests.review.reviewing import press
from usn.audit import audit_labels


def open_episode(open_page, episode, cameras=1):
    page = open_page()
    # The same file as a further camera.
    for _ in range(1, cameras):
        page.evaluate("at => DATA.videos[at].push({ ...DATA.videos[at][0] })", episode)
    page.click(f"#list li[data-episode='{episode}']")
    wait_for_frames(page)
    return page


def wait_for_frames(page):
    page.wait_for_function(
        "[...document.querySelectorAll('video')].every((v) => v.readyState > 1 && !v.seeking)"
    )


def frames_and_cursor(page, episode):
    wait_for_frames(page)
    times = page.locator("video").evaluate_all("all => all.map((video) => video.currentTime)")
    return {int(time * FPS) - LENGTH * episode for time in times}, page.evaluate("view.at")


def test_play_pause_and_step_keep_every_camera_at_the_cursor_within_the_episode(open_page):
    audit_labels(save_filmed(Path("arm"), "v3.0"), cameras=False).save("audit")
    page = open_episode(open_page, 2, cameras=2)
    assert min(own.bounding_box()["width"] for own in page.locator("video").all()) > 400

    page.click("video >> nth=0")
    page.wait_for_function("view.at > 10")
    assert page.locator("video").evaluate_all("all => all.every((video) => !video.paused)")
    press(page, "Space")
    frames, cursor = frames_and_cursor(page, 2)
    assert frames == {cursor} and cursor > 10

    press(page, "ArrowLeft", "ArrowLeft")
    assert frames_and_cursor(page, 2) == ({cursor - 2}, cursor - 2)
    assert f"step {cursor - 2} " in page.inner_text("#cursor")

    page.evaluate(f"stepBy({LENGTH - 6} - view.at)")
    press(page, "Space")
    page.wait_for_function("!cameras.isPlaying")
    assert frames_and_cursor(page, 2) == ({LENGTH - 1}, LENGTH - 1)


def test_a_missing_video_is_said_to_be_so_and_an_accepted_delay_is_shown_undone(open_page):
    clip_of(save_filmed(Path("arm"), late=8), 1).path.unlink()
    audit_labels("arm").save("audit")
    page = open_page()
    assert "lag" in page.inner_text("#list li[aria-current=true]") and CAMERA in page.inner_text(
        "figure.faulty"
    )
    episode = page.evaluate("view.clip.episode")

    press(page, "a")
    page.click(f"#list li[data-episode='{episode}']")
    assert frames_and_cursor(page, 0) == ({8}, 0) and "move 12 videos" in page.inner_text("#plan")

    page.click("#list li[data-episode='1']")
    assert "This episode's video is missing." in page.inner_text("#videos") and page.is_hidden(
        "#play"
    )
