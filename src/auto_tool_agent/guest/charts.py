"""Makes matplotlib leave each chart in `FILES`, since a jail has no screen and its working folder is read-only."""

import functools
import itertools
import os
import sys
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.hooks import Adapters
from auto_tool_agent.tools import FILES


def adapters() -> Adapters:
    return {"matplotlib.figure": _adapt_figure, "matplotlib.pyplot": _adapt_pyplot}


def figure_of(value: Any) -> Any:
    """The figure that the value stands for, if it is one, a part of one, or pyplot itself."""
    if (pyplot := sys.modules.get("matplotlib.pyplot")) and value is pyplot:
        return pyplot.gcf()
    artist = sys.modules.get("matplotlib.artist")
    return value.get_figure(root=True) if artist and isinstance(value, artist.Artist) else None


def saved(figure: Any) -> str:
    """The path of a file that shows the figure as it is now."""
    if figure.stale or not hasattr(figure, "saved_as"):
        figure.savefig(_new_file(), bbox_inches="tight")
    return str(figure.saved_as)


def _new_file() -> Path:
    """Claims the name by making the file, since other agents may share the folder."""
    for number in itertools.count(1):
        path = FILES / ("chart.png" if number == 1 else f"chart-{number}.png")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path


def _adapt_figure(module: Any) -> None:
    save = module.Figure.savefig

    @functools.wraps(save)
    def savefig(figure: Any, fname: Any, **options: Any) -> None:
        if not isinstance(fname, str | os.PathLike):
            save(figure, fname, **options)
            return
        path = FILES / fname
        if not path.suffix and not options.get("format"):
            path = path.with_suffix(".png")
        if path.is_relative_to(FILES):
            path.parent.mkdir(parents=True, exist_ok=True)
        save(figure, path, **options)
        figure.saved_as, figure.stale = path, False

    module.Figure.savefig = savefig
    module.Figure.show = lambda figure, warn=True: saved(figure)


def _adapt_pyplot(pyplot: Any) -> None:
    def show(*_: Any, **__: Any) -> str | list[str] | None:
        """Saves and closes the open figures, and gives their paths."""
        paths = [saved(pyplot.figure(number)) for number in pyplot.get_fignums()]
        pyplot.close("all")
        return paths[0] if len(paths) == 1 else paths or None

    pyplot.show = show
    # pyplot's own draws the figure a second time, for a screen.
    pyplot.savefig = functools.wraps(pyplot.savefig)(lambda *given, **options: pyplot.gcf().savefig(*given, **options))
