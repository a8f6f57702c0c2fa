"""Light from the sky: the sky view factor, irradiation, and one point's view of the sky."""
