"""Hours of sun beside Embree, whose rays are made outside its timing."""

from functools import partial

import numpy as np

import umbracast as uc
from benchmarks import scenes
from benchmarks.peers import embree
from benchmarks.timing import line, peak, row, seconds

SITE, DAY = uc.Site(51.5, -0.12, "Europe/London"), "2027-03-21"


def rays_to(points, directions):
    rays = np.empty((len(directions), len(points), 6), "f4")
    rays[..., :3], rays[..., 3:] = points, 4000 * directions[:, None]
    return rays.reshape(-1, 6)


def windows(scene, rng):
    """Points just off the walls."""
    samples = uc.face_samples(scene, 3)
    walls = np.flatnonzero((samples.normals[:, 2] == 0) & (samples.points[:, 2] > 1))
    chosen = rng.choice(walls, 1000)
    return samples.points[chosen] + 0.05 * samples.normals[chosen]


def rows():
    town = scenes.town()[0]
    scene, caster = uc.Scene([uc.Mesh(town.vertices, town.faces)]), embree(town.vertices, town.faces)
    points, study = uc.grid(scene, 1).points(0.1), uc.SunStudy(scene, DAY, site=SITE)

    def cast(rays):
        return caster.test_occlusions(rays, 0.0, 1.0)

    few = windows(scene, np.random.default_rng(6))
    peer = partial(cast, rays_to(few, study.path.directions))
    yield row(
        "Town: a day's sun on 1,000 windows, with intervals", partial(study.at_points, few), peer, "Embree"
    )
    yield row(
        "The same, hours alone, with the sun's path",
        partial(uc.sun_hours, scene, few, DAY, site=SITE),
        peer,
        "Embree",
    )

    hours = partial(uc.sun_hours, scene, points, site=SITE)
    theirs = sum(seconds(partial(cast, rays_to(points, way[None]))) for way in study.path.directions)
    day, year = partial(hours, DAY), partial(hours, 2027)
    yield line(
        "Town: a day's sun by the minute, 1M points",
        seconds(day),
        theirs,
        peer_name="Embree",
        memory=peak(day),
    )
    yield line("Town: a year's sun by the hour, 1M points", seconds(year), memory=peak(year))
    yield row(
        "Town: a day's sun on 200k samples of its faces", partial(study.on_faces, 3.5), rounds=1, warm_ups=0
    )
