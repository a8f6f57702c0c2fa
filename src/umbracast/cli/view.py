"""`umbracast view`"""

from pathlib import Path
from typing import Annotated

import typer

import umbracast as uc
from umbracast.cli.options import Result, Units, Up, option, size_of
from umbracast.errors import InputError


def view(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A model or a scene .toml. By default the demo.")
    ] = None,
    web: Annotated[
        bool, typer.Option("--web", help="Use a browser tab. So it is where there is no display.")
    ] = False,
    port: Annotated[
        int | None, option("N", "The tab's port on this machine. By default 8765, or any free one.")
    ] = None,
    size: Annotated[str, option("WxH", "The window's size. By default 1280x720.")] = "1280x720",
    result: Result = None,
    up: Up = None,
    units: Units = None,
) -> None:
    """Explore a model or scene in a window or a browser."""
    scene = uc.load(file, up=up, units=units) if file else None
    if result:
        from umbracast.cli.setup import add_result

        if scene is None:
            raise InputError("--result needs the FILE that it was made from")
        add_result(scene, result)
    host = "web" if web else None
    uc.show(scene, host=host, port=port, size=size_of(size), name=file.stem if file else "demo")
