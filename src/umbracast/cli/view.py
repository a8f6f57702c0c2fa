"""`umbracast view`"""

from typing import Annotated

import typer

import umbracast as uc
from umbracast.cli.opening import Opening, opens_files
from umbracast.cli.options import Result, option, size_of
from umbracast.errors import InputError


@opens_files
def view(
    opening: Opening,
    web: Annotated[
        bool, typer.Option("--web", help="Use a browser tab. So it is where there is no display.")
    ] = False,
    port: Annotated[
        int | None, option("N", "The tab's port on this machine. By default 8765, or any free one.")
    ] = None,
    size: Annotated[str, option("WxH", "The window's size. By default 1280x720.")] = "1280x720",
    result: Result = None,
) -> None:
    """Explore a model or scene in a window or a browser. With no file, the demo."""
    scene = opening.load() if opening.files else None
    if result:
        from umbracast.cli.setup import add_result

        if scene is None:
            raise InputError("--result needs the FILE that it was made from")
        add_result(scene, result)
    host = "web" if web else None
    uc.show(scene, host=host, port=port, size=size_of(size), name=opening.name if opening.files else "demo")
