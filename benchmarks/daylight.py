"""Sun, sky view and irradiation on rasters and in a town. A surface model's are compared with SOLWEIG."""

import importlib.util
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pvlib
import rasterio

import umbracast as uc
from benchmarks import scenes
from benchmarks.terrain import write_hills
from benchmarks.timing import format_row, peak_memory, row, time_once

DAY = "2027-03-21"
#: A TMY3 file for Greensboro, North Carolina.
WEATHER = Path(pvlib.__file__).parent / "data" / "723170TYA.CSV"


def single_row(name, job, peer=None, peer_name=""):
    """A row for a long job, whose time and memory are measured in one run."""
    seconds = []
    memory = peak_memory(lambda: seconds.append(time_once(job)))
    return format_row(name, *seconds, peer and time_once(peer), peer_name=peer_name, memory=memory)


def write_surface_model(path, side):
    """Writes a GeoTIFF of blocks of buildings on a gentle slope, in cells of 1 m, and returns its heights."""
    rng = np.random.default_rng(3)
    heights = np.add.outer(0.01 * np.arange(side), 0.005 * np.arange(side)).astype("f4")
    for top, left in np.mgrid[4:side:30, 4:side:30].reshape(2, -1).T:
        depth, width = rng.integers(10, 24, 2)
        heights[top : top + depth, left : left + width] = heights[top, left] + rng.uniform(6, 35)
    transform = rasterio.Affine(1, 0, 500_000, 0, -1, 5_780_000)
    with rasterio.open(path, "w", "GTiff", side, side, 1, "EPSG:32632", transform, "float32") as file:
        file.write(heights[None])
    return heights


def surface_model_rows(path):
    """Umbracast's times include reading the file, and SOLWEIG's are those of its kernels on the CPU."""
    heights = write_surface_model(path, 600)
    relief, no_trees = float(np.ptp(heights)), np.zeros_like(heights)
    east, north, up = uc.SunStudy(uc.load(path), DAY, step=15).path.directions.T
    their_sun = their_sky = None
    if importlib.util.find_spec("solweig"):
        from solweig.rustalgos import shadowing, skyview

        shadowing.disable_gpu()
        their_sky = partial(skyview.calculate_svf, heights, no_trees, no_trees, 1.0, False, relief)

        def their_sun():
            for azimuth, elevation in np.degrees([np.arctan2(east, north) % (2 * np.pi), np.arcsin(up)]).T:
                shadowing.calculate_shadows_wall_ht_25(azimuth, elevation, 1.0, relief, heights)

    def sun():
        return uc.SunStudy(uc.load(path), DAY, step=15).on_grid()

    def sky():
        return uc.sky_view_map(uc.load(path))

    name = "Surface model of 600²"
    yield row(f"{name}: a day's sun by the quarter hour", sun, their_sun, "SOLWEIG", rounds=3, warm_ups=0)
    yield row(f"{name}: sky view", sky, their_sky, "SOLWEIG", rounds=1, warm_ups=0)


def large_terrain_rows(path):
    write_hills(path, 10_000)

    def sun_map():
        result = uc.SunStudy(uc.load(path), DAY, step=15).on_grid()
        result.summary()
        result.save(path.with_name("sun.tif"))
        result.save(path.with_name("sun.png"))

    def one_point():
        return uc.sun_hours(uc.load(path), [(550_000, 5_730_000)], DAY)

    yield single_row("Terrain of 10,000²: a day's sun by the quarter hour, file to GeoTIFF and PNG", sun_map)
    yield single_row("Terrain of 10,000²: a day's sun by the minute at one point, with loading", one_point)


def town_rows():
    town, weather = scenes.town()[0], uc.load_weather(WEATHER)
    scene = uc.Scene([uc.Mesh(town.vertices, town.faces)])
    points = uc.grid(scene, 1).points(0.1)
    # This builds the BVH, which all rows share, and compiles any kernels that are not yet cached.
    uc.IrradiationStudy(scene, weather).on_faces(3.5, bounds=(-20, -20, 20, 20))
    yield single_row(
        "Town: a year's irradiation, 1M points",
        partial(uc.irradiation, scene, points, weather),
        partial(uc.sun_hours, scene, points, 2027, site=weather.site),
        "a year's sun hours",
    )
    yield single_row("Town: sky view, 1M points", partial(uc.sky_view, scene, points))
    yield single_row(
        "Town: a year's irradiation on 200k samples of its faces",
        partial(uc.IrradiationStudy(scene, weather).on_faces, 3.5),
    )

    # The town's own floor, which is its first two faces, gives way to a valley in cells of 30 m.
    distances = 30 * np.hypot(*np.mgrid[-200:200, -200:200] + 0.5)
    heights = np.maximum(distances - 800, 0) / 8 * (1 + 0.3 * np.sin(np.arange(400) / 9))
    valley = uc.Terrain(heights, (30, 0, -6000, 0, -30, 6000))
    scene = uc.Scene([uc.Mesh(town.vertices, town.faces[2:]), valley])
    for name, study in (
        ("a day's sun by the minute", uc.SunStudy(scene, DAY, site=weather.site)),
        ("sky view", uc.SkyStudy(scene)),
    ):
        job = partial(study.on_grid, 2, bounds=(-500, -500, 500, 500))
        yield single_row(f"Town on a terrain of 400²: {name}, 250k cells", job)


def rows():
    with tempfile.TemporaryDirectory() as folder:
        yield from surface_model_rows(Path(folder, "town.tif"))
        yield from large_terrain_rows(Path(folder, "hills.tif"))
    yield from town_rows()
