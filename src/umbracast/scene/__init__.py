"""Plain data: meshes, materials, lights and cameras. Right-handed, z up, metres and degrees."""
