"""A grid of colours as a PNG map, with a legend, a scale bar and a north arrow."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from numpy.typing import NDArray

from umbracast.io.files import PathLike, writing
from umbracast.scene import space
from umbracast.scene.geo import earth, lattice
from umbracast.scene.values import Floats

_LEFT_OUT = (0.36, 0.38, 0.42)
MOST_PIXELS = 2400
_EYE: dict[str, Any] = {
    "marker": "o",
    "markerfacecolor": "white",
    "markeredgecolor": "black",
    "linestyle": "",
}


class Legend(NamedTuple):
    title: str
    caption: str
    entries: dict[str, Any]
    #: Its length in metres.
    scale_bar: float


class Sheet(NamedTuple):
    colors: Floats
    #: These cells are grey where `heights` has a surface, and white where it has none.
    left_out: NDArray[np.bool_]
    heights: Floats
    transform: Floats
    #: Columns of the metres east and north to the next cell in a row, and to the next row.
    steps: Floats
    crs: str | None


def save_map(path: PathLike, sheet: Sheet, legend: Legend, eyes: Floats) -> None:
    colors, left_out, heights, transform, steps, crs = sheet
    picture = np.where(left_out[..., None], _LEFT_OUT, colors * _relief(heights, steps)[..., None])
    picture[np.isnan(heights)] = 1
    rows, columns = heights.shape
    box = space.box_of(lattice.corners(transform, heights.shape, 0.5))
    metres = steps @ np.linalg.inv(transform[:, :2])
    stretch = np.linalg.norm(metres, axis=0)
    width, height = (box[1] - box[0]) * stretch

    figure = Figure((10, min(max(8 * height / width, 3), 11) + 1), dpi=160, layout="constrained")
    axes = figure.subplots()
    placing = Affine2D(np.vstack([transform, (0, 0, 1)])) + axes.transData
    axes.imshow(picture, extent=(0, columns, rows, 0), transform=placing)
    axes.set(xlim=box[:, 0], ylim=box[:, 1], aspect=stretch[1] / stretch[0])
    axes.plot(
        eyes[:, 0], eyes[:, 1], markersize=8 if len(eyes) < 30 else 4, scalex=False, scaley=False, **_EYE
    )
    axes.ticklabel_format(useOffset=False, style="plain")
    x, y = (
        ("Longitude", "Latitude")
        if earth.in_degrees(crs)
        else ("x", "y")
        if crs
        else ("x, east (m)", "y, north (m)")
    )
    axes.set(xlabel=f"{x} ({earth.name_of(crs)})".replace("$", "") if crs else x, ylabel=y)
    axes.set_title(legend.caption, loc="left", fontsize=10, color="0.35")
    axes.text(
        0, 1, legend.title + "\n\n", transform=axes.transAxes, fontsize=14, weight="bold", linespacing=0.9
    )

    entries = legend.entries | (
        {"Inside a building": _LEFT_OUT} if (left_out & np.isfinite(heights)).any() else {}
    )
    handles: list[Any] = [
        Patch(facecolor=color, edgecolor="0.3", linewidth=0.5, label=label)
        for label, color in entries.items()
    ]
    handles += [Line2D([], [], label="Observer", **_EYE)] * bool(len(eyes))
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, borderaxespad=0)
    length = legend.scale_bar
    label = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    axes.add_artist(
        AnchoredSizeBar(
            axes.transData,
            length / stretch[0],
            label,
            "lower left",
            0.5,
            0.8,
            4,
            size_vertical=length / 30 / stretch[1],
        )
    )
    arrow: dict[str, Any] = {
        "arrowprops": {"arrowstyle": "-|>", "color": "black", "linewidth": 1.5},
        "ha": "center",
        "weight": "bold",
    }
    axes.annotate(
        "N",
        (1.08, 0.1),
        tuple(-40 * space.unit(np.linalg.inv(metres)[:, 1] * stretch)),
        "axes fraction",
        "offset points",
        **arrow,
    )
    with writing(path) as scratch:
        figure.savefig(
            scratch, format="png", bbox_inches="tight", pad_inches=0.2, pil_kwargs={"compress_level": 3}
        )


def _relief(heights: Floats, steps: Floats) -> Floats:
    """Shading by a light from the north-west: 1 on level ground, and never more."""
    if min(heights.shape) < 2:
        return np.ones(heights.shape)
    slopes = np.nan_to_num(np.dstack([np.gradient(heights, axis=axis) for axis in (1, 0)])) @ np.linalg.inv(
        steps
    )
    lit = space.unit(np.dstack([-slopes, np.ones(heights.shape)])) @ space.bearing(315, 45)
    return np.asarray(np.clip(1 + 0.6 * (lit - math.sqrt(0.5)), 0.55, 1))
