"""Decides whether the length that a video states can be believed, by reading only a little of it."""

import math
from contextlib import suppress

import av
import numpy as np

from umbracast.io.video.decoder import MAX_SCAN_BYTES, Decoder

#: A stream of packets up to this size is read whole, which takes no longer than taking samples of it.
_MAX_UNSAMPLED_BYTES = 16_000_000
#: The number of places at which the timestamps of a larger one are sampled.
_SAMPLES = 48
#: The packets that are read at each place, in search of one with a timestamp.
_MAX_SAMPLE_PACKETS = 50
#: From one sample to the next, a steady clock advances by at most this many times the median.
_MAX_STEP_RATIO = 4


def trusted_duration(decoder: Decoder) -> float | None:
    """Returns the video's length in seconds, or None if its packets must be scanned to find that.

    The decoder is left at the start of the video.
    """
    stated = decoder.stated_duration
    if not stated:
        return None
    if decoder.is_segmented:
        # A playlist adds up its segments. Where their clocks differ, the last timestamp disagrees with it.
        return (
            stated if abs(_last_frame_time(decoder, stated) - stated) < 1 + decoder.frame_interval else None
        )
    if decoder.frame_count:
        return _indexed_duration(decoder, stated)
    if decoder.may_be_joined:
        is_large = decoder.size > _MAX_UNSAMPLED_BYTES
        return stated if not decoder.size or (is_large and _samples_are_steady(decoder, stated)) else None
    # The stated duration may be that of a longer audio track, so it is used only to avoid a slow scan.
    return stated if decoder.is_remote or decoder.size > MAX_SCAN_BYTES else None


def _indexed_duration(decoder: Decoder, stated: float) -> float | None:
    """The length of a file that lists its frames, as MP4 and AVI do."""
    unfilled = stated - decoder.frame_count * decoder.base_interval
    if unfilled > decoder.max_gap:
        return None
    if decoder.reorders_frames and abs(unfilled) > decoder.time_base:
        # MP4 states the span of the decoding times, which at an uneven rate can end before the last frames.
        last = _last_frame_time(decoder, stated)
        if last >= stated:
            return last + decoder.base_interval
    return stated


def _last_frame_time(decoder: Decoder, stated: float) -> float:
    """The seconds from the first frame to the last, or `stated` less a frame if the video cannot seek."""
    last = stated - decoder.frame_interval
    with suppress(av.FFmpegError):
        decoder.seek(decoder.start_timestamp + max(last - 1, 0))
        timestamps = [decoder.timestamp(packet) for packet in decoder.packets() if not packet.is_discard]
        last = float(np.fmax.reduce([-math.inf, *timestamps])) - decoder.start_timestamp
    decoder.reopen()
    return last


def _samples_are_steady(decoder: Decoder, stated: float) -> bool:
    """Whether timestamps, at even steps through the file, rise without a leap. True if it cannot seek."""
    timestamps = [decoder.start_timestamp]
    try:
        for sample in range(1, _SAMPLES):
            decoder.seek_byte(decoder.size * sample // _SAMPLES)
            packets = zip(range(_MAX_SAMPLE_PACKETS), decoder.packets(), strict=False)
            found = (decoder.timestamp(packet) for _, packet in packets)
            timestamps.append(next((timestamp for timestamp in found if not math.isnan(timestamp)), math.nan))
    except av.FFmpegError:
        return True
    finally:
        decoder.reopen()
    steps = np.diff([*timestamps, decoder.start_timestamp + stated])
    return bool(steps.min() >= 0 and steps.max() <= _MAX_STEP_RATIO * np.median(steps) + decoder.max_gap)
