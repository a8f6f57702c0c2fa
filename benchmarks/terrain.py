"""Terrain viewsheds beside gdal_viewshed, whose start-up is taken off except beside the command."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

import umbracast as uc
from benchmarks.timing import row, seconds, shown

_PEAK = """
import re, umbracast as uc
uc.viewshed(uc.load("{0}"), uc.Observer((550_000, 5_730_000), height=20)).save("{0}.seen.tif")
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def write_hills(path, side):
    """Cells of 10 m, in octaves of noise."""
    rng, heights = np.random.default_rng(8), np.zeros((side, side), "f4")
    for waves in 3 ** np.arange(1, 7):
        noise = Image.fromarray((rng.normal(size=(waves, waves)) * side / 6 / waves).astype("f4"))
        heights += np.asarray(noise.resize((side, side), Image.Resampling.BICUBIC))
    transform = rasterio.Affine(10, 0, 500_000, 0, -10, 5_780_000)
    with rasterio.open(path, "w", "GTiff", side, side, 1, "EPSG:32632", transform, "float32") as file:
        file.write(heights[None])
    return path


def run(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, check=True).stdout


def compared(dem, side):
    spots = np.random.default_rng(side).uniform(2.5, 7.5, (6, 2)) * (side, -side) + (500_000, 5_780_000)
    ours, theirs, out = itertools.cycle(spots), itertools.cycle(spots), dem.with_name("seen.tif")
    start_up = min(seconds(partial(run, "gdal_viewshed", "--utility_version")) for _ in range(3))
    scene = uc.load(dem)

    def gdal(height):
        x, y = next(theirs)
        run("gdal_viewshed", "-q", "-ox", x, "-oy", y, "-oz", height, "-cc", 6 / 7, dem, out)

    def seen(scene, height):
        return uc.viewshed(scene, uc.Observer(next(ours), height=height))

    def command():
        x, y = next(ours)
        run(
            sys.executable,
            "-m",
            "umbracast",
            "viewshed",
            dem,
            f"--observer={x},{y}",
            "--height=20",
            "-o",
            out,
        )

    for name, job, height, spared in (
        ("file to file", lambda: seen(uc.load(dem), 20).save(out), 20, start_up),
        ("a further observer", partial(seen, scene, 20), 20, start_up),
        ("one 3 km up, who sees most", partial(seen, scene, 3000), 3000, start_up),
        ("`umbracast viewshed`", command, 20, 0),
    ):
        yield row(
            f"Terrain of {side}²: {name}", job, partial(gdal, height), "GDAL", 5, 1, peer_start_up=spared
        )
    picture = partial(run, sys.executable, "-m", "umbracast", "render", dem, "-o", dem.with_suffix(".png"))
    yield row(f"Terrain of {side}²: `umbracast render`", picture, rounds=3, warm_ups=0)


def rows():
    if not shutil.which("gdal_viewshed"):
        yield "| Terrain: gdal_viewshed is not installed | | | |"
        return
    with tempfile.TemporaryDirectory() as folder:
        dem = Path(folder, "hills.tif")
        for side in 1000, 4096:
            yield from compared(write_hills(dem, side), side)
        peaks = []
        write_hills(dem, 10_000)
        taken = seconds(lambda: peaks.append(int(run(sys.executable, "-c", _PEAK.format(dem)))))
    name = f"Terrain of 10000²: file to file in a new process; peak {peaks[0] / 1e6:.1f} GB"
    yield f"| {name} | {shown(taken)} | | |"
