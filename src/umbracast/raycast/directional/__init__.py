"""Sums weighted directions, such as suns or patches of sky, over those in which each point sees the sky.

Points are taken in tiles of 16 groups of 16. For each tile, direction and group there is a 16-bit mask of
the points that are still lit. The meshes clear bits (`mesh_shadows`), then the terrain does
(`terrain_shadows`), and `weighted_sum` adds up what is left. `query` divides the work and runs these steps.
"""
