"""Images, video files and live streams for projectors, and the movie writer.

Each source has a `Feed`. For a video or a stream, the feed starts a thread (`decode_thread`) that runs a
`Decoder` and puts its frames in a `FrameQueue`, from which the renderer takes them. `playback` keeps the
queue a few frames ahead in a video file, and `live` keeps the newest frame of a stream in it. A file's
`timeline` says when each frame shows, by the file's timestamps or, where those break, by a `packet_index`.
"""
