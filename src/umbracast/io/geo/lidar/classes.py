"""What each class of lidar point is to a terrain. The numbers are those of the ASPRS's LAS 1.4."""

from enum import IntEnum

import numpy as np


class Kind(IntEnum):
    """The points of each kind but the last are gridded apart."""

    GROUND = 0
    BRIDGE = 1
    BUILDING = 2
    VEGETATION = 3
    #: An unclassified point at which its pulse ended.
    UNCLASSIFIED = 4
    #: An unclassified point that its pulse went on past, as it does through foliage.
    PENETRATED = 5
    IGNORED = 6


#: Any class that is not here counts as unclassified, since surveys give the others various meanings.
_CLASSES = {
    # Ground, model key points, water, rail, road, and the water surfaces of a bathymetric survey.
    Kind.GROUND: [2, 8, 9, 10, 11, 41, 42],
    Kind.BRIDGE: [17],
    Kind.BUILDING: [6],
    Kind.VEGETATION: [3, 4, 5],
    # Noise, overlap, power lines and their towers, what lies under water, and IGN's artefacts and
    # virtual points.
    Kind.IGNORED: [7, 18, 12, 13, 14, 15, 16, 40, 43, 45, 65, 66],
}
#: The kind of each class, by its number.
KIND_OF_CLASS = np.full(256, Kind.UNCLASSIFIED, np.uint8)
for _kind, _classes in _CLASSES.items():
    KIND_OF_CLASS[_classes] = _kind
#: The same for point formats 0 to 5, in which 11 is reserved, and American surveys used it for "withheld".
KIND_OF_LEGACY_CLASS = KIND_OF_CLASS.copy()
KIND_OF_LEGACY_CLASS[11] = Kind.IGNORED
