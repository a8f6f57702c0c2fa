"""`umbracast demo`: draws the built-in scenes into a folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import umbracast as uc
from umbracast.cli.options import option
from umbracast.cli.output_files import OutputFiles
from umbracast.cli.progress import with_progress_bar

#: A GIF counts in hundredths of a second, so it holds this frame rate exactly.
_GIF_FPS = 12.5


def demo(
    output: Annotated[
        Path, option("FOLDER", "The folder to write into. By default umbracast-demo.", "--output", "-o")
    ] = Path("umbracast-demo"),
) -> None:
    """Draw the built-in scenes.

    They show materials under a sky, the kinds of shadow side by side, and projection onto a town.
    """
    from umbracast.cli.render_outputs import save_movie
    from umbracast.demo import town
    from umbracast.demo.comparison import FilterComparison
    from umbracast.demo.scenes import ball, still_life
    from umbracast.io.files import make_folder

    renderer = uc.Renderer()
    make_folder(output)
    files = OutputFiles("demo")

    def write(name: str, save: Callable[[Path], object], description: str) -> Path:
        path = files.choose(output / name)
        files.save(path, save, description)
        return path

    typer.echo(f"Drawing on {renderer.adapter}")
    write(
        "still-life.png",
        partial(uc.save_image, uc.render(still_life())),
        "paint, metal and glass under a sky and a wide light",
    )
    write(
        "filters.png",
        partial(uc.save_image, FilterComparison(still_life(), (480, 440)).draw()),
        "hard, PCF, PCSS and sampled shadows; the last two are sharp where objects touch the table",
    )
    comparison = FilterComparison(ball(), (320, 280), ("hard", "pcf", "pcss"))
    frame_numbers = with_progress_bar(range(round(ball().duration * _GIF_FPS)), "Rendering")
    frames = (comparison.draw(number / _GIF_FPS) for number in frame_numbers)
    write("ball.gif", partial(uc.save_movie, frames, fps=_GIF_FPS), "the first three under a circling lamp")
    traffic = write(
        "traffic.mp4", partial(uc.save_movie, town.traffic_frames(), fps=town.VIDEO_FPS), "a video to project"
    )
    town_scene = town.town(traffic)
    write(
        "town.png",
        partial(uc.save_image, renderer.render(town_scene)),
        "a viewshed, a picture and that video projected on a town",
    )
    write(
        "town.mp4",
        partial(save_movie, renderer, town_scene, 0, None, town.VIDEO_FPS),
        "the same, with the video playing",
    )
    for name, scene in ("still-life.toml", still_life()), ("ball.toml", ball()), ("town.toml", town_scene):
        write(name, partial(uc.save_scene, scene), "the scene, to edit and pass to `umbracast render`")
