"""Lists a video's packets without decoding them, and puts them on one steady clock.

A file that was joined from several, or written by a recorder whose clock was set, has timestamps that
restart or jump. A bare H.264 or H.265 stream has none.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.io.video.decoder import FRAME_INTERVALS, Decoder

#: H.264 and H.265 show a frame at most this many places before one that was decoded earlier.
_MAX_REORDER_FRAMES = 16
#: A gap is a jump of the clock only if it is this many times the usual one, which spares a time lapse.
_MIN_JUMP_FRAMES = 10
#: A step back of up to this many frames is jitter, and not a restart of the clock.
_JITTER_FRAMES = 1.5


class KeyFrame(NamedTuple):
    """A packet at which decoding can start, and what it takes to find it again."""

    #: Its place among the packets, in decoding order.
    number: int
    #: Its offset in the file, or None if it can only be found by reading up to it.
    position: int | None
    size: int
    #: Its seconds on the file's own clock, or NaN.
    timestamp: float


class PacketIndex(NamedTuple):
    """The packets of a video, in decoding order."""

    #: (N,) the seconds from the video's start at which each shows. NaN for one that has no timestamp.
    times: Floats
    #: (N,) the seconds for which each shows, if the video has no usable timestamps, and otherwise None.
    #: `times` then adds these up in decoding order, which is the order of showing only at key frames.
    durations: Floats | None
    key_frames: list[KeyFrame]
    duration: float
    #: Whether the file's own timestamps are complete and steady, so that FFmpeg can seek by them.
    is_steady: bool


def scan_packets(decoder: Decoder, is_cancelled: Callable[[], bool]) -> PacketIndex:
    """Reads a video from its start to its end, and then reopens it."""
    rows = []
    key_frames = []
    for number, packet in enumerate(decoder.packets()):
        timestamp = decoder.timestamp(packet)
        rows.append((timestamp, packet.dts, packet.duration, packet.is_keyframe, packet.is_discard))
        if packet.is_keyframe:
            key_frames.append(KeyFrame(number, packet.pos, packet.size, timestamp))
        if is_cancelled():
            break
    decoder.reopen()
    if not rows:
        raise InputError("it holds no frame that can be decoded")
    timestamps, decode_ticks, duration_ticks, is_key, is_hidden = np.array(rows, float).T
    is_shown = is_hidden == 0  # An edit list hides frames, and those before any key frame cannot be decoded.
    is_shown[: key_frames[0].number if key_frames else 0] = False
    if not is_shown.any():
        raise InputError("it holds no frame that can be decoded")

    is_stamped = ~np.isnan(timestamps)
    steps = np.abs(np.diff(timestamps[is_stamped]))
    if 2 * (np.count_nonzero(steps) + 1) <= len(rows) or not is_stamped[is_shown].any():
        return _counted_index(duration_ticks * decoder.time_base, decoder, key_frames, is_shown)

    interval = _usual_interval(timestamps[is_stamped], decoder.frame_interval)
    decode_times = decode_ticks * decoder.time_base
    restarts = _find_restarts(timestamps[is_stamped], decode_times[is_stamped], is_key[is_stamped], interval)
    max_gap = max(decoder.max_gap, _MIN_JUMP_FRAMES * interval)
    runs = np.split(timestamps, np.flatnonzero(is_stamped)[restarts])
    times = _join_runs(runs, interval, max_gap)
    if restarts and not decoder.may_be_joined:  # After a seek, FFmpeg would stop at the end of that part.
        key_frames = [key._replace(position=None) for key in key_frames]
    is_steady = np.array_equal(times, timestamps)  # This is false if any is NaN.
    if not decoder.may_be_joined and not np.array_equal(times, timestamps, equal_nan=True):
        decoder.warn("its clock jumps, so its parts are played one after another with no gap")
    times -= np.nanmin(times[is_shown])
    return PacketIndex(times, None, key_frames, _end_of(times[is_shown], interval), is_steady)


def _counted_index(
    durations: Floats, decoder: Decoder, key_frames: list[KeyFrame], is_shown: np.ndarray
) -> PacketIndex:
    """Times a video whose timestamps are missing or stuck by the durations that its codec states."""
    if not decoder.states_rate:
        rate = 1 / decoder.frame_interval
        decoder.warn(f"it has no timestamps or frame rate, and is played at {rate:.4g} frames a second")
    shortest, longest = FRAME_INTERVALS
    durations = np.where((durations >= shortest) & (durations <= longest), durations, decoder.frame_interval)
    ends = np.cumsum(durations * is_shown)
    return PacketIndex(ends - durations * is_shown, durations, key_frames, float(ends[-1]), is_steady=False)


def _usual_interval(timestamps: Floats, stated: float) -> float:
    """The median seconds between frames, or the stated ones if they agree, since those are not rounded."""
    # The timestamps of parts that were joined interleave, so only neighbours in the file are sorted.
    count = min(len(timestamps), 2 * _MAX_REORDER_FRAMES)
    batches = timestamps[: len(timestamps) // count * count].reshape(-1, count)
    steps = np.diff(np.sort(batches))
    median = float(np.median(steps[steps > 0])) if steps.any() else stated
    return stated if math.isclose(stated, median, rel_tol=0.05) else median


def _find_restarts(timestamps: Floats, decode_times: Floats, is_key: Floats, interval: float) -> list[int]:
    """Returns the places at which the clock goes back further than the reordering of frames explains."""
    restarts = []
    latest = -math.inf
    # Frames may be shown out of order, but they are decoded in order, and a key frame follows them all.
    decoding_goes_back = (np.diff(decode_times, prepend=-math.inf) < 0) | (timestamps < decode_times)
    allowances = np.where(decoding_goes_back, _MAX_REORDER_FRAMES * interval, math.inf)
    allowances[is_key > 0] = _JITTER_FRAMES * interval
    for place, (timestamp, allowance) in enumerate(
        zip(timestamps.tolist(), allowances.tolist(), strict=True)
    ):
        if timestamp < latest - allowance:
            restarts.append(place)
            latest = timestamp
        latest = max(latest, timestamp)
    return restarts


def _join_runs(runs: list[Floats], interval: float, max_gap: float) -> Floats:
    """Makes each run of timestamps follow on from the last, and closes the gaps of over `max_gap` in it."""
    joined: list[Floats] = []
    for run in runs:
        order = np.argsort(run, kind="stable")  # NaN sorts last.
        gaps = np.diff(run[order], prepend=np.nanmin(run))
        times = run.copy()
        times[order] -= np.cumsum(np.where(gaps > max_gap, gaps - interval, 0))
        if joined:
            times += _end_of(joined[-1], interval) - np.nanmin(times)
        joined.append(times)
    return np.concatenate(joined)


def _end_of(times: Floats, interval: float) -> float:
    """The time at which the last frame ends, counting those at the end that have no timestamp."""
    unstamped = np.argmin(np.isnan(times[::-1]))
    return float(np.nanmax(times) + (1 + unstamped) * interval)
