"""Where a viewpoint is in one frame."""

from typing import TypeVar, cast

from umbracast.scene.geo.local import Local
from umbracast.scene.observer import Observer
from umbracast.scene.paint import Viewpoint
from umbracast.scene.scene import Scene
from umbracast.scene.values import Floats

Kind = TypeVar("Kind", bound=Viewpoint)


def posed(viewpoint: Kind, scene: Scene, time: float, bounds: Floats, local: Local | None = None) -> Kind:
    """Moved along its orbit, or stood on the ground. With `local`, it and `bounds` are in those metres."""
    if isinstance(viewpoint, Observer) and (viewpoint.stands or viewpoint.crs):
        from umbracast.visibility.standing import stood  # Numba is loaded only for this

        viewpoint = cast(Kind, stood(scene, [viewpoint])[0])
    if local:
        viewpoint = local.viewpoint(viewpoint)
    return viewpoint if isinstance(viewpoint, Observer) else cast(Kind, viewpoint.at(time, bounds.mean(0)))
