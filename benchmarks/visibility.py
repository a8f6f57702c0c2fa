"""Exact visibility beside Embree, through Open3D. Embree's rays are made outside its timing."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import umbracast as uc
from benchmarks import scenes
from benchmarks.timing import row, seconds, shown

_FRESH = "import umbracast as uc; uc.visible(uc.Scene([uc.plane(4)]), uc.Observer((0, 0)), [(1, 1, 0)])"


def embree(vertices, faces):
    import open3d

    caster = open3d.t.geometry.RaycastingScene()
    caster.add_triangles(vertices.astype("f4"), faces.astype("u4"))
    return caster


def compared(name, scene, caster, viewpoints, points):
    def ray_ends(viewpoint):
        return points - 4000 * viewpoint.direction if isinstance(viewpoint, uc.Light) else viewpoint.position

    batches = [np.c_[points, ray_ends(each) - points].astype("f4") for each in viewpoints]
    if len(points) < 100_000:
        batches = [np.concatenate(batches)]

    def peer():
        return [caster.test_occlusions(rays, 0.0, 1.0) for rays in batches]

    return row(name, partial(uc.count_visible, scene, viewpoints, points), peer, "Embree", 5, 1)


def growth(side):
    """Prints the seconds and peak bytes for about 2 × side² triangles, and as many points, from nothing."""
    import resource

    uc.visible(uc.Scene([uc.plane()]), uc.Observer((0, 0, 1)), [(0, 0, 0)])
    vertices, faces = scenes.hills(side)
    scene = uc.Scene([uc.Mesh(vertices, faces)])
    points = np.concatenate([vertices + np.array([x, 0, 0.5]) for x in (0, 500 / side)])
    del vertices, faces
    taken = seconds(partial(uc.visible, scene, uc.Observer((20, 30, 150)), points))
    print(taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, check=True
    )
    return done.stdout


def rows():
    rng, town = np.random.default_rng(5), scenes.town()[0]
    for name, geometry in ("Town", (town.vertices, town.faces)), ("Hills, 500k triangles", scenes.hills(501)):
        scene, caster = uc.Scene([uc.Mesh(*geometry)]), embree(*geometry)
        points = uc.grid(scene, 1).points(0.1)
        suns = [
            uc.DirectionalLight.from_angles(*angles) for angles in rng.uniform((70, 4), (290, 65), (720, 2))
        ]
        eyes = [
            uc.Observer(point + np.array([0, 0, rng.uniform(2, 120)])) for point in rng.choice(points, 12)
        ]
        yield compared(f"{name}: 12 suns, 1M points", scene, caster, suns[:12], points)
        yield compared(f"{name}: 12 observers, 1M points", scene, caster, eyes, points)
        yield compared(f"{name}: 1 observer, 1M points", scene, caster, eyes[:1], points)
        yield compared(f"{name}: 720 suns, 1,000 points", scene, caster, suns, rng.choice(points, 1000))

    def grown(side):
        runs = [python(f"from benchmarks.visibility import growth; growth({side})").split() for _ in range(3)]
        return np.median(np.array(runs, float), 0)

    (small, _), (large, peak) = grown(708), grown(2237)
    name = f"10M triangles and 10M points, tree included; peak {peak / 1e9:.1f} GB"
    yield f"| {name} | {shown(large)} | 1M and 1M {shown(small)} | {small / large:.3f}× |"
    with tempfile.TemporaryDirectory() as cache:
        for label in "the very first", "a later":
            taken = seconds(partial(python, _FRESH, NUMBA_CACHE_DIR=cache))
            yield f"| A query in {label} process | {shown(taken)} | | |"
