"""The look that all figures share, and their bytes, which are the same for the same figure.

Every figure has one width, at which its labels are 7 pt or more in one column of a two-column
paper, and which a phone shows whole. Wider matter is several figures.
"""

import io
import logging
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, ParamSpec, Self

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ltr.core.errors import choose
from ltr.core.files import StrPath, atomic_write, format_of

log = logging.getLogger(__name__)

P = ParamSpec("P")

FORMATS: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
    "png": {},
}
"""For each format, the metadata to leave out, as it would differ from run to run."""

COLOURS = {
    # Okabe and Ito's, which stay apart under colour blindness. Shapes differ too, for print.
    "blue": "#0072b2",
    "orange": "#d55e00",
    "green": "#009e73",
    "pink": "#cc79a7",
    "grey": "#7d8791",
    "ink": "#1d2733",
    "soft": "#55616d",
    "edge": "#b8c0c8",
    "grid": "#e6eaee",
    "paper": "#ffffff",
}
"""Each name is also a CSS variable, by which a report's theme can replace the colour."""
BLUE, ORANGE, GREEN, PINK, GREY, INK, _SOFT, _EDGE, _GRID, PAPER = COLOURS.values()
SERIES = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "D"), (PINK, "^"))
WIDTH, FONT_SIZE = 4.4, 9.5
"""In inches and points. Shrunk to ACM's column of 241 pt, the labels are 7.2 pt."""
_ROW_INCHES, _LONGEST_LABEL = 0.225, 24

_STYLE: dict[str, object] = {
    "font.size": FONT_SIZE,
    "text.parse_math": False,  # a name with two dollar signs is no formula
    "text.color": INK,
    "svg.fonttype": "none",  # text stays text, so the reader's fonts supply any script
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "figure.titlesize": 10.5,
    "figure.titleweight": "bold",
    "axes.titlesize": FONT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": _EDGE,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": _GRID,
    "xtick.color": _SOFT,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
}


def _style(name: str = "ltr") -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", _STYLE | {"svg.hashsalt": name}])


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that a notebook shows without pyplot, whatever the user's settings."""

    def render(self, kind: str, name: str = "figure") -> bytes:
        """As `svg`, `pdf` or `png`. Figures with different names share no SVG id."""
        stream, metadata = io.BytesIO(), choose(FORMATS, kind, "figure format")
        with _style(name), warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            self.savefig(stream, format=kind, metadata=metadata)
        if kind != "svg" and any("missing from font" in str(each.message) for each in seen):
            log.warning("The font lacks some letters in %s.%s; SVG has them all.", name, kind)
        return stream.getvalue()

    def save(self, path: StrPath | None) -> Self:
        """Write it in the format of the file's extension, if there is a path."""
        if path is not None:
            content = self.render(format_of(path))
            with atomic_write(path) as stream:
                stream.write(content)
        return self

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Make a function draw in the shared look."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with _style():
            return draw(*args, **kwargs)

    return in_style


def inline_svg(svg: bytes) -> str:
    """An SVG file's element for a report, in its theme's colours and without repeated ids."""
    text = svg.decode()
    text = re.sub(r"<metadata>.*?</metadata>", "", text[text.index("<svg") :], flags=re.DOTALL)

    def themed(style: re.Match[str]) -> str:
        rules = style[0]
        for name, colour in COLOURS.items():
            rules = rules.replace(colour, f"var(--{name})")
        return rules

    return re.sub(r'<g id="[^"]*"', "<g", re.sub(r' style="[^"<]*"(?=[^<]*>)', themed, text))


def canvas(height: float, title: str = "") -> Figure:
    """An empty figure, whose parts will make room for their labels."""
    figure = Figure((WIDTH, height), layout="constrained")
    if title:
        figure.suptitle(label(title, 44), x=0.01, ha="left")
    return figure


def panel(labels: Sequence[str], title: str, spacing: float = 1) -> tuple[Figure, Axes]:
    """A figure in which row i from the top belongs to the i-th label."""
    figure = canvas(0.9 + _ROW_INCHES * spacing * len(labels), title)
    axes = figure.subplots()
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.set_yticks(range(len(labels)), [label(text, _LONGEST_LABEL + 4) for text in labels])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid()
    axes.tick_params(axis="y", grid_alpha=0.6)
    return figure, axes


def dots(
    axes: Axes, rows: ArrayLike, values: ArrayLike, ends: ArrayLike, colour: str, **marks: Any
) -> None:
    """Values with their intervals. `ends` has a low and a high for each."""
    low, high = np.asarray(ends, float).reshape(-1, 2).T
    axes.hlines(rows, low, high, colour, lw=1.6)
    marks.setdefault("marker", "o")
    axes.plot(values, rows, ls="", color=colour, **marks)


def zero(axes: Axes) -> None:
    """The line of no difference."""
    axes.axvline(0, color=INK, lw=0.8)


def legend(figure: Figure) -> Figure:
    """Put a legend under the figure, for the labelled marks of its first panel."""
    marks, names = figure.axes[0].get_legend_handles_labels()
    in_a_line = sum(len(name) + 6 for name in names) < 62
    figure.legend(marks, names, loc="outside lower left", ncols=len(marks) if in_a_line else 2)
    return figure


def label(text: object, longest: int = _LONGEST_LABEL) -> str:
    """A name from the data, made printable and cut to one short line."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    return line if len(line) <= longest else line[: longest - 1] + "…"
