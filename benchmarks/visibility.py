"""Exact visibility beside Embree, whose rays are made outside its timing."""

import os
import sys
import tempfile
from functools import partial

import numpy as np

import umbracast as uc
from benchmarks import scenes
from benchmarks.peers import embree
from benchmarks.timing import line, row, run, seconds

_FRESH = "import umbracast as uc; uc.visible(uc.Scene([uc.plane(4)]), uc.Observer((0, 0)), [(1, 1, 0)])"


def compared(name, scene, caster, viewpoints, points, **options):
    def ray_ends(viewpoint):
        return points - 4000 * viewpoint.direction if isinstance(viewpoint, uc.Light) else viewpoint.position

    batches = [np.c_[points, ray_ends(each) - points].astype("f4") for each in viewpoints]
    if len(points) < 100_000:
        batches = [np.concatenate(batches)]

    def peer():
        return [caster.test_occlusions(rays, 0.0, 1.0) for rays in batches]

    return row(name, partial(uc.count_visible, scene, viewpoints, points), peer, "Embree", 5, 1, **options)


def queries(name, vertices, faces, rng, *, in_full):
    scene, caster = uc.Scene([uc.Mesh(vertices, faces)]), embree(vertices, faces)
    width = np.ptp(scene.bounds[:, 0])
    points = uc.grid(scene, width / 1000).points(width / 10_000)
    suns = [uc.DirectionalLight.from_angles(*angles) for angles in rng.uniform((70, 4), (290, 65), (720, 2))]
    eyes = [
        uc.Observer(spot + np.array([0, 0, width * rng.uniform(0.002, 0.12)]))
        for spot in rng.choice(points, 1000)
    ]
    beside = partial(compared, scene=scene, caster=caster)

    def finer():
        return partial(
            uc.count_visible, scene, suns[:12], uc.grid(scene, width / 3162).points(width / 10_000)
        )

    yield beside(f"{name}: 12 suns, 1M points", viewpoints=suns[:12], points=points, larger=finer)
    yield beside(f"{name}: 12 observers, 1M points", viewpoints=eyes[:12], points=points)
    if not in_full:
        return
    few, coarse = rng.choice(points, 1000), uc.grid(scene, width / 200).points(0.1)
    yield beside(f"{name}: 1 observer, 100 points", viewpoints=eyes[:1], points=few[:100])
    yield beside(f"{name}: 1 observer, 1M points", viewpoints=eyes[:1], points=points)
    yield beside(
        f"{name}: 1 observer, 10M points",
        viewpoints=eyes[:1],
        points=uc.grid(scene, width / 3162).points(0.1),
    )
    yield beside(f"{name}: 1,000 observers, 40k cells", viewpoints=eyes, points=coarse)
    yield beside(f"{name}: 1,000 observers, 1,000 scattered points", viewpoints=eyes, points=few)
    yield beside(f"{name}: 720 scattered suns, 1,000 scattered points", viewpoints=suns, points=few)
    eye, pixels = eyes[0].position, np.mgrid[:720, :1280][::-1].reshape(2, -1).T
    for what, ways in (
        ("a 720p camera's rays", uc.Camera(eye, points.mean(0)).rays(pixels)[1].copy()),
        ("1M rays from an eye to the ground", points - eye),
    ):
        rays = np.c_[np.broadcast_to(eye, ways.shape), ways].astype("f4")
        hits, peer = partial(uc.first_hit, scene, eye, ways), partial(caster.cast_rays, rays)
        yield row(f"{name}: the first hits of {what}", hits, peer, "Embree", 5, 1)
    whole = lambda: uc.viewshed(uc.Scene(scene.meshes), eyes[:1])  # noqa: E731
    yield row(f"{name}: a viewshed in a new scene, with its tree and ground", whole, rounds=3, warm_ups=0)


def first_query(vertices, faces):
    mesh = uc.Mesh(vertices, faces)
    return lambda: uc.visible(uc.Scene([mesh]), uc.Observer((20, 30, 150)), [(0, 0, 0)])


def rows():
    rng, town, giants = np.random.default_rng(5), scenes.town()[0], scenes.giants()[0]
    yield from queries("Town", town.vertices, town.faces, rng, in_full=True)
    yield from queries("Hills, 500k triangles", *scenes.hills(501), rng, in_full=True)
    yield from queries("Huge triangles among tiny ones", giants.vertices, giants.faces, rng, in_full=False)
    land = scenes.hills(708)
    ours, peer = first_query(*land), lambda: embree(*land).test_occlusions(np.ones((1, 6), "f4"))
    yield row(
        "The tree of 1M triangles",
        ours,
        peer,
        "Embree",
        3,
        0,
        larger=lambda: first_query(*scenes.hills(2237)),
    )
    with tempfile.TemporaryDirectory() as cache:
        fresh = partial(run, sys.executable, "-c", _FRESH, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        yield line("A query in the very first process, which compiles", seconds(fresh))
        yield row(
            "A query in a later process",
            fresh,
            partial(run, sys.executable, "-c", "import open3d"),
            "importing Open3D",
            3,
            0,
        )
