"""Which glass is clear and which is solid, in numbers and in pictures, on shapes whose answer is known."""

import itertools

import numpy as np
import pytest

import umbracast as uc
from umbracast.placement.enclosure import is_built_on
from umbracast.scene.glass_description import describe_glass
from umbracast.scene.meshes.glass import clear_triangles
from umbracast.scene.meshes.material import overlay_material
from umbracast.scene.meshes.model import PlacedMesh, world_triangles

SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], float)
PLANS = [
    SQUARE,
    np.array([(-1, -1), (1, -1), (1, -0.2), (-0.2, -0.2), (-0.2, 1), (-1, 1)]),
    np.array([(-1, -1), (1, -1), (1, 1), (0.4, 1), (0.4, -0.4), (-0.4, -0.4), (-0.4, 1), (-1, 1)]),
    np.array([(np.cos(angle), np.sin(angle)) for angle in np.radians(np.arange(0, 360, 15))]),
]


def glass(opacity=0.3, **settings):
    return uc.Material("lightblue", opacity=opacity, **settings)


def pane(start, end, bottom, top, thickness=0.0):
    """An upright quad, or a thin box."""
    start, end = np.array(start, float), np.array(end, float)
    if not thickness:
        return uc.Mesh([(*start, bottom), (*end, bottom), (*end, top), (*start, top)], [(0, 1, 2), (0, 2, 3)])
    return uc.box(
        (np.linalg.norm(end - start), thickness, top - bottom),
        translation=(*(start + end) / 2, (bottom + top) / 2),
        rotation=(0, 0, np.degrees(np.arctan2(*(end - start)[::-1]))),
    )


def walls(outline, bottom, top, *, bay=np.inf, gap=0.0, thickness=0.0, closed=True):
    """Panes along an outline, in bays with gaps between them."""
    panes = []
    for start, end in itertools.pairwise(np.array([*outline, outline[0]] if closed else outline, float)):
        length = np.linalg.norm(end - start)
        stops = np.linspace(start, end, max(2, int(length / bay) + 1))
        inset = (end - start) / length * gap / 2
        panes += [pane(a + inset, b - inset, bottom, top, thickness) for a, b in itertools.pairwise(stops)]
    return panes


def merged(meshes, **settings):
    return uc.Mesh(*world_triangles([PlacedMesh(mesh) for mesh in meshes]), **settings)


def random_building(rng):
    outline = PLANS[rng.integers(len(PLANS))] * rng.uniform(6, 12, 2)
    thickness, storey = rng.choice([0, 0.03]), rng.uniform(3, 4)
    match rng.integers(6):
        case 0:
            return [uc.box((*rng.uniform(2, 20, 2), 9), translation=(0, 0, 4.5))]
        case 1:
            return walls(outline, 0, rng.uniform(2.5, 60))
        case 2:  # With no floor.
            return [*walls(SQUARE * 5, 0, 20), uc.plane(10, translation=(0, 0, 20))]
        case 3:  # Against a party wall.
            return walls(SQUARE * 6, 0, 12, closed=False, thickness=thickness)
        case 4:
            return [uc.sphere(rng.uniform(2, 9), 16)]
    options = {"bay": 2, "gap": rng.uniform(0, 0.2), "thickness": thickness}
    levels = storey * np.arange(rng.integers(1, 4))
    return [each for z in levels for each in walls(outline, z, z + storey - 0.4, **options)]


def random_panes(rng):
    outline, thickness = SQUARE * rng.uniform(4, 10, 2), rng.choice([0, 0.02, 0.1])
    match rng.integers(8):
        case 0:  # Windows on every side of a house, of which some reach the floor.
            options = {"bay": 3, "gap": 1.9, "thickness": thickness}
            return walls(outline, 0, 2.4, **options) + walls(outline, 4, 5.4, **options)
        case 1:  # Double glazing.
            return [pane((0, y), (9, y), 0, 6, thickness) for y in (0, 0.15)]
        case 2:  # Round a corner.
            return walls(outline[:3], 0, 3, bay=1.5, closed=False, thickness=thickness)
        case 3:  # Balustrades, or ribbon windows, on each floor.
            height = rng.uniform(0.9, 1.7)
            return [each for z in (0, 3, 6) for each in walls(outline, z, z + height, thickness=thickness)]
        case 4:  # A canopy or a sloping skylight.
            return [uc.box((8, 6, 0.03), translation=(0, 0, 4), rotation=(rng.uniform(0, 45), 0, 0))]
        case 5:  # A balustrade that meets a tall pane.
            return [*walls(outline, 0, 1.1), pane(outline[0], outline[1], 0, 5)]
        case 6:  # A shallow bay window.
            return walls([(0, 0), (1, 1), (4, 1), (5, 0)], 0, 2.6, closed=False, thickness=thickness)
    return [pane((0, 0), (rng.uniform(0.5, 30), 0), 0, rng.uniform(0.5, 12), thickness)]


def exported(meshes, rng, center):
    """The meshes as some exporter might write them, at `center` and turned any way."""
    material = glass(rng.uniform(0.05, 0.8))
    match rng.integers(3):
        case 0:
            meshes = [merged(meshes)]
        case 1:  # Unwelded, and wound any way.
            whole = merged(meshes)
            corners = whole.vertices[rng.permuted(whole.faces, axis=1)].reshape(-1, 3)
            meshes = [uc.Mesh(corners, np.arange(len(corners)).reshape(-1, 3))]
    for mesh in meshes:
        mesh.material = material
    return uc.Model(meshes, translation=center, rotation=(0, 0, rng.uniform(0, 360)))


@pytest.mark.parametrize("seed", range(30))
def test_buildings_are_solid_and_panes_are_clear(seed):
    rng = np.random.default_rng(seed)
    origin = rng.choice([0, 500_000]) * np.array([1, 10, 0])
    kinds = [random_building, random_panes, random_building, random_panes]
    models = [
        exported(kind(rng), rng, np.add(origin, (70 * n, 0, rng.uniform(-9, 9))))
        for n, kind in enumerate(kinds)
    ]
    placed = uc.Scene(models).placed_meshes()
    for index, mask in clear_triangles(placed).items():
        assert (mask == (kinds[models.index(placed[index].model)] is random_panes)).all()


def is_seen(scene, start, end):
    return not np.isfinite(uc.first_hit(scene, [start], [np.subtract(end, start)]).distances[0])


def tower_and_window(opacity):
    """One mesh, instanced twice, that holds a tower with a canopy, and a pane that lies level."""
    parts = [*walls(SQUARE * 3, 0, 9, bay=2, gap=0.1), uc.plane(6, translation=(0, 0, 9))]
    parts += [uc.plane(3, translation=(4.6, 0, 3)), uc.plane(4, translation=(12, 0, 3))]
    return merged(parts, material=glass(opacity, name="Glazing"), instances=[(0, 0, 0), (0, 12, 0)])


@pytest.mark.parametrize("opacity", [0.1, 0.5, 0.6])
def test_pictures_and_numbers_agree(renderer, opacity):
    scene = uc.Scene([uc.plane(60), tower_and_window(opacity)])
    sun = scene.add(uc.DirectionalLight.from_angles(0, 90, shadow="pcss"))
    for x, y in itertools.product((0, 4.6, 12), (0, 12)):
        is_lit = x > 0
        assert is_seen(scene, (x, y, 1), (x, y, 2)) == is_lit
        camera = uc.Camera((x, y - 0.1, 1), (x, y, 0), size=(8, 8))
        assert renderer.visibility(scene, camera, sun).mean() == pytest.approx(float(is_lit), abs=0.01)
        overlay = uc.ViewshedOverlay(uc.Camera((x, y - 0.1, 30), (x, y, 0)), opacity=1)
        scene.add(overlay)
        red, green = np.asarray(renderer.render(scene, camera))[4, 4, :2]
        assert (green > red) == is_lit
        scene.remove(overlay)
    hits = uc.first_hit(scene, [(0, 12, 30)], [(0, 0, -1)])
    assert (hits.meshes[0], hits.instances[0], hits.distances[0]) == (1, 1, pytest.approx(21, abs=1e-3))
    assert describe_glass(scene) == (
        "clear, as panes: part of 'Glazing'; solid, though drawn see-through: part of 'Glazing'"
    )


def test_instances_are_judged_one_by_one():
    quad = pane((-3, 3), (3, 3), 0, 9)
    turns = [uc.Mesh(quad.vertices, quad.faces, rotation=(0, 0, 90 * n)).matrix for n in range(4)]
    quad.instances = [*turns, uc.box(1, translation=(20, 0, 0)).matrix]
    quad.material = glass()
    assert clear_triangles([PlacedMesh(quad)])[0].all(1).tolist() == [False] * 4 + [True]


def test_a_window_beside_or_within_the_span_of_a_see_through_building_stays_clear():
    block = merged(walls(PLANS[1] * 10, 0, 20), material=glass())
    windows = merged([pane((5, 5), (7, 5), 1, 3), pane((10.7, -9), (12, -9), 1, 3)], material=glass())
    masks = clear_triangles(uc.Scene([block, windows]).placed_meshes())
    assert not masks[0].any() and masks[1].all()


@pytest.mark.parametrize(
    ("size", "material", "is_clear"),
    [
        (10, overlay_material(), True),
        (10, glass(0), True),
        (10, glass(alpha_cutoff=0.5), True),
        (10, glass(is_clear=True), True),
        (10, uc.Material(is_clear=True), True),
        (0.3, glass(), True),
        (0.3, glass(0.6), False),
        ((2, 2, 0.02), glass(0.6), True),
        ((2, 2, 0.02), glass(0.6, alpha_cutoff=0.5), False),
        ((2, 2, 0.02), glass(0.95), False),
        ((2, 2, 0.02), glass(0.1, is_clear=False), False),
    ],
)
def test_settings_and_small_things(size, material, is_clear):
    assert is_seen(uc.Scene([uc.box(size, material=material)]), (0, 0, 20), (0, 0, 0)) == is_clear


def test_a_mesh_overrules_its_material_which_overrules_the_model():
    mesh = uc.box(10, material=glass())
    model = uc.Model(mesh, crs="EPSG:32632", translation=(500_000, 5_700_000, 0))
    scene = uc.Scene([model])
    assert describe_glass(uc.Scene([uc.box(1)])) == ""
    for owner, is_clear in (model, True), (mesh.material, False), (mesh, True):
        owner.is_clear = is_clear
        assert is_seen(scene, (500_000, 5_700_000, 20), (500_000, 5_700_000, 0)) == is_clear
        assert describe_glass(scene) == f"{'clear' if is_clear else 'solid'}, as given: an unnamed mesh"


@pytest.mark.parametrize("settings", [{"opacity": 0.7}, {"opacity": 0.2, "is_clear": False}])
def test_cut_outs_keep_their_holes(settings):
    image = np.full((1, 2, 4), 255, np.uint8)
    image[0, 0, 3] = 0
    scene = uc.Scene([uc.plane(4, material=uc.Material(texture=uc.Texture(image, smooth=False), **settings))])
    assert [is_seen(scene, (x, 0, 5), (x, 0, 0)) for x in (-1, 1)] == [True, False]


def test_clear_glass_still_encloses_ground_and_is_still_ground():
    house = merged([*walls(SQUARE * 3, 0, 2), uc.plane(6, translation=(0, 0, 2))], material=glass())
    lake = uc.plane(60, translation=(0, 0, 0), material=glass())
    scene = uc.Scene([lake, house, uc.plane(4, translation=(10, 0, 3), material=glass())])
    assert is_seen(scene, (0, 0, 1), (0, 0, 5))
    points = np.array([(0.0, 0, 0), (10, 0, 0), (20, 0, 0)])
    ground = uc.find_ground(scene)
    assert not ground.is_assumed and ground.heights(points[:, :2]) == pytest.approx(0, abs=1e-3)
    assert is_built_on(scene, points).tolist() == [True, False, False]
