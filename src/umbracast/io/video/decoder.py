"""Demuxes and decodes any video file or stream that FFmpeg opens, through PyAV."""

import errno
import itertools
import math
import socket
import ssl
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av

from umbracast.core.arrays import Pixels
from umbracast.errors import InputError, redact, warn
from umbracast.io.indirect_files import check_playlist
from umbracast.io.video.frame_pixels import FrameConverter
from umbracast.scene.media import Url

#: URL schemes that only ever carry live streams.
_LIVE_SCHEMES = ("rtsp", "rtsps", "rtp", "srt", "tcp", "udp")
#: The default port of each URL scheme that uses TLS.
_TLS_PORTS = {"https": 443, "rtsps": 322}
#: FFmpeg's names for the formats that deliver a stream in segments of several seconds.
_SEGMENTED_FORMATS = ("hls", "dash")
#: Seconds added to the read timeout of a segmented stream, which is silent until its next segment exists.
_MAX_SEGMENT_SECONDS = 12.0
#: The size of the largest file that is read from end to end to find its duration.
MAX_SCAN_BYTES = 500_000_000
#: Frames a second, for a stream that states no rate.
_DEFAULT_FRAME_RATE = 25
#: The shortest and the longest seconds between frames that are believed of a codec's header.
FRAME_INTERVALS = 1 / 500, 60.0
#: The longest gap between timestamps that is a pause and not a jump of the clock, in seconds. The first
#: is for formats whose clock may break, such as MPEG-TS, and is the limit that FFmpeg's own program uses.
_MAX_STREAM_GAP = 10.0
_MAX_FILE_GAP = 1800.0
#: MPEG-TS that was joined from several sources numbers its video track anew in each part.
_FOLLOW_NEW_TRACKS = {"merge_pmt_versions": "1"}
#: Tags that are not UTF-8, such as an old camera's title in Latin-1, must not stop a video from opening.
#: PyAV 18 has to be told so. PyAV 19 always tolerates them, and rejects the keyword.
_TOLERATE_BAD_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


class Decoder:
    """The main video stream of one open file or URL. It must be used from a single thread.

    `timeout` is the seconds to wait for a server, both to connect and for each read.
    """

    def __init__(self, source: Path | Url, timeout: float) -> None:
        self._source = source
        self._timeout = timeout
        self._converter = FrameConverter()
        self._open()

    def _open(self) -> None:
        self._container = _open_container(self._source, self._timeout)
        self._stream = self._container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            self._container.close()
            raise InputError("it holds no video that can be decoded")
        self._time_base = float(self._stream.time_base)
        # AVI stores no presentation times, and those that FFmpeg makes up for it are in decoding order.
        self._is_avi = self._container.format.name == "avi"
        if not self.is_live:  # Decoding several frames at once is faster, but delays each of them.
            self._stream.codec_context.thread_type = "AUTO"

    @property
    def is_live(self) -> bool:
        """Whether the source is a stream with no end, rather than a file on disk or on a server."""
        if not isinstance(self._source, Url):
            return False
        is_finite_file = 0 < self.size < MAX_SCAN_BYTES and not self.is_segmented
        return self._source.scheme in _LIVE_SCHEMES or not (self._container.duration or is_finite_file)

    @property
    def is_segmented(self) -> bool:
        """Whether frames arrive in bursts, a segment at a time, as in HLS and DASH."""
        return self._container.format.name in _SEGMENTED_FORMATS

    @property
    def may_be_still(self) -> bool:
        """Whether FFmpeg took the source for a sequence of images, which may hold only one."""
        name: str = self._container.format.name
        return name == "image2" or name.endswith("_pipe")

    @property
    def is_remote(self) -> bool:
        return isinstance(self._source, Url)

    @property
    def size(self) -> int:
        """The file's bytes, or 0 if a server does not say."""
        return max(int(self._container.size or 0), 0)

    @property
    def may_be_joined(self) -> bool:
        """Whether the format is a plain run of packets, as MPEG-TS is, whose clock may break anywhere."""
        return bool(self._container.format.flags & av.format.Flags.ts_discont.value)

    @property
    def max_gap(self) -> float:
        """The longest seconds between two timestamps that are not taken for a jump of the clock."""
        return _MAX_STREAM_GAP if self.may_be_joined else _MAX_FILE_GAP

    @property
    def reorders_frames(self) -> bool:
        """Whether frames may be decoded in another order than they are shown."""
        return bool(self._stream.codec_context.has_b_frames)

    @property
    def frame_count(self) -> int:
        """The number of frames that the file lists, or 0 if it has no such list."""
        return int(self._stream.frames) if self._stream.duration else 0

    @property
    def frame_interval(self) -> float:
        """The average seconds from one frame to the next."""
        stream = self._stream
        # For a bare stream, FFmpeg's average is only its default.
        is_bare = self._container.format.flags & av.format.Flags.no_timestamps.value
        return _first_interval(None if is_bare else stream.average_rate, stream.guessed_rate)

    @property
    def base_interval(self) -> float:
        """The seconds from one frame to the next where none is left out, as FFmpeg guesses them."""
        return _first_interval(self._stream.guessed_rate, self._stream.average_rate)

    @property
    def time_base(self) -> float:
        """The seconds in one tick of the stream's timestamps."""
        return self._time_base

    @property
    def start_timestamp(self) -> float:
        """The seconds on the file's own clock at which it says that the video starts."""
        return self._seconds(self._stream.start_time or 0)

    @property
    def stated_duration(self) -> float:
        """The seconds that the file gives for the video, or else for all its tracks, or else 0."""
        if self._container.format.flags & av.format.Flags.no_timestamps.value:
            return 0  # FFmpeg would estimate it from a bit rate.
        seconds = self._seconds(self._stream.duration or 0) or (self._container.duration or 0) / av.time_base
        return max(seconds, 0)

    @property
    def states_rate(self) -> bool:
        """Whether the codec's own header gives a frame rate."""
        return bool(self._stream.codec_context.framerate)

    def warn(self, assumption: str) -> None:
        warn(redact(f"{self._source}: {assumption}"))

    def packets(self) -> Iterator[Any]:
        """Yields the compressed packets from the current position. Damage that stops a file is its end."""
        try:
            yield from (packet for packet in self._container.demux(self._stream) if packet.size)
        except av.InvalidDataError:
            if self.is_live:
                raise

    def frames(self, packets: Iterable[Any] | None = None) -> Iterator[Any]:
        """Yields PyAV's frames from the current position, skipping packets that cannot be decoded."""
        # None asks the decoder for the frames that it still holds.
        for packet in itertools.chain(packets or self.packets(), [None]):
            try:
                yield from self._stream.codec_context.decode(packet)
            except av.FFmpegError:  # Recordings often start, or glitch, between key frames.
                continue

    def timestamp(self, frame: Any) -> float:
        """A frame's or a packet's presentation time in seconds on the file's own clock, or NaN."""
        return self._seconds(frame.dts if self._is_avi else frame.pts)

    def _seconds(self, ticks: int | None) -> float:
        return math.nan if ticks is None else ticks * self._time_base

    def seek(self, seconds: float) -> None:
        """Asks for the last key frame before this time on the file's own clock."""
        self._container.seek(round(seconds / self._time_base), stream=self._stream)

    def seek_byte(self, offset: int) -> None:
        """Goes to an offset in the file, which only some formats allow."""
        self._container.seek(offset, stream=self._stream, unsupported_byte_offset=True)

    def reopen(self) -> None:
        """Goes back to the start, which works even where seeking does not."""
        self.close()
        self._open()

    def to_rgba(self, frame: Any) -> Pixels:
        """Converts one of PyAV's frames to upright sRGB with square pixels, uint8 (height, width, 4)."""
        pixel_aspect = self._stream.sample_aspect_ratio or self._stream.codec_context.sample_aspect_ratio
        return self._converter.to_rgba(frame, pixel_aspect)

    def close(self) -> None:
        self._container.close()


def _first_interval(*rates: Any) -> float:
    """The seconds between frames at the first of these rates that can be believed."""
    shortest, longest = FRAME_INTERVALS
    intervals = (float(1 / rate) for rate in rates if rate)
    return next((seconds for seconds in intervals if shortest <= seconds <= longest), 1 / _DEFAULT_FRAME_RATE)


def _open_container(source: Path | Url, timeout: float) -> Any:
    if isinstance(source, Path):
        check_playlist(source)
        # Only the file protocol is allowed, so that a playlist on disk cannot reach the network.
        options = _FOLLOW_NEW_TRACKS | {"protocol_whitelist": "file"}
        return av.open(f"file:{source}", options=options, **_TOLERATE_BAD_TAGS)
    # FFmpeg probes a stream for at most `analyzeduration` microseconds before it gives the first frame.
    options = _FOLLOW_NEW_TRACKS | {"rtsp_transport": "tcp", "analyzeduration": "500000", "tls_verify": "1"}
    if ca_file := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = ca_file
    is_playlist = ".m3u8" in source or ".mpd" in source
    read_timeout = timeout + _MAX_SEGMENT_SECONDS if is_playlist else timeout
    url = str(source)  # PyAV 19 rejects a subclass of str.
    try:
        return av.open(url, options=options, timeout=(timeout, read_timeout), **_TOLERATE_BAD_TAGS)
    except OSError as error:
        if error.errno == errno.EIO and source.scheme in _TLS_PORTS:
            _check_certificate(source, timeout)
        raise


def _check_certificate(source: Url, timeout: float) -> None:
    """Raises InputError if the server's certificate is not trusted, which FFmpeg reports as any I/O error."""
    try:
        parts = urlsplit(source)
        address = parts.hostname, parts.port or _TLS_PORTS[source.scheme]
        with socket.create_connection(address, timeout) as connection:
            ssl.create_default_context().wrap_socket(connection, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"its TLS certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "to trust your own, name its file in the environment variable SSL_CERT_FILE"
        ) from None
    except (OSError, ValueError):
        return


def describe_error(error: Exception) -> str:
    """Says what went wrong, without the URL that PyAV puts in its messages, which may hold a password."""
    if isinstance(error, av.ExitError | TimeoutError):
        return "it did not answer in time"
    if isinstance(error, av.InvalidDataError):
        return "this is not an image or video in a known format, or it is damaged"
    if getattr(error, "errno", None) == errno.EIO:
        return "reading failed; an MP4 on a server that cannot seek must have its index at the front"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
