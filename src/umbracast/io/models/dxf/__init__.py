"""Reads the 3D faces and meshes of DXF drawings."""
