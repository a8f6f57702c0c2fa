"""Chooses one level of detail for each city object, so that nothing is shown twice."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from umbracast.core import validate
from umbracast.errors import InputError, about
from umbracast.io.geo.city.categories import is_fitting
from umbracast.io.geo.city.city import City


def as_lod(value: object) -> float | None:
    """Checks the `lod` option."""
    with about("lod"):
        return validate.optional(validate.number(0))(value)


def choose_levels(city: City, levels: Mapping[int, Collection[float]], lod: float | None) -> dict[int, float]:
    """Returns the level at which to show each object, of the `levels` that it has, by the object's index.

    That is the finest that is not past `lod`, or else its coarsest. An object is left out if its relatives
    show the same thing at a better level.
    """
    available = sorted(set().union(*levels.values()))
    allowed = {level for level in available if lod is None or _is_within(level, lod)}
    if available and not allowed:
        listed = ", ".join(f"{level:g}" for level in available)
        raise InputError(f"no level of detail up to {lod:g}, only {listed}")
    chosen = {index: max(allowed.intersection(own) or [min(own)]) for index, own in levels.items()}
    descendants = defaultdict(list)
    for index in chosen:
        if city.objects[index].parents:
            for ancestor in city.ancestors(index):
                if ancestor in chosen and city.objects[ancestor].type != "CityObjectGroup":
                    descendants[ancestor].append(index)

    wants_footprints = lod is not None and lod < 1
    redundant: set[int] = set()
    for whole, members in descendants.items():
        level = chosen[whole]
        if level in allowed and (level >= 1 or wants_footprints):
            # The whole has a shape at a level that was asked for, so finer members are not needed.
            redundant.update(index for index in members if chosen[index] not in allowed)
            members = [index for index in members if chosen[index] in allowed]
        parts = [index for index in members if not is_fitting(city.objects[index].type)]
        # If a part has a solid at the whole's level too, then the whole's shape is only its main wing.
        is_wing = level >= 1 and any(int(each) == int(level) for index in parts for each in levels[index])
        if not is_wing and any(int(chosen[index]) > int(level) for index in parts):
            redundant.add(whole)
        # A file may hold a dormer once for each level of its building, as objects that it does not relate.
        refined = {city.objects[index].type for index in members if chosen[index] == level}
        redundant.update(
            index
            for index in set(members).difference(parts)
            if chosen[index] < level
            and chosen[index] in levels[whole]
            and city.objects[index].type in refined
        )

    chosen = {index: level for index, level in chosen.items() if index not in redundant}
    flat = sum(level < 1 and city.objects[index].type == "Building" for index, level in chosen.items())
    if flat and not wants_footprints:
        city.notes.append(f"buildings that have only a flat outline (LoD 0): {flat:,}")
    return chosen


def _is_within(level: float, lod: float) -> bool:
    """Whether a level of detail is not past `lod`. A whole `lod` includes its refinements: 2 allows 2.2."""
    return level <= lod or int(level) == lod
