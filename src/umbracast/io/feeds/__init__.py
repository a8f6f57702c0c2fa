"""Where a projector's pictures come from: stills, video files and live streams."""
