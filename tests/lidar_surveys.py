"""Simulated airborne surveys of known ground, houses and trees, and a writer of LAS and LAZ files."""

from typing import NamedTuple

import laspy
import numpy as np
import pyproj

ORIGIN = np.array([500_000, 5_700_000])


class Survey(NamedTuple):
    #: Metres from ORIGIN, (N, 3).
    xyz: np.ndarray
    classes: np.ndarray
    #: Each point's return number, and its pulse's number of returns.
    returns: np.ndarray
    #: Takes x and y, and returns the ground's z, and the heights of roofs and of crowns above it.
    truth: object


def town(seed, *, multiple_returns=True, side=100):
    """Flat and gabled houses at any angle, and rough crowns, on a hillside, at 2 to 12 pulses a m²."""
    rng = np.random.default_rng(seed)
    slope, swell = rng.uniform(-0.12, 0.12, 2), rng.uniform(0, 3)
    plots = rng.permutation(np.mgrid[17:side:33, 17:side:33].reshape(2, -1).T)
    houses = [
        (*xy, rng.uniform(0, 3), *rng.uniform(5, 10, 2), rng.uniform(7, 20), rng.choice([0, 0.6]))
        for xy in plots[::2]
    ]
    trees = [
        (*xy + rng.uniform(-7, 7, 2), rng.uniform(3, 6), rng.uniform(9, 22))
        for xy in plots[1::2].repeat(3, 0)
    ]

    def land(x, y):
        return 200 + slope[0] * x + slope[1] * y + swell * np.sin(x / 30) * np.cos(y / 40)

    def truth(x, y):
        ground, roofs, crowns = land(x, y), np.zeros_like(x), np.zeros_like(x)
        for east, north, turn, length, width, eaves, pitch in houses:
            local = np.exp(1j * turn) * (x - east + 1j * (y - north))
            top = land(east, north) + eaves + pitch * (width - np.abs(local.imag)) - ground
            roofs = np.where((np.abs(local.real) < length) & (np.abs(local.imag) < width), top, roofs)
        for east, north, radius, height in trees:
            inside = 1 - ((x - east) ** 2 + (y - north) ** 2) / radius**2
            crowns = np.maximum(crowns, (inside > 0) * height * (0.5 + 0.5 * np.sqrt(inside.clip(0))))
        return ground, roofs, crowns

    xy = rng.uniform(0, side, (int(rng.uniform(2, 12) * side**2), 2))
    ground, roofs, crowns = truth(*xy.T)
    z = ground + roofs + (crowns > 0) * (crowns - rng.exponential(0.8, len(xy)).clip(0, 3))
    classes = np.select([roofs > 0, crowns > 0], [6, 5], 2)
    passes = (crowns > 0) & (rng.random(len(xy)) < rng.uniform(0.25, 0.7) * multiple_returns)
    xyz = np.r_[np.c_[xy, z], np.c_[xy, ground][passes]]
    xyz[:, 2] += rng.normal(0, 0.03, len(xyz))
    returns = np.r_[np.c_[np.ones(len(xy), int), 1 + passes], np.full((passes.sum(), 2), 2)]
    return Survey(xyz, np.r_[classes, np.full(passes.sum(), 2)], returns, truth)


def write_las(
    path, xyz, classes, *, crs="EPSG:32632", origin=ORIGIN, form=6, scale=0.001, records=(), **fields
):
    header = laspy.LasHeader(point_format=form)
    header.scales, header.offsets = (scale, scale, 0.001), (*origin, 0)
    if crs:
        header.add_crs(pyproj.CRS(crs))
    header.vlrs.extend(records)
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = (xyz + np.r_[origin, 0]).T
    for name, values in {"classification": classes, **fields}.items():
        cloud[name] = np.broadcast_to(values, len(xyz)).copy()
    cloud.write(path)
    return path
