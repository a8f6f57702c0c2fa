import cv2
import numpy as np
import pytest
import reference

import umbracast as uc

K = np.array([[900, 0, 630.5], [0, 880, 371.2], [0, 0, 1]])
COEFFICIENTS = [
    ((-0.2, 0.05, 0.002, -0.001, 0.01), False),
    ((0.1, 0, 0, 0, 0, 0.3, 0.02, 0), False),
    ((0.04, -0.01, 0.002, 0), True),
]


@pytest.mark.parametrize(("distortion", "fisheye"), COEFFICIENTS)
@pytest.mark.parametrize("seed", range(3))
def test_an_opencv_camera_projects_as_opencv_does_and_its_rays_return(seed, distortion, fisheye):
    rng = np.random.default_rng(seed)
    turn, shift = rng.normal(size=3), rng.normal(size=3) * 10
    rotation = cv2.Rodrigues(turn)[0]
    points = (rng.uniform((-3, -2, 5), (3, 2, 9), (50, 3)) - shift) @ rotation
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    expected = project(points[:, None], turn, shift, K, np.array(distortion, float))[0][:, 0]
    camera = uc.Camera.from_opencv(
        K, turn if seed else rotation, shift, (1280, 720), distortion=distortion, fisheye=fisheye
    )
    assert camera.project(points) == pytest.approx(expected, abs=1e-6)
    assert camera.rays(expected)[1] == pytest.approx(reference.unit(points - camera.position), abs=1e-6)
    assert camera.resized((640, 360)).project(points) == pytest.approx((expected - 0.5) / 2, abs=1e-6)


def test_a_point_past_the_fold_is_outside_the_picture():
    camera = uc.Camera((0, 0, 0), (0, 1, 0), hfov=70, distortion=(-0.3, 0, 0, 0, 0))
    slope = np.tan(np.radians(61))
    assert abs(slope * (1 - 0.3 * slope**2)) < 0.1  # the polynomial puts it near the middle
    assert np.isnan(camera.project((slope, 1, 0))).all()


def test_a_fisheye_sees_behind_itself():
    camera = uc.Camera((0, 0, 0), (0, 1, 0), hfov=90, size=(200, 200), fisheye=True)
    assert camera.project((1, -1, 0)) == pytest.approx([99.5 + 100 * np.radians(135), 99.5])


@pytest.mark.parametrize("pitch", [-90, -89.999, -30, 89.999, 90])
def test_heading_pitch_and_roll(pitch):
    camera = uc.Camera.from_angles((1, 2, 3), 90, pitch)
    up = np.radians(pitch)
    assert camera.axes[[0, 2]] == pytest.approx(np.array([[0, -1, 0], [np.cos(up), 0, np.sin(up)]]), abs=1e-6)
    assert uc.Camera.from_angles((1, 2, 3), 90, pitch, 90).axes[0] == pytest.approx(camera.axes[1], abs=1e-6)
