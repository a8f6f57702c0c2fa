"""Weather files: EPW and TMY3, read as people save them, and checked against the sun's position."""
