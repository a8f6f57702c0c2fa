"""Turns a parsed city, from either format, into meshes."""
