"""A plotly figure as a widget. This is the kernel's half, and plot.js is the browser's.

The kernel sends each figure as one string of JSON. The browser sends three kinds of message: a request for plotly.js, a
click on a cell of a heat map, and the reader's *view*, which is the zoom and the overlays that are hidden. The
browser applies the view to each figure, and the kernel needs it only to save what is on the screen. We do not use
plotly's FigureWidget, because it redraws once for each changed trace and keeps 5 MB of script in each copy.
"""

import base64
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from polyprobe.drawing.saving import CONFIG
from polyprobe.drawing.theme import Spec

ClickHandler = Callable[[int, int, int], None]  # it gets the trace, row and column of a cell, each counted from 0


class Plot(anywidget.AnyWidget):
    """A plot with the CSS class `polyprobe-<name>`. `on_click` is called when the reader clicks a heat map's cell."""

    _esm = Path(__file__).with_name("plot.js").read_text("utf-8")
    busy = traitlets.Bool(False).tag(sync=True)  # whether a new figure is being made
    figure = traitlets.Unicode('{"data": [], "layout": {}}').tag(sync=True)

    def __init__(self, name: str, on_click: ClickHandler | None = None, has_toolbar: bool = True) -> None:
        super().__init__()
        self._on_click = on_click
        self._config = CONFIG if has_toolbar else CONFIG | {"displayModeBar": False}
        self._spec: Spec = {"data": [], "layout": {}}
        self._revision = ""  # names the `zoom_key`, and so the figures that one view applies to
        self._ranges: dict[str, list[float]] = {}  # of the axes that the reader has zoomed, by their names
        self._hidden: list[str] = []  # the legend groups that the reader has hidden
        self.add_class("polyprobe-plot")
        self.add_class(f"polyprobe-{name}")
        self.on_msg(self._receive)

    def draw(self, spec: Spec, zoom_key: Hashable = None) -> None:
        """Send a figure to the browser.

        The reader's zoom, and the overlays that the reader has hidden, last as long as `zoom_key` stays the same.
        """
        if spec is self._spec:
            return
        self._spec = spec
        revision = str(hash(zoom_key))
        if revision != self._revision:
            self._revision = revision
            self._ranges = {}
            self._hidden = []

        traces = [_pack_arrays(trace) for trace in spec["data"]]
        figure = {"data": traces, "layout": spec["layout"], "config": self._config, "revision": revision}
        self.figure = to_json_plotly(figure)

    def shown_spec(self) -> Spec:
        """The figure as it is on the screen: with the reader's zoom, and without the overlays that are hidden."""
        spec = _with_hidden(self._spec, self._hidden)
        layout = dict(spec["layout"])
        for axis, axis_range in self._ranges.items():
            layout[axis] = layout.get(axis, {}) | {"range": axis_range, "autorange": False}
        return spec | {"layout": layout}

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        if message.get("library"):
            self.send({}, buffers=[get_plotlyjs().encode()])
        elif message.get("revision", self._revision) != self._revision:
            return  # The message is about a figure that has been replaced since.
        elif "ranges" in message:
            self._ranges = message["ranges"]
            self._hidden = message["hidden"]
        elif self._on_click is not None:
            row, column = message["cell"]
            self._on_click(message["trace"], row, column)


def _with_hidden(spec: Spec, groups: list[str]) -> Spec:
    """The figure in which the traces and shapes of these legend groups are only in the legend."""

    def hide(parts: list[Spec]) -> list[Spec]:
        return [part | {"visible": "legendonly"} if part.get("legendgroup") in groups else part for part in parts]

    layout = spec["layout"] | {"shapes": hide(spec["layout"].get("shapes", []))}
    return {"data": hide(spec["data"]), "layout": layout}


def _pack_arrays(trace: Spec) -> Spec:
    """Replace each array by plotly's binary form of it: little-endian 32-bit floats in base64."""
    packed = dict(trace)
    for key, value in trace.items():
        if isinstance(value, np.ndarray):
            packed[key] = {
                "dtype": "f4",
                "bdata": base64.b64encode(value.astype("<f4").tobytes()).decode(),
                "shape": ",".join(map(str, value.shape)),
            }
    return packed
