"""A grid of colours as a PNG map, with a legend, a scale bar and a north arrow."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from umbracast.io.files import PathLike, writing
from umbracast.scene import space
from umbracast.scene.values import Floats

_LEFT_OUT = (0.36, 0.38, 0.42)
_MOST_PIXELS = 2400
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


def save_map(
    path: PathLike,
    colors: np.ma.MaskedArray[Any, Any],
    heights: Floats,
    corner: tuple[float, float, float],
    legend: Legend,
    eyes: Floats,
) -> None:
    """Masked cells are grey where `heights` has a surface, and white where it has none."""
    west, north, side = corner
    extent = west, west + side * heights.shape[1], north - side * heights.shape[0], north
    step = math.ceil(max(heights.shape) / _MOST_PIXELS)
    colors, heights = colors[::step, ::step], heights[::step, ::step]
    left_out = np.ma.getmaskarray(colors)[..., 0]
    picture = np.where(
        left_out[..., None], _LEFT_OUT, colors.filled(0) * _relief(heights, side * step)[..., None]
    )
    picture[np.isnan(heights)] = 1

    figure = Figure(
        (10, min(max(8 * heights.shape[0] / heights.shape[1], 3), 11) + 1), dpi=160, layout="constrained"
    )
    axes = figure.subplots()
    axes.imshow(picture, extent=extent)
    axes.plot(
        eyes[:, 0], eyes[:, 1], markersize=8 if len(eyes) < 30 else 4, scalex=False, scaley=False, **_EYE
    )
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.set(xlabel="x, east (m)", ylabel="y, north (m)")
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
        AnchoredSizeBar(axes.transData, length, label, "lower left", 0.5, 0.8, 4, size_vertical=length / 30)
    )
    arrow: dict[str, Any] = {
        "arrowprops": {"arrowstyle": "-|>", "color": "black", "linewidth": 1.5},
        "ha": "center",
        "weight": "bold",
    }
    axes.annotate("N", (1.08, 0.1), (0, -40), "axes fraction", "offset points", **arrow)
    with writing(path) as scratch:
        figure.savefig(
            scratch, format="png", bbox_inches="tight", pad_inches=0.2, pil_kwargs={"compress_level": 3}
        )


def _relief(heights: Floats, side: float) -> Floats:
    """Shading by a light from the north-west: 1 on level ground, and never more."""
    if min(heights.shape) < 2:
        return np.ones(heights.shape)
    down, across = np.nan_to_num(np.gradient(heights, side))
    lit = space.unit(np.dstack([-across, down, np.ones_like(down)])) @ space.bearing(315, 45)
    return np.asarray(np.clip(1 + 0.6 * (lit - math.sqrt(0.5)), 0.55, 1))
