"""Follows a live stream, keeping only its newest frame in the queue."""

import math
import time

from umbracast.errors import InputError
from umbracast.io.video.decoder import Decoder
from umbracast.io.video.frame_queue import FrameQueue, TimedFrame, VideoFrame

#: The longest wait between two frames, in seconds.
_MAX_GAP_SECONDS = 1.0
#: Segmented streams are played this much faster than real time, so that latency shrinks instead of growing.
_CATCH_UP_SPEED = 1.03


def follow_stream(decoder: Decoder, queue: FrameQueue) -> None:
    """Publishes each frame as it arrives. Returns when the queue is closed, and raises if the stream is lost.

    A segmented stream delivers seconds of video at once, so its frames are paced by their timestamps.
    """
    due = time.monotonic()
    previous_timestamp = math.nan
    for frame in decoder.frames():
        if decoder.is_segmented:
            gap = decoder.timestamp(frame) - previous_timestamp
            previous_timestamp = decoder.timestamp(frame)
            if not 0 < gap <= decoder.max_gap:  # The clock is missing, or has stuck, restarted or jumped.
                gap = decoder.frame_interval
            due += min(gap, _MAX_GAP_SECONDS) / _CATCH_UP_SPEED
            due = max(due, time.monotonic() - _MAX_GAP_SECONDS)  # This limits the rush after a stall.
            queue.sleep(due - time.monotonic())
        if queue.closed:
            return
        newest = TimedFrame(VideoFrame(decoder.to_rgba(frame)))
        queue.update(frames=[newest], live=True, last_arrival=time.monotonic(), error=None)
    raise InputError("the stream ended")
