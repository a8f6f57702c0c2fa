"""Procedural scenes that show what Umbracast does."""
