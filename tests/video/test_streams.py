"""Live sources, served on loopback."""

import io
import logging
import socket
import traceback

import av
import pytest
from videos import eventually, flat, write_video

import umbracast as uc

CAMERAS = [("camera.mjpg", "http"), ("camera", "rtsp")]


def shows(screen, color):
    return screen.color() == pytest.approx(color, abs=6)


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_stream_that_stalls_is_marked_stale_and_then_reconnects(screen, server, camera):
    shown = screen(server.url(*camera), timeout=1.5)
    assert shows(shown, (255, 0, 0)) and shown.status.live and not shown.status.stale
    server.color = 0, 255, 0
    eventually(lambda: shows(shown, (0, 255, 0)))
    first = set(server.connections)
    server.stalled = True
    eventually(lambda: shown.status.error)
    assert shown.status.stale and "hunter2" not in repr(shown.status)
    assert shows(shown, (220, 220, 220))  # green, drained of colour
    server.color, server.stalled = (0, 0, 255), False
    eventually(lambda: shows(shown, (0, 0, 255)))
    assert not shown.status.stale and server.connections - first
    shown.renderer.close()
    eventually(lambda: not server.connections)


def test_a_live_playlist_is_followed(screen, server):
    def publish(colors):
        for index, color in enumerate(colors):
            starts = [1000 * index + 100 * step for step in range(10)]
            server.files[f"{index}.ts"] = write_video(
                io.BytesIO(), [flat(color)] * 10, starts, format="mpegts"
            ).getvalue()
        entries = "".join(f"#EXTINF:1,\n{index}.ts\n" for index in range(len(colors)))
        server.files["live.m3u8"] = (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{entries}".encode()
        )

    publish([(255, 0, 0)] * 2)
    shown = screen(server.url("live.m3u8"), timeout=1)
    assert shows(shown, (255, 0, 0)) and shown.status.live
    publish([(255, 0, 0)] * 2 + [(0, 0, 255)] * 3)
    eventually(lambda: shows(shown, (0, 0, 255)))


def test_a_realtime_renderer_draws_on_past_a_dead_source(screen, server):
    shown = screen(server.url("silent"), realtime=True, timeout=0.5)
    assert shown.color() == [0, 0, 0]
    eventually(lambda: "did not answer" in (shown.status.error or ""))
    shown.projector.source = server.url("camera.mjpg")
    eventually(lambda: shows(shown, (255, 0, 0)))


@pytest.mark.parametrize(
    ("path", "scheme", "login", "cause"),
    [
        ("camera.mjpg", "http", "admin:wrong@hunter2", "401"),
        ("camera", "rtsp", "admin:hunter22", "401"),
        ("gone?token=hunter2&size=1", "http", "admin:hunter2", "404"),
        ("silent", "http", "admin:hunter2", "did not answer"),
    ],
)
def test_errors_name_the_cause_and_never_the_password(
    screen, server, caplog, capfd, path, scheme, login, cause
):
    shown = screen(server.url(path, scheme, login), timeout=0.5)
    caplog.set_level(logging.DEBUG, "libav")
    av.logging.set_level(av.logging.TRACE)
    try:
        with pytest.raises(uc.InputError, match=rf"127\.0\.0\.1.*{cause}") as caught:
            shown.color()
    finally:
        av.logging.set_level(None)
    said = [
        *traceback.format_exception(caught.value, limit=0),
        repr(shown.projector),
        repr(shown.projector.source),
    ]
    assert "hunter2" not in "".join([*said, caplog.text, *capfd.readouterr()])


def test_a_refused_connection_ends_the_command_with_one_line(command, tmp_path):
    (tmp_path / "site.toml").write_text("[[mesh]]\nshape = 'plane'")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"rtsp://admin:hunter2@127.0.0.1:{unused.getsockname()[1]}/a"
        done = command("render", "site.toml", "--project", url, "--from", "0,0,3")
    assert done.returncode == 1 and "refused" in done.stderr and "hunter2" not in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_misplaced_url_keeps_its_password_out_of_the_message():
    with pytest.raises(uc.InputError) as caught:
        uc.Projector("rtsp://admin:hunter2@127.0.0.1/a/very/long/path/to/the/stream", "red")
    assert "hunt" not in str(caught.value)


@pytest.mark.parametrize(
    "typed", ["rtsp//admin:hunter2@127.0.0.1/a", "admin:hunter2@127.0.0.1/a", "127.0.0.1/a?u=b&psw=hunter2"]
)
def test_a_mistyped_url_keeps_its_password_out_of_the_message(screen, typed):
    with pytest.raises(uc.InputError, match=r"127\.0\.0\.1.*no such file") as caught:
        screen(typed).color()
    assert "hunter2" not in str(caught.value)
