"""Reads LAS and LAZ point clouds as a terrain, with its buildings and its canopy."""

#: A cloud-optimised point cloud (COPC) is a LAZ file too.
LIDAR_SUFFIXES = (".las", ".laz")
