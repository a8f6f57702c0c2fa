"""Shadows against ray tracing and geometry."""

import numpy as np
import pytest
import reference
from sample_scenes import FILTERS, floor, floor_points, matte, pixel_at, random_boxes, top_down_camera

import umbracast as uc
from umbracast.scene.meshes.primitives import grid_faces


def assert_like_ray_tracing(renderer, scene, camera, light, reach=2):
    hit, points, normals = reference.surfaces(scene, camera)
    if isinstance(light, uc.DirectionalLight):
        source = points - reference.unit(light.direction) * 10 * np.ptp(scene.bounds, axis=0).max()
    else:
        source = light.position
    lit, cosine = reference.reached(scene, points, normals, source)
    judged = hit & (np.abs(cosine) > 0.05) & reference.settled(hit * 1 + (hit & lit), reach)
    wrong = np.abs(renderer.visibility(scene, camera, light) - lit) > 0.25
    assert (judged & lit).sum() > 200 and (judged & ~lit).sum() > 30
    assert wrong[judged].mean() <= 0.0005


@pytest.mark.parametrize("shadow", FILTERS)
@pytest.mark.parametrize("kind", ["sun", "spot", "point"])
@pytest.mark.parametrize("seed", range(2))
def test_random_scenes_match_ray_tracing(renderer, seed, kind, shadow):
    rng = np.random.default_rng(seed)
    above = (*rng.uniform(-2, 2, 2), 5)
    light = {
        "sun": uc.DirectionalLight.from_angles(rng.uniform(0, 360), rng.uniform(8, 80), shadow=shadow),
        "spot": uc.SpotLight(np.multiply(above, 3), (0, 0, 0), cone=90, radius=0.02, shadow=shadow),
        "point": uc.PointLight(above, radius=0.01, shadow=shadow),
    }[kind]
    camera = uc.Camera((7, -8, 6), (0, 0, 0), vfov=40, size=(240, 160))
    assert_like_ray_tracing(renderer, uc.Scene(random_boxes(rng)), camera, light)


@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 0), (1e3, 0), (1, (500_000, 6_000_000, 300))])
def test_any_scale_and_place(renderer, scale, offset):
    triangles = reference.triangles_of(uc.Scene(random_boxes(np.random.default_rng(3)))) * scale + offset
    scene = uc.Scene([uc.Mesh(triangles.reshape(-1, 3), np.arange(triangles.size // 3).reshape(-1, 3))])
    camera = uc.Camera(*(np.array([(7, -8, 6), (0, 0, 0)]) * scale + offset), vfov=40, size=(240, 160))
    assert_like_ray_tracing(renderer, scene, camera, uc.DirectionalLight((1, 0.4, -0.7)))


def test_cascades_serve_the_near_and_the_far(renderer):
    distances = np.geomspace(2, 3000, 9)
    towers = [
        uc.box(0.12 * d, translation=(0.3 * d * (-1) ** i, d, 0.06 * d)) for i, d in enumerate(distances)
    ]
    camera = uc.Camera((0, 0, 0.8), (0, 10, 0), vfov=40, size=(320, 200))
    light = uc.DirectionalLight((1, -0.5, -0.6), shadow="hard")
    assert_like_ray_tracing(renderer, uc.Scene([floor(8000), *towers]), camera, light, reach=1)
    assert renderer.stats.depth_passes == 4


@pytest.mark.parametrize("shadow", FILTERS)
def test_a_posts_umbra_is_dark_from_foot_to_tip(renderer, shadow):
    scene = uc.Scene([floor(), uc.box((0.3, 0.3, 6), translation=(-3, 0, 3))])
    camera = top_down_camera(8, (400, 400))
    seen = renderer.visibility(scene, camera, uc.DirectionalLight((1, 0, -1), shadow=shadow))
    x, y = floor_points(camera)
    assert seen[(np.abs(y) < 0.08) & (x > -2.85) & (x < 3)].max() == 0
    assert seen[np.abs(y) > 0.25].min() == 1


@pytest.mark.parametrize("shadow", FILTERS)
@pytest.mark.parametrize("spot", [False, True])
def test_a_caster_five_centimetres_from_a_lamp_casts(renderer, spot, shadow):
    settings = {"radius": 0.001, "shadow": shadow}
    light = (
        uc.SpotLight((0, 0, 3), (0, 0, 0), cone=100, **settings)
        if spot
        else uc.PointLight((0, 0, 3), **settings)
    )
    scene, camera = uc.Scene([floor(2000), uc.plane(0.03, translation=(0, 0, 2.95))]), top_down_camera(4)
    seen, edge = renderer.visibility(scene, camera, light), np.abs(floor_points(camera)).max(0)
    assert seen[(edge > 0.05) & (edge < 0.8)].max() == 0
    assert seen[(edge > 1) & (edge < 1.9)].min() == 1


def test_light_and_camera_straight_down(renderer):
    light = uc.DirectionalLight((0, 0, -1))
    scene = uc.Scene([floor(), uc.box(1, translation=(2, 0, 2)), light])
    camera = uc.Camera((0, 0, 6), (0, 0, 0), size=(128, 128))
    assert np.array_equal(renderer.render(scene, camera), uc.Renderer(antialias=False).render(scene, camera))
    seen = renderer.visibility(scene, camera, light)
    assert np.isfinite(seen).all()
    assert (pixel_at(seen, camera, (1.7, 0, 0)), pixel_at(seen, camera, (-1.7, 0, 0))) == (0, 1)


@pytest.mark.parametrize("shadow", FILTERS)
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_quad_casts_but_not_on_itself_under_grazing_light(renderer, mirror, shadow):
    quad = uc.plane(2, translation=(-2, 0, 0.2))
    quad.faces = quad.faces[:, ::mirror]
    camera, light = top_down_camera(), uc.DirectionalLight.from_angles(270, 3, shadow=shadow)
    seen = renderer.visibility(uc.Scene([floor(), quad]), camera, light)
    x, y = floor_points(camera)
    assert seen[(np.abs(x + 2) < 1) & (np.abs(y) < 1)].min() == 1
    assert pixel_at(seen, camera, (-2 + 0.2 / np.tan(np.radians(3)), 0, 0)) < 0.05


@pytest.mark.parametrize("shadow", FILTERS)
def test_no_light_at_the_joins_of_overlapping_boxes(renderer, shadow):
    wall = [uc.box((0.5, 1.02, 2), translation=(-1, y, 0.99)) for y in range(-3, 4)]
    camera = top_down_camera(4, (300, 300))
    seen = renderer.visibility(
        uc.Scene([floor(), *wall]), camera, uc.DirectionalLight((1, 0.1, -1), shadow=shadow)
    )
    x, _ = floor_points(camera)
    assert seen[(x > -0.745) & (x < 1.1)].max() == 0


@pytest.mark.parametrize("shadow", FILTERS)
def test_no_seam_between_a_point_lights_faces(renderer, shadow):
    # The rim's shadow is a circle that crosses the seams between five faces, so any seam breaks its symmetry.
    turn = np.radians(np.arange(360))
    disc = np.c_[np.cos(turn) * 1.15, np.sin(turn) * 1.15, np.ones(360)]
    fan = np.c_[np.zeros(358, int), np.arange(1, 359), np.arange(2, 360)]
    scene = uc.Scene([uc.box((12, 12, 6), translation=(0, 0, 3)), uc.Mesh(disc, fan)])
    camera = uc.Camera((0, 0, 5), (0, 0, 0), ortho_height=7, size=(280, 280))
    seen = renderer.visibility(scene, camera, uc.PointLight((0, 0, 2), radius=0.2, shadow=shadow))
    x, y = floor_points(camera)
    radius, sector = np.hypot(x, y), (np.degrees(np.arctan2(y, x)) % 360 // 5).astype(int)
    band = np.abs(radius - 2.3) < 0.5
    means = np.bincount(sector[band], seen[band]) / np.bincount(sector[band])
    assert np.abs(means - np.median(means)).max() < 0.04
    assert seen[radius > 2.75].min() > 0.98 and seen[(radius > 1.2) & (radius < 1.9)].max() < 0.02


def test_a_tower_behind_the_camera_casts(renderer):
    scene = uc.Scene([floor(1000), uc.box((4, 4, 60), translation=(0, -200, 30))])
    camera = uc.Camera((0, 0, 5), (0, 10, 0), size=(160, 120))
    seen = renderer.visibility(scene, camera, uc.DirectionalLight.from_angles(180, 10, shadow="hard"))
    assert (pixel_at(seen, camera, (0, 10, 0)), pixel_at(seen, camera, (4, 10, 0))) == (0, 1)


def test_pcss_with_no_blocker_is_fully_lit(renderer):
    scene = uc.Scene([uc.plane(20, rotation=(20, 10, 0)), uc.box(1, translation=(0, 0, -8))])
    for light in uc.DirectionalLight((0.3, 0, -1), angular_diameter=20), uc.PointLight((0, 0, 6), radius=1):
        assert (renderer.visibility(scene, top_down_camera(), light) == 1).all()


@pytest.mark.parametrize(
    ("shadow", "pattern"), [("pcss", "poisson"), ("pcss", "uniform"), ("auto", "poisson")]
)
@pytest.mark.parametrize("height", [0.5, 3])
@pytest.mark.parametrize("kind", ["sun", "lamp"])
def test_the_penumbra_follows_from_the_lights_size(renderer, kind, height, shadow, pattern):
    if kind == "sun":
        light, half = uc.DirectionalLight((0, 0, -1), angular_diameter=8), height * np.tan(np.radians(4))
    else:
        light, half = uc.PointLight((0, 0, 8), radius=0.4), 0.4 * height / (8 - height)
    light.shadow, light.pattern = shadow, pattern
    scene = uc.Scene([floor(), uc.plane(4, translation=(-2, 0, height))])
    camera = uc.Camera((0, 0, 0.3), (0, 0, 0), ortho_height=3 * half, size=(120, 120))
    seen = renderer.visibility(scene, camera, light)
    assert np.abs(seen - reference.disc_beyond(floor_points(camera)[0] / half)).mean() < 0.025
    assert seen.std(0).max() < 0.02  # grain
    # Each of a sampled light's maps makes a step of its own, and two or three can coincide.
    assert np.diff(seen.mean(0)).max() < (0.04 if shadow == "pcss" else 0.06)  # banding


def test_pcf_softens_by_its_radius(renderer):
    scene = uc.Scene([floor(), uc.plane(4, translation=(-2, 0, 1))])
    camera = uc.Camera((0, 0, 0.5), (0, 0, 0), ortho_height=1, size=(200, 200))

    def width(radius):
        light = uc.DirectionalLight((0, 0, -1), shadow="pcf", pcf_radius=radius, map_size=256, samples=48)
        across = renderer.visibility(scene, camera, light).mean(0)
        return (across * (1 - across)).sum()

    assert width(12) / width(6) == pytest.approx(2, rel=0.15)


def test_coarse_smooth_meshes_have_no_blocky_terminator(renderer):
    light = uc.DirectionalLight((1, 0.3, -0.2), shadow="hard")
    scene = uc.Scene([uc.sphere(1, 16, material=matte()), light], ambient=0)
    shadowed = renderer.render(scene, top_down_camera(2.2))
    light.shadow = None
    assert (
        np.abs(reference.linear(shadowed) - reference.linear(renderer.render(scene, top_down_camera(2.2))))
        > 0.03
    ).mean() < 0.001


def test_alpha_masks_cast_cut_out_shadows(renderer):
    image = np.full((64, 64, 4), 255, np.uint8)
    image[:32, :32, 3] = 0  # the north-west quarter
    leaf = uc.plane(2, translation=(-2, 0, 3), material=uc.Material(texture=image))
    camera = top_down_camera()
    seen = renderer.visibility(uc.Scene([floor(), leaf]), camera, uc.DirectionalLight((1, 0, -1)))
    quarters = [pixel_at(seen, camera, (1 + x, y, 0)) for x, y in [(-0.5, 0.5), (0.5, 0.5), (-0.5, -0.5)]]
    assert quarters == [1, 0, 0]


def test_meshes_opt_out_of_casting_and_receiving(renderer):
    ground, block = floor(), uc.box(1, translation=(-2, 0, 2))
    scene, camera, light = uc.Scene([ground, block]), top_down_camera(), uc.DirectionalLight((1, 0, -1))

    def middle():
        return pixel_at(renderer.visibility(scene, camera, light), camera, (0, 0, 0))

    assert middle() == 0
    block.cast_shadow = False
    assert middle() == 1
    block.cast_shadow, ground.receive_shadow = True, False
    assert middle() == 1


def test_a_floor_shadows_what_lies_under_it_and_blocks_light_from_below(renderer):
    cellar = uc.plane(30, translation=(0, 0, -1), cast_shadow=False)
    camera = top_down_camera(12)
    seen = renderer.visibility(uc.Scene([floor(4), cellar]), camera, uc.DirectionalLight((2, 0, -1)))
    assert pixel_at(seen, camera, (3, 0, -1)) == 0
    side = uc.Camera((0, -9, 0.5), (0, 0, 2), size=(96, 96))
    seen = renderer.visibility(
        uc.Scene([floor(), uc.box(2, translation=(0, 0, 3))]), side, uc.DirectionalLight((0, 0, 1))
    )
    assert pixel_at(seen, side, (0, 0, 2)) == 0


def test_a_near_shadow_survives_in_a_far_ones_penumbra(renderer):
    scene = uc.Scene(
        [floor(200), uc.plane(0.4, translation=(0, 0, 0.2)), uc.plane(20, translation=(-10.5, 0, 40))]
    )
    camera = uc.Camera((0, 0, 0.1), (0, 0, 0), ortho_height=1.6, size=(160, 160))
    seen = renderer.visibility(scene, camera, uc.DirectionalLight((0, 0, -1), angular_diameter=3))
    x, y = floor_points(camera)
    expected = reference.disc_beyond((x + 0.5) / (40 * np.tan(np.radians(1.5))))
    assert seen[np.maximum(np.abs(x), np.abs(y)) < 0.17].max() < 0.02
    assert np.abs(seen - expected)[np.abs(y) > 0.3].mean() < 0.05


def test_no_lit_arcs_where_a_shadowed_valley_turns_edge_on(renderer):
    x, y = np.meshgrid(np.linspace(-2, 2, 24), np.linspace(2, -2, 24))
    hills = uc.Mesh(
        np.stack([x, y, 0.15 * np.sin(4 * x) * np.sin(4 * y)], -1).reshape(-1, 3), grid_faces(24, 24)
    )
    scene, camera = uc.Scene([hills]), uc.Camera((0.5, -1, 1.5), (0, 0, 0), vfov=50, size=(160, 120))
    light = uc.DirectionalLight.from_angles(250, 15, shadow="hard", map_size=512)
    hit, points, normals = reference.surfaces(scene, camera)
    lit, _ = reference.reached(scene, points, normals, points - 100 * light.direction)
    assert renderer.visibility(scene, camera, light)[hit & ~lit & reference.settled(lit)].mean() < 0.002


def test_a_distant_lamp_casts_as_sharply_as_a_near_one(renderer):
    scene = uc.Scene(random_boxes(np.random.default_rng(4)))
    camera = uc.Camera((7, -8, 6), (0, 0, 0), vfov=40, size=(240, 160))
    assert_like_ray_tracing(renderer, scene, camera, uc.PointLight((-300, 0, 300)), reach=1)


def test_a_face_edge_on_to_the_sun_is_evenly_unlit(renderer):
    camera = uc.Camera((0.3, -4, 0.4), (0, 0, 0), size=(64, 64))
    seen = renderer.visibility(uc.Scene([uc.box(3)]), camera, uc.DirectionalLight.from_angles(270, 40))
    assert seen[16:48, 16:48].max() == 0
