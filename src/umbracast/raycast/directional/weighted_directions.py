"""Parallel light from many directions, with a weight for each."""

from typing import NamedTuple

from umbracast.core.arrays import Floats


class WeightedDirections(NamedTuple):
    """M directions, and what each adds to each of B bands at a point that it reaches."""

    #: Unit vectors (M, 3) towards the light.
    directions: Floats
    #: Shape (M, B).
    weights: Floats
    #: Whether each weight is multiplied by the cosine of the angle of incidence, as irradiance is.
    uses_cosine: bool = False
    #: Further weights (M, B), for light from the direction's mirror image under the horizon. That light is
    #: taken to arrive wherever the direction itself is unobstructed. They need `uses_cosine`.
    mirrored_weights: Floats | None = None
