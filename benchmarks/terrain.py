"""Terrain viewsheds beside gdal_viewshed, whose start-up is taken off except beside the command."""

import itertools
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

import umbracast as uc
from benchmarks.timing import command, row, run, seconds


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

    def typed():
        x, y = next(ours)
        command("viewshed", dem, f"--observer={x},{y}", "--height=20", "-o", out)

    for name, job, height, spared in (
        ("file to file", lambda: seen(uc.load(dem), 20).save(out), 20, start_up),
        ("a further observer", partial(seen, scene, 20), 20, start_up),
        ("one 3 km up, who sees most", partial(seen, scene, 3000), 3000, start_up),
        ("`umbracast viewshed`", typed, 20, 0),
    ):
        yield row(
            f"Terrain of {side}²: {name}", job, partial(gdal, height), "GDAL", 5, 1, peer_start_up=spared
        )
    crowd = [
        uc.Observer(spot, height=20, range=side)
        for spot in np.random.default_rng(1).uniform(*scene.bounds[:, :2], (1000, 2))
    ]
    yield row(
        f"Terrain of {side}²: 1,000 observers, each within {side:,} m",
        partial(uc.viewshed, scene, crowd),
        rounds=1,
        warm_ups=0,
    )
    picture = partial(command, "render", dem, "-o", dem.with_suffix(".png"))
    yield row(f"Terrain of {side}²: `umbracast render`", picture, rounds=3, warm_ups=0)


def file_to_file(dem, side):
    write_hills(dem, side)
    eye = uc.Observer((500_000 + 5 * side, 5_780_000 - 5 * side), height=20)
    return lambda: uc.viewshed(uc.load(dem), eye).save(dem.with_name("seen.tif"))


def rows():
    if not shutil.which("gdal_viewshed"):
        yield "| Terrain: gdal_viewshed is not installed | | | | | |"
        return
    with tempfile.TemporaryDirectory() as folder:
        dem = Path(folder, "hills.tif")
        for side in 1000, 4096:
            yield from compared(write_hills(dem, side), side)
        larger = partial(file_to_file, dem, 10_000)
        yield row(
            "Terrain of 3162²: file to file", file_to_file(dem, 3162), rounds=3, warm_ups=0, larger=larger
        )
