"""The default lighting: stills with a sampled light and a sky, and moving frames under the cached sky."""

import tempfile
from functools import partial
from pathlib import Path

import trimesh

import umbracast as uc
from benchmarks import scenes
from benchmarks.frames import frame_job
from benchmarks.timing import row, run_umbracast


def rows():
    for make_scene in scenes.tabletop, scenes.town:
        lit, name = scenes.lit(*make_scene()), make_scene.__name__.capitalize()
        default = uc.Scene([*lit.meshes, lit.camera])
        studio = uc.Scene([*lit.meshes, lit.camera, *uc.studio_lights()])
        yield row(f"{name}: `uc.render`, default lighting", partial(uc.render, default), rounds=3, warm_ups=0)
        ours, plain = (frame_job(scene, lit.camera) for scene in (default, studio))
        yield row(f"{name}: moving camera, default lighting", ours, plain, "no sky", rounds=15)
    with tempfile.TemporaryDirectory() as folder:
        trimesh.creation.torus(1, 0.35, 320, 160).export(Path(folder, "ring.ply"))
        command = partial(run_umbracast, "render", "ring.ply", cwd=folder)
        yield row("`umbracast render` of a scan of 102k triangles", command, rounds=3, warm_ups=0)
