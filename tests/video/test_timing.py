"""Videos whose timestamps restart, jump, are missing or are uneven. Frame n is grey level 4n."""

import io
import itertools
import os
import random
import re
from contextlib import closing, nullcontext
from fractions import Fraction

import av
import numpy as np
import pytest
from damage import check_damage
from videos import flat, write_video

import umbracast as uc
from umbracast.io.video import duration
from umbracast.io.video.feed import Feed, grab_frame
from umbracast.scene.media import Url

SEEDS = range(int(os.environ.get("SEEDS", "12")))


def part(container, numbers, first_ms=0, rate=10, codec="libx264", track=256, **options):
    """The bytes of an evenly spaced video, whose clock starts at `first_ms`."""
    if codec == "libx265":  # Its groups of pictures are open: frames before a key frame follow it.
        options = {"x265-params": "log-level=0:keyint=8:min-keyint=8:scenecut=0:qp=4:pools=none"}
    with av.open(data := io.BytesIO(), "w", container, {"mpegts_start_pid": str(track)}) as file:
        stream = file.add_stream(codec, rate, options={"g": "7", "qp": "4", "qmax": "4"} | options)
        stream.width, stream.height, stream.pix_fmt = 64, 48, "yuv420p"
        for index, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(flat(4 * number), format="rgb24")
            frame.pts, frame.time_base = first_ms * rate // 1000 + index, Fraction(1, rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return data.getvalue()


def number_of(pixels):
    return round((pixels[..., :3].mean() + 0.7) / 4)  # Conversion to RGB rounds down.


def assert_plays(source, starts, end):
    """Asks for each frame in turn and then in any order, just after the time at which it starts."""
    numbers = [*range(len(starts)), *random.Random(0).sample(range(len(starts)), len(starts))]
    with closing(Feed(source, 4)) as feed:
        shown = [number_of(feed.frame_at(starts[number] + 0.01).pixels) for number in numbers]
        assert shown == numbers
        assert feed.status.duration == pytest.approx(end, abs=0.011)


def assert_plays_evenly(file, data, count, rate=10):
    file.write_bytes(data)
    assert_plays(file, np.arange(count) / rate, count / rate)


@pytest.mark.parametrize("seed", SEEDS)
def test_joined_parts_follow_each_other_whatever_their_clocks(tmp_path, seed):
    rng = random.Random(seed)
    container, codec = rng.choice(
        [
            ("mpegts", "libx264"),
            ("mpegts", "libx265"),
            ("mpegts", "mpeg2video"),
            ("h264", "libx264"),
            ("hevc", "libx265"),
        ]
    )
    rate = 25 if codec == "mpeg2video" else rng.choice([5, 10, 30])
    cuts = [0, *sorted(rng.sample(range(10, 60, 10), rng.randint(1, 3))), 60]
    clocks = [rng.choice([0, 0, 3_600_000, 40_000_000, 90_000_000]) for _ in cuts[1:]]
    options = rng.choice([{"bf": "0"}, {"bf": "2"}])
    parts = [
        part(container, range(first, last), clock, rate, codec, **options)
        for first, last, clock in zip(cuts, cuts[1:], clocks, strict=False)
    ]
    assert_plays_evenly(tmp_path / "joined.video", b"".join(parts), 60, rate)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4"])
def test_a_clock_that_is_set_forwards_leaves_no_pause(tmp_path, name):
    starts = [100 * number + 3_600_000 * (number >= 24) for number in range(50)]
    write_video(tmp_path / name, [flat(4 * number) for number in range(50)], starts)
    with nullcontext() if name == "a.ts" else pytest.warns(uc.UmbracastWarning, match="its clock jumps"):
        assert_plays(tmp_path / name, np.arange(50) / 10, 5)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4"])
def test_an_uneven_rate_keeps_its_pauses_and_its_last_frames(tmp_path, name):
    starts = np.array([0, 100, 200, 2000, 2100, 2200, 2300, 5000, 5100])
    write_video(tmp_path / name, [flat(4 * number) for number in range(9)], starts.tolist())
    assert_plays(tmp_path / name, starts / 1000, 5.2)


def test_a_time_lapse_keeps_its_clock(tmp_path):
    starts = np.arange(5) * 3600
    write_video(tmp_path / "a.mkv", [flat(4 * number) for number in range(5)], (1000 * starts).tolist())
    assert_plays(tmp_path / "a.mkv", starts, 5 * 3600)


@pytest.mark.parametrize("kept", [(), range(0, 40, 10), [*range(15), *range(19, 38)]])
def test_a_transport_stream_with_few_timestamps_or_none(tmp_path, kept):
    """The flags of a PES header say whether its five bytes are a timestamp or only stuffing."""
    numbers = itertools.count()

    def rewrite(header):
        return header[0] if next(numbers) in kept else header[1] + b"\0\5" + b"\xff" * 5

    data = re.sub(
        rb"(\x00\x00\x01\xe0..\x80)\x80\x05.{5}", rewrite, part("mpegts", range(40), bf="0"), flags=re.S
    )
    assert next(numbers) == 40
    assert_plays_evenly(tmp_path / "a.ts", data, 40)
    assert_plays_evenly(tmp_path / "b.ts", data + part("mpegts", range(40, 60), bf="0"), 60)


def test_a_part_whose_track_has_another_number_is_played_too(tmp_path):
    """FFmpeg holds back the last frame of the first track, so the second may start a frame early."""
    (tmp_path / "a.ts").write_bytes(part("mpegts", range(30)) + part("mpegts", range(30, 60), track=600))
    shown = [number_of(grab_frame(tmp_path / "a.ts", time)) for time in (1.05, 5.05)]
    assert shown == pytest.approx([10, 50], abs=1)


def test_bare_streams_of_two_rates(tmp_path):
    (tmp_path / "a.264").write_bytes(part("h264", range(20), rate=10) + part("h264", range(20, 60), rate=20))
    assert_plays(tmp_path / "a.264", [*np.arange(20) / 10, *(2 + np.arange(40) / 20)], 4)


@pytest.mark.parametrize("second_clock", [0, 3_000, 7_200_000])
def test_a_large_stream_is_sampled_and_scanned_only_if_its_clock_breaks(tmp_path, monkeypatch, second_clock):
    monkeypatch.setattr(duration, "_MAX_UNSAMPLED_BYTES", 0)
    monkeypatch.setattr(duration, "_SAMPLES", 6)
    if second_clock == 3_000:
        monkeypatch.setattr("umbracast.io.video.timeline.scan_packets", None)
    data = part("mpegts", range(30), bf="0") + part("mpegts", range(30, 60), second_clock, bf="0")
    assert_plays_evenly(tmp_path / "a.ts", data, 60)


def test_a_playlist_and_a_joined_file_on_a_server(server):
    parts = [part("mpegts", range(first, first + 30)) for first in (0, 30)]
    playlist = "#EXTM3U #EXT-X-TARGETDURATION:3 #EXTINF:3, 0.ts #EXT-X-DISCONTINUITY #EXTINF:3, 1.ts"
    server.files = {"0.ts": parts[0], "1.ts": parts[1], "all.ts": b"".join(parts)}
    server.files["a.m3u8"] = "\n".join([*playlist.split(), "#EXT-X-ENDLIST\n"]).encode()
    for name in "all.ts", "a.m3u8":
        assert_plays(Url(server.url(name)), np.arange(60) / 10, 6)


def test_a_recording_that_starts_between_key_frames_and_is_cut_short(tmp_path):
    whole = part("h264", range(30), bf="0", sc_threshold="0")
    with av.open(io.BytesIO(whole)) as file:
        packets = [bytes(packet) for packet in file.demux() if packet.size]
    (tmp_path / "a.h264").write_bytes(b"".join(packets[3:]) + packets[0][:9])
    assert [number_of(grab_frame(tmp_path / "a.h264", time)) for time in (0, 1.05)] == [7, 17]


@pytest.mark.filterwarnings("ignore::umbracast.UmbracastWarning")
@pytest.mark.parametrize("container", ["matroska", "h264"])
def test_damage(tmp_path, capfd, monkeypatch, container):
    monkeypatch.setattr("damage.ROUNDS", 40)
    (tmp_path / "clip.dvr").write_bytes(part(container, range(3), g="1") * 2)
    check_damage(lambda file: grab_frame(file, 0.45), tmp_path / "clip.dvr", capfd)
