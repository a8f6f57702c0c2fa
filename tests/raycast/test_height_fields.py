"""The march across a raster, against brute force."""

import numpy as np
import pytest
import reference
import terrain_reference as brute

from umbracast.raycast.directional.height_field import build_height_field
from umbracast.raycast.directional.query import ShadowCasters, run_jobs, weighted_sums
from umbracast.raycast.directional.tiles import CellBlock, CellTiling, PointTiling
from umbracast.raycast.directional.weighted_directions import WeightedDirections
from umbracast.raycast.queries.batching import sort_points

SHAPES = [(2, 2), (2, 45), (37, 3), (16, 16), (17, 33), (50, 41), (9, 150), (3, 560)]
#: Steps in rows and columns for a metre east and a metre north: north-up, south-up, oblong and sheared.
GRIDS = [[[0, -1], [1, 0]], [[0, 0.5], [0.5, 0]], [[0, -1 / 3], [1, 0]], [[0.4, -0.9], [1.1, 0.3]]]


def awkward_suns(rng):
    """Suns on the axes and diagonals, a hair off them, overhead and grazing. Some share an azimuth."""
    return np.concatenate(
        [
            brute.directions(np.arange(0, 360, 45), rng.uniform(1, 40, 8)),
            brute.directions(np.arange(0, 360, 90) + rng.choice([-1e-4, 1e-4], 4), 8),
            brute.directions(rng.uniform(0, 360, 6), [0, 1e-3, 0.3, 3, 70, 89.999]),
            brute.directions(rng.uniform(0, 360), [25, 2, 50, 10]),
            [(0, 0, 1), reference.unit((1, 2, 0.4))],
        ]
    )


def field_of(tops, bottoms=None):
    return build_height_field(tops.shape, tops.__getitem__, None if bottoms is None else bottoms.__getitem__)


def on_cells(starts, window=None):
    window = window or tuple(map(range, starts.shape))
    starts = starts[np.ix_(*window)]

    def read(*block):
        return CellBlock(np.isfinite(starts[block]), np.nan_to_num(starts[block]), None, None)

    return CellTiling(window, read)


def at_points(positions):
    return PointTiling(*sort_points(None, positions), positions, None, positions)


def marched(field, grid, tiling, suns):
    """Whether each point is lit by each sun, shape (M, N), from a band for each sun."""
    casters = ShadowCasters(None, (field,), np.array(grid, float))
    sums = weighted_sums(casters, tiling, WeightedDirections(suns, np.eye(len(suns))))
    assert np.isin(sums, (0, 1)).all()
    return sums.reshape(len(suns), -1) == 1


def rays(grid, suns):
    return np.column_stack([suns[:, :2] @ np.transpose(grid), suns[:, 2]])


def assert_between(found, surely, possibly):
    assert not (surely & ~found).any() and not (found & ~possibly).any()
    assert (surely != possibly).mean() < 0.01


def scattered(rng, heights, count=150):
    """Positions between cells, on grid lines, and off the raster both near and far."""
    cells = rng.uniform(-20, np.add(heights.shape, 20), (count, 2))
    cells[::2] = rng.uniform(0, np.subtract(heights.shape, 1), (len(cells[::2]), 2))
    cells[::6, 0] = cells[::6, 0].round()
    cells[1::10] *= 300
    return np.column_stack([cells, rng.uniform(0, 9, count).astype(np.float32)])


@pytest.mark.parametrize("grid", range(len(GRIDS)))
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_cells_and_points_match_brute_force(shape, grid):
    rng = np.random.default_rng([*shape, grid])
    heights, suns = brute.rough_heights(rng, shape, holes=0.1 * (grid % 2)), awkward_suns(rng)
    field, grid, starts = field_of(heights), GRIDS[grid], heights + np.float32(rng.choice([0, 1.5]))
    chosen = rng.permutation(np.flatnonzero(np.isfinite(heights)))[:150]
    found = marched(field, grid, on_cells(starts), suns)
    assert not found[:, np.isnan(heights).ravel()].any()
    assert_between(
        found[:, chosen], *brute.lit(heights, brute.cell_positions(starts)[chosen], rays(grid, suns))
    )
    points = scattered(rng, heights)
    assert_between(
        marched(field, grid, at_points(points), suns), *brute.lit(heights, points, rays(grid, suns))
    )


def test_the_march_is_exact_for_the_triangles():
    rng = np.random.default_rng(1)
    heights = rng.uniform(0, 3, (9, 12)).astype(np.float32)
    vertices, triangles = brute.cell_positions(heights).reshape(9, 12, 3), []
    for row, column in np.ndindex(8, 11):
        (a, b), (c, d) = vertices[row : row + 2, column : column + 2]
        triangles += [(a, b, d), (a, d, c)] if a[2] + d[2] < b[2] + c[2] else [(a, b, c), (b, d, c)]
    points = np.column_stack([rng.uniform(0, (8, 11), (100, 2)), np.full(100, 9)])
    points[:, 2] -= reference.first_hit(triangles, points, (0, 0, -1))[0] - 0.01
    suns = brute.directions(rng.uniform(0, 360, 20), rng.uniform(0, 60, 20))
    is_lit = np.isinf(reference.first_hit(triangles, points, rays(GRIDS[0], suns)[:, None])[0])
    assert np.array_equal(marched(field_of(heights), GRIDS[0], at_points(points), suns), is_lit)


@pytest.mark.parametrize("seed", range(3))
def test_no_level_of_the_pyramid_skips_a_lone_tower(seed):
    rng = np.random.default_rng(seed)
    heights = np.zeros((700, 650), np.float32)
    heights[*rng.integers(0, (700, 650), (300, 2)).T] = rng.uniform(10, 90, 300)
    suns = brute.directions([*rng.uniform(0, 360, 6), 45, 135, 270], 1.5)
    first = rng.integers(0, 600, 2)
    window = range(first[0], first[0] + 19), range(first[1], first[1] + 21)
    positions = brute.cell_positions(heights).reshape(700, 650, 3)[np.ix_(*window)].reshape(-1, 3)
    found = marched(field_of(heights), GRIDS[0], on_cells(heights, window), suns)
    assert 0.3 < found.mean() < 0.99
    assert_between(found, *brute.lit(heights, positions, rays(GRIDS[0], suns)))


@pytest.mark.parametrize("shape", [(2, 2), (19, 35), (5, 140)], ids=str)
def test_boxes_match_brute_force(shape):
    rng = np.random.default_rng(shape)
    tops = np.where(rng.random(shape) < 0.1, rng.uniform(3, 20, shape), np.nan).astype(np.float32)
    tops[0, 0] = 5
    bottoms, suns, ground = tops * np.float32(0.4), awkward_suns(rng), rng.uniform(0, 2, shape).astype("f4")
    field, points = field_of(tops, bottoms), scattered(rng, tops, 60)
    # This fan is wider than a vector.
    suns = np.r_[suns, brute.directions(rng.uniform(0, 360), rng.uniform(0, 90, 37))]
    for grid, tiling, positions, step in (
        (GRIDS[3], on_cells(ground), brute.cell_positions(ground), 5),
        (GRIDS[2], at_points(points), points, 1),
    ):
        surely, possibly = (
            ~np.array(
                [brute.meets_boxes(bottoms, tops, positions[::step], ray, by) for ray in rays(grid, suns)]
            )
            for by in (1e-4, -1e-4)
        )
        assert_between(marched(field, grid, tiling, suns)[:, ::step], surely, possibly)


@pytest.mark.parametrize("has_boxes", [False, True])
@pytest.mark.parametrize("shape", [(2, 2), (17, 31), (33, 130)], ids=str)
def test_nothing_past_the_padding_is_read(shape, has_boxes):
    """The raster lies under every ray, so only the towers in the memory around it could cast a shadow."""
    rng = np.random.default_rng(shape)
    heights = np.zeros(shape, np.float32)
    field = field_of(heights, heights - 1 if has_boxes else None)

    def surrounded(array, value):
        return np.pad(array, ((200, 200), (0, 0)), constant_values=value)[200:-200] if array.size else array

    # A load that ran off the end of a row would take in the row's last value, or the next row's first.
    padded = field.heights.copy()
    padded[:, [0, -1]] = 1e9
    field = field._replace(
        heights=surrounded(padded, 1e9),
        bottoms=surrounded(field.bottoms, -1e9),
        maxima=np.full_like(field.maxima, 1e9),
        top=1e9,
    )
    suns, points = awkward_suns(rng), scattered(rng, heights)
    for grid in GRIDS:
        assert marched(field, grid, on_cells(heights + 1), suns).all()
        assert marched(field, grid, at_points(points + np.array([0, 0, 1])), suns).all()


def test_sums_do_not_depend_on_how_the_directions_fall_into_batches():
    rng = np.random.default_rng(2)
    heights = brute.rough_heights(rng, (20, 18))
    azimuths, elevations = rng.uniform(0, 360, (7, 1)), rng.uniform(0, 80, (7, 111))
    suns, weights = brute.directions(azimuths, elevations), rng.uniform(0, 5, (777, 2))
    casters = ShadowCasters(None, (field_of(heights),), np.array(GRIDS[0], float))
    light = WeightedDirections(suns, weights, uses_cosine=True)
    assert next(run_jobs(casters, on_cells(heights), light, lambda *_: None, None)).batch_count > 1
    steps = rays(GRIDS[0], brute.directions(azimuths, 0))
    horizons = np.array([brute.horizon(heights, brute.cell_positions(heights), step) for step in steps])
    is_lit = (np.tan(np.radians(elevations))[..., None] > horizons[:, None]).reshape(777, -1)
    found = weighted_sums(casters, on_cells(heights), light).reshape(2, -1)
    assert found == pytest.approx((weights * suns[:, 2:]).T @ is_lit, rel=1e-4)
