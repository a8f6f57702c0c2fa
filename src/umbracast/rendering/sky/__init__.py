"""Light from the whole sky: its radiance, its shadows and its reflections."""
