"""Light from the sky, against analytic form factors and a ray tracer."""

import math

import numpy as np
import pytest
import reference
from sample_scenes import floor, floor_points, matte, random_boxes, top_down_camera

import umbracast as uc

LONDON = uc.Site(51.5, -0.12)


def light_on(scene, camera):
    """The linear light of a still, which for a white matt surface is its irradiance."""
    with uc.Renderer(antialias=False) as renderer:
        return renderer.linear(scene, camera)[..., :3]


def irradiance(normal, *lighting):
    """The light on a lone white plane that faces this way."""
    x, y, z = reference.unit(np.array(normal, float))
    rotation = math.degrees(math.acos(z)), 0, math.degrees(math.atan2(x, -y))
    scene = uc.Scene([uc.plane(2, rotation=rotation, material=matte()), *lighting], ambient=0)
    return light_on(scene, uc.Camera((x, y, z), (0, 0, 0), vfov=10, size=(8, 8))).mean((0, 1))


def panorama(azimuth, elevation, radiance):
    """An even sky of radiance 1 with a sun that is one degree wide."""
    image = np.ones((360, 720, 3), np.float32)
    row, column = 2 * (90 - elevation), 2 * (azimuth + 180) % 720
    image[row - 1 : row + 1, column - 1 : column + 1] = radiance
    return image


@pytest.mark.parametrize("tilt", [0, 40, 90, 130])
def test_a_plane_in_the_open_gets_its_share_of_an_even_dome(tilt):
    normal = math.sin(math.radians(tilt)), 0, math.cos(math.radians(tilt))
    assert irradiance(normal, uc.SkyLight(intensity=2)) == pytest.approx(1 + normal[2], abs=0.02)


@pytest.mark.parametrize(
    "source", ["dome", "clear", "studio", panorama(40, 30, 5000)], ids=lambda s: str(s)[:6]
)
def test_every_sky_gives_level_ground_its_intensity(source):
    luminance = irradiance((0, 0, 1), uc.SkyLight(source, intensity=0.6)) @ (0.2126, 0.7152, 0.0722)
    assert luminance == pytest.approx(0.6, rel=0.04)


def test_a_gradient_runs_from_the_horizon_to_the_zenith():
    # With radiances of sin(elevation) and 1 - sin(elevation), level ground gets two thirds and one third.
    red, _, blue = irradiance((0, 0, 1), uc.SkyLight(color="#00f", horizon="#f00"))
    assert blue / red == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize("still", [True, False])
def test_the_floor_beside_a_long_wall(renderer, still):
    wall = uc.plane((2, 60), rotation=(0, 90, 0), translation=(0, 0, 1))
    scene, camera = uc.Scene([floor(70), wall, uc.SkyLight()], ambient=0), top_down_camera(4, at=(2.5, 0))
    seen = reference.linear(renderer.render(scene, camera, still=still))
    x = floor_points(camera)[0]
    error = np.abs(seen.reshape(*x.shape, -1)[..., 0] - (1 + x / np.hypot(x, 2)) / 2)
    assert error.mean() < (0.012 if still else 0.035)


@pytest.mark.parametrize("seed", range(3))
def test_boxes_under_a_dome_agree_with_ray_tracing(seed):
    random = np.random.default_rng(seed)
    meshes = random_boxes(random)
    for mesh in meshes:
        mesh.material = matte()
    scene = uc.Scene([*meshes, uc.SkyLight()], ambient=0)
    camera = uc.Camera((7, -8, 6), (0, 0, 0), vfov=50, size=(160, 120))
    is_hit, points, normals = reference.surfaces(scene, camera)
    picked = random.choice(np.flatnonzero(is_hit), 150, replace=False)
    points, normals = points.reshape(-1, 3)[picked], normals.reshape(-1, 3)[picked]
    z, turn = (np.mgrid[:24, :48].reshape(2, -1) + random.random((2, 24 * 48))) / [[24], [48 / math.tau]]
    directions = np.c_[np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z]
    triangles, truth = reference.triangles_of(scene), []
    for point, normal in zip(points, normals, strict=True):
        starts = np.tile(point + 1e-4 * normal, (len(directions), 1))
        is_open = np.isinf(reference.first_hit(triangles, starts, directions)[0])
        truth.append(2 * np.mean(np.maximum(directions @ normal, 0) * is_open))
    assert np.abs(light_on(scene, camera)[..., 1].ravel()[picked] - truth).mean() < 0.02


@pytest.mark.parametrize(("azimuth", "heading"), [(0, 0), (60, 0), (60, 120), (-100, 45)])
def test_the_sun_of_an_image_casts_a_sharp_shadow_away_from_it(azimuth, heading):
    sky = uc.SkyLight(panorama(azimuth, 45, 1e6), heading=heading)
    scene = uc.Scene([floor(), uc.sphere(0.3, translation=(0, 0, 2), material=matte()), sky], ambient=0)
    camera = top_down_camera(6)
    is_shadowed = light_on(scene, camera)[..., 1] < 0.2
    x, y = (
        each[is_shadowed & (np.hypot(*floor_points(camera)[:2]) > 1)] for each in floor_points(camera)[:2]
    )
    bearing = math.radians(azimuth + heading)
    assert (x.mean(), y.mean()) == pytest.approx((-2 * math.sin(bearing), -2 * math.cos(bearing)), abs=0.05)
    assert len(x) * (6 / 160) ** 2 == pytest.approx(math.pi * 0.09 * math.sqrt(2), rel=0.15)


def test_the_scene_s_own_sun_takes_the_place_of_an_image_s():
    sky, east = uc.SkyLight(panorama(90, 30, 1e5), intensity=0.4), (1, 0, 0)
    # A wall that faces away from the scene's sun gets half of what is left, which is an even dome.
    for sun in uc.Sun(LONDON, "2027-03-21 16:00"), uc.DirectionalLight.from_angles(270, 30):
        assert irradiance(east, sky, sun) == pytest.approx(0.2, abs=0.01)
    assert not irradiance(east, sky, uc.Sun(LONDON, "2027-03-21 23:00", shadow=None)).any()
    fill = uc.DirectionalLight.from_angles(270, 30, shadow=None)
    assert irradiance(east, sky, fill) == pytest.approx(irradiance(east, sky), rel=0.01)


def test_a_clear_sky_is_brighter_towards_the_sun_and_dark_at_night():
    sky, evening = uc.SkyLight("clear"), uc.Sun(LONDON, "2027-03-21 17:00", intensity=0)
    assert irradiance((-1, 0, 0), sky, evening)[1] > 1.5 * irradiance((1, 0, 0), sky, evening)[1]
    assert not irradiance((0, 0, 1), sky, uc.Sun(LONDON, "2027-03-21 23:00")).any()


def test_the_shadow_catcher_shows_a_contact_shadow():
    # A sphere of radius r whose centre is at distance d and height h hides r²h / d³ of a floor's light.
    ball = uc.sphere(1, 48, translation=(0, 0, 1))
    scene = uc.Scene([ball, uc.SkyLight()], ambient=0, ground=True, background=1)
    camera = top_down_camera(8)
    radii = np.hypot(*floor_points(camera)[:2])
    error = np.abs(light_on(scene, camera)[..., 1] - (1 - (radii**2 + 1) ** -1.5))
    assert error[radii > 1.1].mean() < 0.01


def test_a_closed_room_shows_its_corners_and_leaks_no_light():
    room = uc.box((5, 4, 2.6), material=matte())
    camera = uc.Camera((1.5, -1.2, 0.2), (-2.5, 2, 0), vfov=70, size=(240, 160))
    picture = light_on(uc.Scene([room, uc.SkyLight()], ambient=0.5), camera)[..., 1]
    assert picture[80, 118:122].min() < 0.8 * picture[80, 40]
    assert np.mean(picture > 0.52) < 0.001


def test_the_back_of_an_alcove_has_no_stripes_beside_its_corners():
    alcove = uc.box(2)
    is_wall = ~(alcove.vertices[alcove.faces][..., 1] < 0).all(1)
    scene = uc.Scene(
        [uc.Mesh(alcove.vertices, alcove.faces[is_wall], material=matte()), uc.SkyLight()], ambient=0
    )
    picture = light_on(scene, uc.Camera((0, -1, 0), (0, 1, 0), vfov=62, size=(300, 300)))[28:272, 28:272, 1]

    def form_factor(a, b):
        """Of a parallel rectangle, 2 m away, that has one corner straight ahead."""
        return sum(p / np.hypot(p, 2) * np.arctan(q / np.hypot(p, 2)) for p, q in ((a, b), (b, a))) / math.tau

    # The wall sees the sky through the part of the opening that is above it.
    offsets = (np.arange(28, 272) - 149.5) / 150 * 2 * math.tan(math.radians(31))
    x, headroom = offsets, 1 + offsets[:, None]
    error = picture - form_factor(1 - x, headroom) - form_factor(1 + x, headroom)
    assert np.abs(error).mean() < 0.01
    rises = np.diff(error, axis=0)
    zigzag = np.minimum(np.abs(rises[1:]), np.abs(rises[:-1])) * (rises[1:] * rises[:-1] < 0)
    assert zigzag.max() < 0.004


def test_a_moving_camera_draws_no_more_maps_and_does_not_flicker(renderer):
    scene = uc.Scene([*random_boxes(np.random.default_rng(0)), uc.SkyLight()])
    frames = []
    for step in range(6):
        camera = top_down_camera(8, (480, 480), at=(step * 8 / 480, 0))
        frames.append(renderer.render(scene, camera, still=False)[:, 6 - step : 470 - step, 1].astype(int))
        assert step == 0 or renderer.stats.depth_passes == 0
    assert np.abs(np.diff(frames, axis=0)).mean() < 1


def test_a_sky_survives_a_scene_file(tmp_path):
    image = np.dstack([panorama(10, 20, 900)[::10, ::10], np.ones((36, 72))])
    uc.save_linear_image(image, tmp_path / "sky.exr")
    for source in "clear", tmp_path / "sky.exr", image[..., :3]:
        scene = uc.Scene([uc.box(), uc.SkyLight(source, heading=30)], exposure="auto", tone_mapping=True)
        uc.save_scene(scene, tmp_path / "scene.toml")
        reopened = uc.load(tmp_path / "scene.toml")
        assert np.array_equal(reopened.sky.source, scene.sky.source) and reopened.sky.heading == 30
        assert (reopened.exposure, reopened.tone_mapping) == ("auto", True)


def test_a_radiance_file_keeps_its_colours_above_white(tmp_path):
    # Flat RGBE: the value is the mantissa / 256, times 2 to the power of the exponent less 128.
    texels = bytes([128, 64, 32, 135]) * 8
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + texels)
    red, green, blue = irradiance((0, 0, 1), uc.SkyLight(tmp_path / "sky.hdr"))
    assert (red / green, green / blue) == pytest.approx((2, 2), rel=0.02)


def test_mistakes(tmp_path):
    with pytest.raises(uc.InputError, match="dome, clear, studio or an image"):
        uc.SkyLight("cloudy")
    with pytest.raises(uc.InputError, match="one sky"):
        uc.Scene([uc.SkyLight(), uc.SkyLight()])
    uc.save_image(np.ones((8, 8)), tmp_path / "square.png")
    (tmp_path / "cut.hdr").write_bytes(b"#?RADIANCE\n")
    for name, cause in (
        ("square.png", "twice as wide"),
        ("cut.hdr", "damaged"),
        ("absent.exr", "no such file"),
    ):
        with pytest.raises(uc.InputError, match=f"{name}.*{cause}") as raised:
            irradiance((0, 0, 1), uc.SkyLight(tmp_path / name))
        assert str(raised.value).count(name) == 1
