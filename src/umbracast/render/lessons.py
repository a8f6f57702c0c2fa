"""Views that show how a shadow is made. Only the viewer asks for them."""

from dataclasses import dataclass

import numpy as np

from umbracast.render.commands import Commands
from umbracast.render.depth_maps import DepthMap
from umbracast.render.device import COLOR, Size, Surface
from umbracast.render.layers import Layer
from umbracast.render.program import program, shader_constant
from umbracast.render.shadows import Faults, Filter
from umbracast.scene import space
from umbracast.scene.outlines import box_edges
from umbracast.scene.values import Floats

#: Dark to bright, from no distance or width to the most. They are sRGB.
RAMP = np.array([(0.05, 0.03, 0.25), (0.62, 0.16, 0.42), (0.96, 0.47, 0.13), (0.99, 0.96, 0.62)])
CASCADE_COLORS = np.array([(0.95, 0.35, 0.3), (0.3, 0.8, 0.4), (0.3, 0.55, 1.0), (0.95, 0.8, 0.2)])


@dataclass(frozen=True)
class Lesson:
    #: "picture", "map", "cascades", "visibility", "blockers" or "penumbra".
    view: str = "picture"
    #: Which of the scene's lights the view is about.
    light: int = 0
    #: The metres at the bright end of the ramp.
    scale: float = 1.0
    #: A filter to use in place of each casting light's own.
    shadow: str | None = None
    faults: Faults = Faults()


def map_picture(commands: Commands, depth_map: DepthMap, bounds: Floats, size: Size) -> Surface:
    """The map in grey, white where it is nearest."""
    frustum = depth_map.frustums[0]
    nearest = float(np.linalg.norm(np.clip(frustum.position, *bounds) - frustum.position))
    furthest = float(np.linalg.norm(space.corners(bounds) - frustum.position, axis=1).max()) or 1
    inputs = {"depth": depth_map.atlas, "size": size, "distances": (frustum.near, nearest, furthest)}
    return commands.compute(program("lesson_map", PERSPECTIVE=frustum.far is None), inputs, size, COLOR)


def explain(commands: Commands, lesson: Lesson, layer: Layer, shadow: Filter, shaded: Surface) -> None:
    """Draws the cascades, the blockers' distance or the penumbra's width over a shaded layer."""
    view = int(shader_constant("lesson", lesson.view.upper()))
    shader = layer.program(*shadow.files, "lesson", VIEW=view, **shadow.switches)
    colors = np.pad(CASCADE_COLORS if lesson.view == "cascades" else RAMP, ((0, 0), (0, 1)))
    commands.fill(
        shader,
        layer.inputs | shadow.inputs(layer) | {"scale": lesson.scale, "colors": colors},
        shaded,
        blend=True,
    )


def frustum_edges(depth_map: DepthMap, bounds: Floats) -> list[Floats]:
    """For each face or cascade, its twelve edges in the world."""
    found: list[Floats] = []
    for frustum in depth_map.frustums:
        reach = frustum.far or np.linalg.norm(space.corners(bounds) - frustum.position, axis=1).mean()
        edges = box_edges(np.c_[frustum.window, (0, reach)])
        if frustum.far is None:
            edges[..., :2] *= edges[..., 2:]
        found.append(frustum.position + edges @ frustum.axes)
    return found
