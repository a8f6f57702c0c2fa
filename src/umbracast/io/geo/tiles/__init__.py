"""The reader of 3D Tiles."""
