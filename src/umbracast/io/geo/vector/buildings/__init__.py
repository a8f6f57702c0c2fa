"""Makes buildings of vector features: outlines that are raised to a height, and polygons with a z."""
