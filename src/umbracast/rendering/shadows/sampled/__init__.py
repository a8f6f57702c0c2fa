"""Shadows that are summed over many hard shadow maps, for large lights and for the sky."""
