"""Renders one scene with each shadow filter, side by side."""

from collections.abc import Iterable

import numpy as np

from umbracast.core.arrays import Pixels
from umbracast.io.images import add_caption
from umbracast.rendering.renderer import Renderer
from umbracast.scene import framing
from umbracast.scene.scene import Scene

_FILTER_LABELS = {"hard": "Hard", "pcf": "PCF", "pcss": "PCSS", "sampled": "Sampled"}
#: The white pixels between two panes.
_GAP = 4


class FilterComparison:
    """Renders panes of `size` pixels with each of the `filters`. It changes the scene's lights."""

    def __init__(self, scene: Scene, size: tuple[int, int], filters: Iterable[str] = _FILTER_LABELS) -> None:
        self._filters = list(filters)
        self._scene = scene
        self._renderer = Renderer()
        self._camera = framing.camera_or_default(scene, None, size)
        self._shadow_casters = [light for light in scene.lights if light.shadow]

    def draw(self, time: float = 0.0) -> Pixels:
        """Returns the captioned panes as one picture, at this time in seconds."""
        panes = []
        for shadow in self._filters:
            for light in self._shadow_casters:
                light.shadow = shadow
            picture = self._renderer.render(
                self._scene, self._camera, time=time, still=not self._scene.duration
            )
            pane = add_caption(picture, _FILTER_LABELS[shadow])
            panes.append(np.pad(pane, ((0, 0), (0, _GAP), (0, 0)), constant_values=255))
        return np.hstack(panes)[:, :-_GAP]
