"""Reads glTF 1.0 and 2.0 files, as JSON or as binary GLB."""
