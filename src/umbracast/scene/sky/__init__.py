"""Dates and clocks, a place on the Earth, and the sun that it sees."""
