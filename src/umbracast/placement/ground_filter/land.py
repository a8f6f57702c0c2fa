"""Tells land from a large roof, where a region cannot be reached from other ground by low steps.

A slab and a flat-roofed building are the same shape. What tells them apart is how thick they are for
their width, whether buildings stand on them, and whether other buildings stand beside them instead.
"""

from typing import NamedTuple

from umbracast.placement.dimensions import DOOR_HEIGHT, STOREY_HEIGHT

#: Metres. No roof is this wide.
_WIDER_THAN_ANY_ROOF = 400.0
#: Metres. A building that is twenty times as wide as it is high is at least this high.
_LOWEST_HALL = 3.5
#: Metres. A region that is this wide is taken for a site on less evidence than a narrower one.
_SITE_WIDTH = 60.0
#: Metres. The narrowest plot of land with a house on it.
_PLOT_WIDTH = 14.0
#: The least `bulge` of a gabled roof of ordinary pitch and of a barrel vault, and the most of a plane.
_PITCHED_ROOF_BULGE = 0.05
_VAULT_BULGE = 0.02
_PLANE_BULGE = 0.005
#: A sloping region with this many triangles has been modelled as a terrain. Most pitched roofs have fewer.
_TERRAIN_TRIANGLES = 200


class Region(NamedTuple):
    """The evidence about one region. Lengths are in metres."""

    width: float
    #: How far its rim typically lies above the lowest geometry there.
    thickness: float
    #: The z of its highest point.
    top: float
    is_level: bool
    #: How far its mean height lies above that of its rim, as a fraction of its width.
    bulge: float
    triangle_count: int
    #: The fraction of it that is seen from above.
    exposure: float
    #: The fractions of its rim that have nothing below them, and that have known ground below them.
    over_void: float
    over_ground: float
    #: The area of the surface around its foot, as a multiple of its own; 0 if there is none.
    base_ratio: float
    #: Whether most of its rim has no wall under it.
    floats: bool
    #: Whether it is the raised top of a hollow shell, as a building in photogrammetry is.
    is_scanned_roof: bool
    #: How many structures stand on it, the height of the tallest, and how many stand beside it.
    carried: int
    tallest: float
    beside: int

    @property
    def carries_building(self) -> bool:
        """Whether something on it is too tall to be plant on a roof."""
        return self.tallest > STOREY_HEIGHT

    def is_flatter_than(self, ratio: float) -> bool:
        """Whether it is at least so many times as wide as it is thick."""
        return self.width >= ratio * self.thickness


def is_land(region: Region) -> bool | None:
    """Returns None where the region could as well be a building."""
    if region.exposure < 0.1 or region.bulge > 0.25:  # a floor, or a tent
        return False
    if region.width >= _WIDER_THAN_ANY_ROOF and region.is_flatter_than(4):
        return True
    if region.is_scanned_roof:
        return False
    if region.thickness < DOOR_HEIGHT and region.is_flatter_than(4):
        # A small empty sheet among buildings may be a canopy. If it is paving, it is reached by a step later.
        return bool(region.carried or not region.beside or region.width >= _SITE_WIDTH / 2)
    if region.floats and _is_floating_land(region):
        return True
    if region.beside > region.carried / 4:
        return _is_land_among_buildings(region)
    return _is_lone_block_land(region) if region.is_level else _is_lone_slope_land(region)


def _is_floating_land(region: Region) -> bool:
    """A sheet may hang over a backdrop, and the sea over the foot of an island. A canopy hangs too."""
    is_wide = region.width >= (_SITE_WIDTH if region.is_level else _SITE_WIDTH / 2)
    return is_wide and (region.carried > 0 or region.over_void > 0.9)


def _is_land_among_buildings(region: Region) -> bool:
    """It is one more building, unless it is a deck or plateau with buildings on it."""
    if region.is_flatter_than(20):
        return region.carried >= 3 or (region.carries_building and region.thickness < _LOWEST_HALL)
    # The upper level of a site adjoins the lower at a retaining wall, and does not stand on it.
    is_upper_level = region.over_void >= 0.4 and region.over_ground >= 0.1
    return is_upper_level and region.carries_building and region.is_flatter_than(8)


def _is_lone_slope_land(region: Region) -> bool | None:
    """The rest of the scene stands on this sloping region, or there is no more."""
    is_terrain_mesh = region.triangle_count >= _TERRAIN_TRIANGLES
    if region.carried and is_terrain_mesh:
        is_site = region.width >= (_SITE_WIDTH / 3 if region.carries_building else _SITE_WIDTH / 2)
    elif region.carried:
        is_site = (region.carries_building and region.width >= _SITE_WIDTH) or region.is_flatter_than(8)
    else:
        is_hall = not region.floats and region.base_ratio > 4  # It has walls, and a site around it.
        is_site = is_terrain_mesh and region.width >= _SITE_WIDTH and not is_hall
    return is_site or _is_sloping_plot(region, is_terrain_mesh)


def _is_sloping_plot(region: Region, is_terrain_mesh: bool) -> bool | None:
    """A single plot, cut out of a hillside, has the size and the shape of a building with a shed roof."""
    if region.width < _PLOT_WIDTH or region.bulge > _PITCHED_ROOF_BULGE or not region.is_flatter_than(1.2):
        return False
    if region.over_void < 0.9:  # It stands on a backdrop, or else on its site.
        return None if region.carries_building else False
    if region.carries_building or (is_terrain_mesh and region.bulge < _VAULT_BULGE):
        return True
    return None if region.carried or abs(region.bulge) < _PLANE_BULGE else False


def _is_lone_block_land(region: Region) -> bool | None:
    """The rest of the scene stands on this level region, or there is no more."""
    if abs(region.top) < min(0.5, region.thickness / 4) and region.is_flatter_than(2):
        return True  # Modellers put the ground at z = 0, and what is under it below that.
    if region.carried >= 6 and region.carries_building:
        return region.is_flatter_than(2)
    if region.thickness < _LOWEST_HALL and region.is_flatter_than(20):
        return not region.floats
    if not region.carried:
        return False
    if not region.is_flatter_than(8):
        could_be_plot = region.over_void >= 0.9 and region.carries_building and region.is_flatter_than(4)
        return None if could_be_plot else False

    # What is left is a wide block with something on it. A building's base is usually at z = 0.
    is_based_at_zero = abs(region.top - region.thickness) < 0.5
    if region.tallest >= min(region.thickness, 2 * STOREY_HEIGHT) and (
        region.thickness <= STOREY_HEIGHT
        or region.is_flatter_than(15)
        or region.carried >= 3
        or not is_based_at_zero
    ):
        return True
    return False if is_based_at_zero and not region.carries_building else None
