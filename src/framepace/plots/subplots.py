"""What every figure shares: its panels, title, legend and note."""

import io
from collections.abc import Sequence
from typing import TypeAlias, Unpack

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from framepace.plots.colours import FAINT, INK, RULE, LineStyle
from framepace.plots.labels import tick_text
from framepace.plots.layout import EDGE_IN, WIDTH_IN, arrange
from framepace.plots.saving import DPI
from framepace.plots.text import LABEL_PT, SMALL_PT, TITLE_PT, height_in, width_in, wrapped
from framepace.sweeps.base.errors import InputError

Panels: TypeAlias = Axes | Sequence[Axes] | None

_ROOM_IN = WIDTH_IN - 2 * EDGE_IN
_LEGEND_KEY_IN, _LEGEND_ROW_IN = 0.42, 1.62 * SMALL_PT / 72


class NotebookFigure(Figure):
    """Shows itself in a notebook, though pyplot has never heard of it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=110)
        return picture.getvalue()


def axes_given(ax: Panels) -> int | None:
    """How many axes the caller gave, if any."""
    return None if ax is None else np.array(ax, object).size


class Subplots:
    """A new figure with a grid of panels, or the caller's axes in their place."""

    def __init__(
        self,
        ax: Panels,
        rows: int = 1,
        widths: Sequence[float] = (1,),
        *,
        row_in: float = 2.8,
        shared: bool = False,
    ) -> None:
        """With `shared`, all panels have one x axis, and each row has one y axis."""
        self.owned, self._widths, self._row_in = ax is None, widths, row_in
        self._entries: dict[str, Artist] = {}
        self._wide: dict[str, Artist] = {}
        if ax is None:
            self.figure: Figure = NotebookFigure((WIDTH_IN, row_in), DPI, facecolor="white")
            self.figure.set_layout_engine("none")
            FigureCanvasAgg(self.figure)
            self.panels: list[Axes] = list(
                self.figure.subplots(
                    rows, len(widths), squeeze=False, sharex=shared, sharey=shared and "row"
                ).flat
            )
        else:
            self.panels = list(np.array(ax, object).flat)
            if len(self.panels) != (count := rows * len(widths)):
                raise InputError(
                    f"ax: this figure has {count} panel{'s' * (count > 1)}; give that many axes, or none"
                )
            root = self.panels[0].get_figure()
            assert root is not None
            self.figure = root.figure
        for panel in self.panels:
            panel.spines[["top", "right"]].set_visible(False)
            panel.tick_params(
                labelsize=SMALL_PT, length=2.5, color=FAINT, grid_color=RULE, grid_linewidth=0.5
            )
            panel.grid(True)
            # Matplotlib's own choice of ticks would change once the panel is placed.
            for axis, room_in, each_in in zip(
                (panel.xaxis, panel.yaxis), self.room_in(panel), (0.55, 0.3), strict=True
            ):
                axis.set_major_locator(
                    MaxNLocator(min(max(int(room_in / each_in), 3), 9), steps=[1, 2, 2.5, 5])
                )
                axis.set_major_formatter(tick_text)
            panel.set_axisbelow(True)

    def room_in(self, panel: Axes) -> tuple[float, float]:
        """The width and height that a panel has at least."""
        if not self.owned:
            return panel.bbox.width / self.figure.dpi, panel.bbox.height / self.figure.dpi
        share = self._widths[self.panels.index(panel) % len(self._widths)] / sum(self._widths)
        return share * (WIDTH_IN - 0.6 - 0.4 * len(self._widths)), self._row_in

    def label(self, panel: Axes, x: str = "", y: str = "", title: str = "") -> None:
        across_in, up_in = self.room_in(panel)
        panel.set_xlabel(wrapped(x, across_in, LABEL_PT), fontsize=LABEL_PT, color=INK)
        panel.set_ylabel(wrapped(y, up_in, LABEL_PT), fontsize=LABEL_PT, color=INK)
        panel.set_title(wrapped(title, across_in, LABEL_PT), fontsize=LABEL_PT, color=INK, y=1, pad=4)

    def say_empty(self, panel: Axes, reason: str) -> None:
        text = wrapped(reason, 0.9 * self.room_in(panel)[0], LABEL_PT)
        panel.text(0.5, 0.5, text, transform=panel.transAxes, ha="center", va="center", fontsize=LABEL_PT)

    def colour_bar(self, panel: Axes, colours: ScalarMappable, label: str) -> Colorbar:
        if self.owned:
            above = panel.inset_axes((0, 1 + 0.06 / self._row_in, 1, 0.09 / self._row_in))
            bar = self.figure.colorbar(colours, cax=above, location="top")
        else:
            bar = self.figure.colorbar(colours, ax=panel)
        bar.set_label(label, fontsize=LABEL_PT, color=INK)
        bar.ax.tick_params(labelsize=SMALL_PT, length=2.5, pad=1.5)
        bar.ax.spines[:].set_linewidth(0.4)
        return bar

    def add_to_legend(
        self, label: str, handle: Artist | None = None, *, wide: bool = False, **line: Unpack[LineStyle]
    ) -> None:
        """Adds an artist to the legend, or a line with these properties. A wide entry gets its own row."""
        entries = self._wide if wide and self.owned else self._entries
        if label not in entries:
            entries[label] = handle or Line2D([], [], **line)

    def finish(self, title: str, *sentences: str) -> Figure:
        """The sentences say what was selected and how to read it."""
        note = " ".join(filter(None, sentences))
        if self.owned:
            self._frame(title, note)
            return self.figure
        first = self.panels[0]
        heading = [wrapped(text, self.room_in(first)[0], SMALL_PT) for text in (title, note)]
        first.set_title("\n".join(filter(None, [*heading, first.get_title()])), fontsize=SMALL_PT)
        if self._entries:
            legend = first.legend(*_unlabelled(self._entries), fontsize=SMALL_PT)
            _label(legend, self._entries, 0.9 * self.room_in(first)[0])
        return self.figure

    def _frame(self, title: str, note: str) -> None:
        """Makes the figure taller by what its words need, so that they never squeeze or cover a panel."""
        figure = self.figure
        heading, note = wrapped(title, _ROOM_IN, TITLE_PT), wrapped(note, _ROOM_IN, SMALL_PT)
        above_in, legends = EDGE_IN + height_in(heading, TITLE_PT) + 0.04, []
        for entries, columns in ((self._entries, _legend_columns(self._entries)), (self._wide, 1)):
            if entries:
                legends.append((entries, columns, above_in))
                lines = sum(len(_legend_text(label, _ROOM_IN).splitlines()) for label in entries)
                above_in += -(-lines // columns) * _LEGEND_ROW_IN
        note_in = EDGE_IN + height_in(note, SMALL_PT) + 0.06 * bool(note)
        total_in = arrange(self.panels, self._widths, self._row_in, above_in + 0.03, note_in)
        figure.set_figheight(total_in)
        figure.set_label(title)
        left, edge = EDGE_IN / WIDTH_IN, EDGE_IN / total_in
        figure.text(left, 1 - edge, heading, va="top", fontsize=TITLE_PT, color=INK)
        figure.text(left, edge, note, va="bottom", fontsize=SMALL_PT, color=FAINT)
        for entries, columns, top_in in legends:
            legend = figure.legend(
                *_unlabelled(entries),
                fontsize=SMALL_PT,
                loc="upper left",
                bbox_to_anchor=(left, 1 - top_in / total_in),
                ncols=columns,
                frameon=False,
                borderpad=0,
                borderaxespad=0,
                columnspacing=1.4,
                handletextpad=0.6,
            )
            _label(legend, entries, _ROOM_IN)


def _legend_text(label: str, room_in: float) -> str:
    return wrapped(label, max(room_in - _LEGEND_KEY_IN, 1), SMALL_PT)


def _unlabelled(entries: dict[str, Artist]) -> tuple[list[Artist], list[str]]:
    """Labels are set afterwards: Matplotlib drops those that start with an underscore."""
    return list(entries.values()), ["-"] * len(entries)


def _label(legend: Legend, entries: dict[str, Artist], room_in: float) -> None:
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set_text(_legend_text(label, room_in))


def _legend_columns(entries: dict[str, Artist]) -> int:
    """The fewest columns that give the fewest rows."""
    widths = np.array([width_in(label, SMALL_PT) + _LEGEND_KEY_IN for label in entries])
    fitting = [
        columns
        for columns in range(1, len(widths) + 1)
        if sum(column.max() for column in np.array_split(widths, columns)) <= _ROOM_IN
    ]
    return min(fitting, key=lambda columns: -(-len(widths) // columns), default=1)
