"""Scenes that have a place on the Earth."""
