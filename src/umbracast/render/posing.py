"""Where a viewpoint is in one frame."""

from typing import TypeVar, cast

from umbracast.scene.observer import Observer
from umbracast.scene.paint import Viewpoint
from umbracast.scene.scene import Scene
from umbracast.scene.values import Floats

Kind = TypeVar("Kind", bound=Viewpoint)


def posed(viewpoint: Kind, scene: Scene, time: float, bounds: Floats) -> Kind:
    """Moved along its orbit, or stood on the ground."""
    if not isinstance(viewpoint, Observer):
        return cast(Kind, viewpoint.at(time, bounds.mean(0)))
    if not viewpoint.stands:
        return viewpoint
    from umbracast.visibility.ground import stood  # Numba is loaded only for this

    return cast(Kind, stood(scene, [viewpoint])[0])
