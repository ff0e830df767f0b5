"""The box around an explorer or a form. It says so when its kernel is gone, and hides the controls."""

from collections.abc import Iterable
from pathlib import Path

import anywidget
import ipywidgets as widgets

RUN_AGAIN = "To use the controls, run the notebook's first cells in JupyterLab, and then this cell."


class KernelWatch(anywidget.AnyWidget):
    """An empty widget. While its kernel is gone, the `LiveBox` around it has the CSS class `polyprobe-no-kernel`."""

    _esm = Path(__file__).with_name("kernel_watch.js").read_text("utf-8")
    _css = Path(__file__).with_name("explorer.css").read_text("utf-8")


class LiveBox(widgets.VBox):
    """Rows of widgets, with the CSS class `polyprobe-<kind>`. The last row is a box, and gets a `KernelWatch`."""

    def __init__(self, kind: str, rows: Iterable[widgets.Widget]) -> None:
        super().__init__(list(rows))
        self.children[-1].children += (KernelWatch(),)
        self.add_class("polyprobe-live")
        self.add_class(f"polyprobe-{kind}")

    def __repr__(self) -> str:
        """JupyterLab shows this in place of the widget in a notebook that it does not trust, as after a reload."""
        return RUN_AGAIN
