"""The viewer's debug views of shadow mapping, which are built from the parts of an ordinary frame."""

import copy
from dataclasses import dataclass

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.io.video.projector_feeds import ProjectorFrames
from umbracast.rendering.frame import FrameRecorder
from umbracast.rendering.gbuffer.camera_view import CameraView
from umbracast.rendering.gbuffer.gbuffer import GBuffer
from umbracast.rendering.gpu.device import COLOR_FORMAT, GpuTexture, Size
from umbracast.rendering.gpu.encoder import Encoder
from umbracast.rendering.gpu.program import program
from umbracast.rendering.lighting.deferred_shading import Lighting
from umbracast.rendering.lighting.frame_lighting import Quality
from umbracast.rendering.lighting.light_slots import ShadowedLight
from umbracast.rendering.lighting.light_visibility import draw_visibility
from umbracast.rendering.post.resolve import resolve
from umbracast.rendering.shadows.light_shadows import NO_ARTIFACTS, ShadowArtifacts
from umbracast.rendering.shadows.maps.shadow_map import ShadowMap
from umbracast.rendering.shadows.shadow_filter import ShadowFilter
from umbracast.scene.lights import Light
from umbracast.scene.optics.camera import Camera
from umbracast.scene.outlines import box_edges
from umbracast.scene.projectors import Projector

#: The sRGB stops of the colour ramp for distances and widths, from zero to `DebugView.scale`.
RAMP_COLORS = np.array([(0.05, 0.03, 0.25), (0.62, 0.16, 0.42), (0.96, 0.47, 0.13), (0.99, 0.96, 0.62)])
#: The sRGB colour of each cascade, nearest first.
CASCADE_COLORS = np.array([(0.95, 0.35, 0.3), (0.3, 0.8, 0.4), (0.3, 0.55, 1.0), (0.95, 0.8, 0.2)])
#: A light of no size is given this one, so that the blocker search still has something to measure.
_MIN_LIGHT_SIZE = 1e-6


@dataclass(frozen=True)
class DebugView:
    """What the viewer shows: the ordinary picture, or one step of a light's shadow."""

    #: "picture", "map", "cascades", "visibility", "blockers" or "penumbra".
    mode: str = "picture"
    #: The index of the scene's light that the view is about.
    light_index: int = 0
    #: The metres at the bright end of the ramp.
    ramp_metres: float = 1.0
    #: A shadow filter to use in place of each shadow-casting light's own.
    shadow_filter: str | None = None
    artifacts: ShadowArtifacts = NO_ARTIFACTS


def draw_debug_view(
    frame: FrameRecorder,
    debug: DebugView,
    camera: Camera,
    projector_frames: dict[Projector, ProjectorFrames],
    antialias: bool,
    quality: Quality,
) -> tuple[GpuTexture, list[Floats]]:
    """Returns the picture and, in the view of cascades, the edges of each cascade's frustum."""
    lights, _ = frame.pose_lighting(camera)
    if debug.shadow_filter:
        lights = [_with_filter(light, debug.shadow_filter) if light.shadow else light for light in lights]
    if debug.mode == "picture" or not lights:
        settings = camera, projector_frames, antialias, quality
        return frame.draw_picture(*settings, lights=lights, artifacts=debug.artifacts), []

    camera = frame.pose_camera(camera)
    view = frame.camera_view(camera, frame.markers_and_ground(camera, lights), antialias)
    light, bounds = lights[debug.light_index], frame.gpu_scene.bounds
    if debug.mode == "visibility":
        shadowed = ShadowedLight(light, frame.lighting.shadow_of(light, view, quality, debug.artifacts))
        images = [
            draw_visibility(frame.encoder, frame.lighting.shadow_masks, layers[0], shadowed)
            for layers in view.layers
        ]
        return resolve(frame.encoder, view, images, is_opaque=True), []

    shadow = frame.lighting.shadows.filter_for(_with_filter(light, "pcss"), view, debug.artifacts)
    if debug.mode == "map":
        shadow_map = shadow.shadow_map if shadow else frame.lighting.shadows.map_for(light, view)
        return _draw_shadow_map(frame.encoder, shadow_map, bounds, view.size), []

    edges = _frustum_edges(shadow.shadow_map, bounds) if shadow and debug.mode == "cascades" else []
    return _draw_tinted_scene(frame, debug, view, lights, shadow), edges


def _with_filter(light: Light, shadow_filter: str) -> Light:
    """The light, or a copy of it, with this shadow filter."""
    if light.shadow != shadow_filter:
        light = copy.copy(light)
        light.shadow = shadow_filter
    return light


def _draw_shadow_map(encoder: Encoder, shadow_map: ShadowMap, bounds: Floats, size: Size) -> GpuTexture:
    """The map in grey, from white at the scene's nearest point to dark at its furthest."""
    frustum = shadow_map.frustums[0]
    nearest = float(np.linalg.norm(np.clip(frustum.position, *bounds) - frustum.position))
    furthest = float(frustum.corner_distances(bounds).max()) or 1
    shader = program("debug/shadow_map_image.wgsl", PERSPECTIVE=frustum.is_perspective)
    inputs = {"depth": shadow_map.atlas, "size": size, "distances": (frustum.near, nearest, furthest)}
    return encoder.fullscreen_pass(shader, inputs, encoder.pool.acquire(size, COLOR_FORMAT))


def _draw_tinted_scene(
    frame: FrameRecorder, debug: DebugView, view: CameraView, lights: list[Light], shadow: ShadowFilter | None
) -> GpuTexture:
    """The opaque surfaces, tinted by one step of `shadow`. Only the view of cascades shows that shadow."""
    scene, encoder = frame.scene, frame.encoder
    casting = lights[debug.light_index] if debug.mode == "cascades" else None
    shadowed = [ShadowedLight(light, shadow if light is casting else None) for light in lights]
    lighting = Lighting(shadowed, None, scene.ambient, scene.background)
    images = []
    for gbuffer, *_ in view.layers:
        image = encoder.clone(frame.lighting.shading.shade_opaque(gbuffer, lighting))
        if shadow:
            _tint(encoder, debug, gbuffer, shadow, image)
        images.append(image)
    return resolve(encoder, view, images, is_opaque=scene.background is not None)


def _tint(
    encoder: Encoder, debug: DebugView, gbuffer: GBuffer, shadow: ShadowFilter, image: GpuTexture
) -> None:
    """Blends the cascades, the blocker distance or the penumbra width over a shaded image."""
    shadow = shadow._replace(size=max(shadow.size, _MIN_LIGHT_SIZE))
    shader = program("debug/shadow_steps.wgsl", VIEW=debug.mode, **gbuffer.defines, **shadow.defines)
    palette = np.pad(CASCADE_COLORS if debug.mode == "cascades" else RAMP_COLORS, ((0, 0), (0, 1)))
    inputs = gbuffer.inputs | shadow.inputs(gbuffer) | {"ramp_metres": debug.ramp_metres, "palette": palette}
    encoder.fullscreen_pass(shader, inputs, image, blend=True)


def _frustum_edges(shadow_map: ShadowMap, bounds: Floats) -> list[Floats]:
    """For each cascade or cube face, the twelve edges (12, 2, 3) of its frustum."""
    all_edges: list[Floats] = []
    for frustum in shadow_map.frustums:
        length = frustum.far or frustum.corner_distances(bounds).mean()
        edges = box_edges(np.c_[frustum.window, (0, length)])
        if frustum.is_perspective:
            edges[..., :2] *= edges[..., 2:]
        all_edges.append(frustum.position + edges @ frustum.axes)
    return all_edges
