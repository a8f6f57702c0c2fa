"""Exact visibility on the CPU: triangles tested against the actual points, with Numba."""
