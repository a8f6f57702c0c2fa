"""What the studies of sun, sky view and irradiation share. Each is a weighted sum over directions."""
