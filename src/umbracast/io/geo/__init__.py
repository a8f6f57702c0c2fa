"""Terrain, city models, footprints and 3D Tiles."""
