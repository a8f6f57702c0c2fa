"""Gives each frame of a video the interval in which it shows, and finds the frames from any time on.

Times are seconds from the first frame. That also shows at all earlier times, and the last at all later ones.
"""

import bisect
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import av

from umbracast.errors import InputError
from umbracast.io.video.decoder import Decoder
from umbracast.io.video.duration import trusted_duration
from umbracast.io.video.packet_index import KeyFrame, PacketIndex, scan_packets

#: Seconds before the target at which a seek is tried, in turn, until one lands at or before the target.
_SEEK_MARGINS = (0, 2, 10, 60)
#: After a seek, a key frame is looked for among this many packets.
_MAX_SOUGHT_PACKETS = 1000

#: PyAV's frames, each with the time at which it starts, or NaN if that is not known.
_StartedFrames = Iterator[tuple[Any, float]]


class RawFrame(NamedTuple):
    """One of PyAV's frames, not yet converted to RGBA, and the interval in which it shows."""

    frame: Any
    start: float
    end: float


class Timeline(ABC):
    def __init__(self, decoder: Decoder, duration: float) -> None:
        self.duration = duration
        self._decoder = decoder
        # Timestamps are rounded to the file's ticks, so a frame may really start half a tick sooner.
        self._tolerance = min(decoder.time_base / 2, 5e-4) + 1e-7

    def frames_from_start(self) -> Iterator[RawFrame]:
        """Yields all the frames. The decoder must be at the start of the video."""
        frames = self._decode_all()
        first, _ = next(frames, (None, 0))
        if first is None:
            raise InputError("it holds no frame that can be decoded")
        return self._with_intervals(first, -math.inf, frames)

    def frames_from(self, seconds: float) -> Iterator[RawFrame]:
        """Yields the frames from one at or before this time. If no seek works, the video is reopened."""
        if frames := self._seek(seconds):
            return frames
        self._decoder.reopen()
        return self.frames_from_start()

    @abstractmethod
    def _decode_all(self) -> _StartedFrames: ...

    @abstractmethod
    def _seek(self, seconds: float) -> Iterator[RawFrame] | None: ...

    def _with_intervals(self, frame: Any, start: float, later_frames: _StartedFrames) -> Iterator[RawFrame]:
        """Ends each frame where the next starts, or if that is not known, after the usual interval."""
        start -= self._tolerance
        for next_frame, next_start in later_frames:
            if math.isnan(next_start):
                end = max(start, -self._tolerance) + self._decoder.frame_interval
            else:
                end = max(next_start - self._tolerance, start)
            yield RawFrame(frame, start, end)
            frame = next_frame
            start = end
        yield RawFrame(frame, start, math.inf)


def open_timeline(decoder: Decoder, is_cancelled: Callable[[], bool]) -> Timeline:
    """Measures a video, scanning it if need be. The decoder must be at its start, and is left there."""
    if duration := trusted_duration(decoder):
        return _SteadyTimeline(decoder, duration)
    index = scan_packets(decoder, is_cancelled)
    return _SteadyTimeline(decoder, index.duration) if index.is_steady else _IndexedTimeline(decoder, index)


class _SteadyTimeline(Timeline):
    """Follows the file's own timestamps, and lets FFmpeg seek by them."""

    _first_timestamp = math.nan

    def _decode_all(self) -> _StartedFrames:
        frames = self._decoder.frames()
        for first in itertools.islice(frames, 1):
            self._first_timestamp = self._decoder.timestamp(first)
            yield from self._with_starts(itertools.chain([first], frames))

    def _seek(self, seconds: float) -> Iterator[RawFrame] | None:
        """Some formats seek inexactly and some servers not at all, so seeks are tried ever earlier."""
        for margin in _SEEK_MARGINS:
            if math.isnan(self._first_timestamp) or seconds - margin <= 0:
                break
            with suppress(av.FFmpegError):
                self._decoder.seek(self._first_timestamp + min(seconds, self.duration) - margin)
                frames = self._with_starts(self._decoder.frames())
                first, start = next(frames, (None, 0))
                if first is not None and first.key_frame and start - self._tolerance <= seconds:
                    return self._with_intervals(first, start, frames)
        return None

    def _with_starts(self, frames: Iterator[Any]) -> _StartedFrames:
        return ((frame, self._decoder.timestamp(frame) - self._first_timestamp) for frame in frames)


class _IndexedTimeline(Timeline):
    """Takes each frame's time from an index of the packets, and seeks to the key frames listed there."""

    def __init__(self, decoder: Decoder, index: PacketIndex) -> None:
        super().__init__(decoder, index.duration)
        self._index = index
        self._keys = [key for key in index.key_frames if not math.isnan(index.times[key.number])]
        self._key_numbers = [key.number for key in self._keys]

    def _decode_all(self) -> _StartedFrames:
        return self._decode(self._decoder.packets(), 0)

    def _seek(self, seconds: float) -> Iterator[RawFrame] | None:
        times = self._index.times
        place = bisect.bisect(self._key_numbers, seconds, key=times.__getitem__) - 1
        if place < 1:
            return None
        start = float(times[self._key_numbers[place]])
        # Frames that precede a key frame but are decoded after it count too, and need the key frame before.
        counts_reordered = self._index.durations is not None and self._decoder.reorders_frames
        key = self._keys[place - 1 if counts_reordered else place]
        frames = self._decode(self._packets_from(key), key.number)
        frames = itertools.dropwhile(lambda started: started[1] < start, frames)
        first, _ = next(frames, (None, 0))
        return None if first is None else self._with_intervals(first, start, frames)

    def _packets_from(self, key: KeyFrame) -> Iterator[Any]:
        """Seeks by offset or by timestamp, whichever finds the key frame, or else reads up to it."""
        decoder = self._decoder
        if key.position is not None and not decoder.is_segmented:
            for seek in partial(decoder.seek_byte, key.position), partial(decoder.seek, key.timestamp):
                with suppress(av.FFmpegError, ValueError):
                    seek()
                    packets = decoder.packets()
                    for packet in itertools.islice(packets, _MAX_SOUGHT_PACKETS):
                        if (packet.pos, packet.size) == (key.position, key.size):
                            return itertools.chain([packet], packets)
        decoder.reopen()
        return itertools.islice(decoder.packets(), key.number, None)

    def _decode(self, packets: Iterator[Any], first_number: int) -> _StartedFrames:
        """Stamps each packet with its number, which its frame then carries, whatever their order."""

        def numbered() -> Iterator[Any]:
            for number, packet in zip(range(first_number, len(self._index.times)), packets, strict=False):
                packet.pts = packet.dts = number
                yield packet

        frames = (frame for frame in self._decoder.frames(numbered()) if frame.pts is not None)
        if self._index.durations is None:
            return ((frame, float(self._index.times[frame.pts])) for frame in frames)
        return self._counted(frames, self._index.durations.tolist())

    def _counted(self, frames: Iterator[Any], durations: list[float]) -> _StartedFrames:
        """Adds up the frames' durations, starting afresh at each key frame, so that seeks agree with play."""
        keys_passed = 0
        start = 0.0
        for frame in frames:
            if (keys_before := bisect.bisect(self._key_numbers, frame.pts)) > keys_passed:
                keys_passed = keys_before
                start = float(self._index.times[self._key_numbers[keys_passed - 1]])
            yield frame, start
            start += durations[frame.pts]
