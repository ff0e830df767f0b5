"""What all explorers share: redrawing, showing errors, saving, and a static figure for readers with no kernel.

The one rule is that the screen shows what the controls say. So all that decides a picture is the value of a control,
and a click on a plot only sets controls. Any change draws the whole explorer anew, or clears it and says why.
"""

import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import ipywidgets as widgets
import plotly.graph_objects as go
from IPython.display import display

from polyprobe.drawing import saving
from polyprobe.drawing.explorers.controls import menu, row
from polyprobe.drawing.explorers.live_box import RUN_AGAIN, LiveBox
from polyprobe.drawing.explorers.plot import ClickHandler, Plot
from polyprobe.drawing.labels import escape_for_widget
from polyprobe.drawing.layout import notice, with_last_note
from polyprobe.drawing.theme import Spec
from polyprobe.errors import InputError
from polyprobe.formats.files import PathLike

Source = Mapping[str, str] | str  # a line for each model by its name, or one for all
ErrorTypes = tuple[type[BaseException], ...]

_STATIC_NOTE = f"A saved picture. {RUN_AGAIN}"


def source_of(source: Source, models: Iterable[str]) -> str:
    """The line for a figure that shows these models."""
    if not isinstance(source, Mapping):
        return source
    return " ".join(dict.fromkeys(source.get(model, "") for model in models))


class Drawing(NamedTuple):
    """What an explorer shows for the present values of its controls."""

    spec: Spec
    zoom_key: Hashable  # the reader's zoom lasts as long as this stays the same
    message: str  # a line for the reader


class Explorer:
    """An interactive view. Show it as the value of a cell in JupyterLab.

    Below the widget, the cell also gets the figure as a static output, which is hidden while the widget is alive.

    Attributes:
        widget: The ipywidgets box that holds the controls and the plot.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> predictions = pd.DataFrame({"label": ["noun", "noun", "verb"], "predicted": ["noun", "verb", "verb"]})
        >>> explorer = views.confusion_explorer(predictions)
        >>> explorer.figure.layout.title.text
        'Confusion matrix'
    """

    # A subclass makes its controls, implements `_draw`, and ends its `__init__` with a call of `_start`.

    def __init__(self, name: str, on_click: ClickHandler | None = None) -> None:
        """`name` goes into the plot's CSS class and the name of the saved file. `on_click` is as for `Plot`."""
        self._plot = Plot(name, on_click)
        self._is_paused = False
        self._failure = ""  # why there is no figure
        self._message = widgets.HTML()
        self._message.add_class("polyprobe-message")
        self._save_path = widgets.Text(f"{name}.svg", description="Save as", style={"description_width": "auto"})
        self._save_width = menu("for", [("the screen", None), ("a column", "column"), ("a page", "page")])
        self._save_button = widgets.Button(description="Save")
        self._save_button.on_click(lambda _: self._save_to_typed_path())
        self._save_status = widgets.HTML()

    @property
    def figure(self) -> go.Figure:
        """The plotly figure that the explorer shows now, with the reader's zoom and hidden overlays."""
        return go.Figure(self._plot.shown_spec())

    def save(self, path: PathLike, *, width: saving.PrintWidth | None = None) -> Path:
        """Write the figure that the explorer shows now to a file, as `views.save` does.

        Args:
            path: The file to write. It ends in .html, .svg, .pdf or .png; the last three need Chrome or Chromium.
            width: "column" or "page" to write it for print.

        Returns:
            The absolute path of the file.

        Raises:
            InputError: If the explorer shows no figure.

        Examples:
            >>> import pandas as pd
            >>> from polyprobe import views
            >>> predictions = pd.DataFrame({"label": ["noun", "noun", "verb"], "predicted": ["noun", "verb", "verb"]})
            >>> views.confusion_explorer(predictions).save("matrix.html").name
            'matrix.html'
        """
        if self._failure:
            raise InputError(f"There is no figure to save. {self._failure}")
        return saving.save(self.figure, path, width=width)

    def _draw(self) -> Drawing:
        """What to show for the present values of the controls. Changing a control in here causes no second redraw."""
        raise NotImplementedError

    def _clear(self) -> None:
        """Remove what `_draw` shows beside the plot, since it has failed."""

    def _start(
        self, controls: Iterable[widgets.Widget], rows: Iterable[widgets.Widget], errors_to_show: ErrorTypes = ()
    ) -> None:
        """Stack the `rows`, draw for the first time, and redraw whenever one of the `controls` changes.

        An error in this first drawing is a fault in the caller's arguments, so it is raised, unless it is one of the
        `errors_to_show`.
        """
        for control in controls:
            control.observe(lambda _: self._redraw(), "value")
        self.widget = LiveBox(
            "explorer", [*rows, row(self._save_path, self._save_width, self._save_button, self._save_status)]
        )
        self._redraw(errors_to_show)

    def _redraw(self, errors_to_show: ErrorTypes = (Exception, KeyboardInterrupt)) -> None:
        """Draw anew. An error takes the figure's place, because JupyterLab hides one that a callback raises."""
        if self._is_paused:
            return
        self._plot.busy = True
        self._failure = ""
        try:
            with self._pause_redrawing():
                drawing = self._draw()
        except errors_to_show as error:
            self._failure = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            drawing = Drawing(notice(self._failure), zoom_key=None, message=self._failure)
            self._clear()
        self._plot.draw(drawing.spec, drawing.zoom_key)
        self._message.value = escape_for_widget(drawing.message)
        self._save_status.value = ""
        self._plot.busy = False

    @contextmanager
    def _pause_redrawing(self) -> Iterator[None]:
        """Controls that change inside this block cause no redraw."""
        was_paused = self._is_paused
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = was_paused

    @contextmanager
    def _one_redraw(self) -> Iterator[None]:
        """However many controls change inside this block, the explorer is redrawn once, at its end."""
        with self._pause_redrawing():
            yield
        self._redraw()

    def _save_to_typed_path(self) -> None:
        """What the Save button does. Unlike `save`, it never replaces a file."""
        path = self._save_path.value
        self._save_status.value = "Saving…"
        try:
            if Path(path).expanduser().is_file():
                raise InputError(f"{path} exists. Type another name.")
            with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
                saved = self.save(path, width=self._save_width.value)
            ours = [str(warning.message) for warning in caught if warning.category is UserWarning]
            status = " ".join([f"Saved {saved}", *ours])
        except Exception as error:  # JupyterLab would hide it
            status = f"Not saved: {error}"
        self._save_status.value = escape_for_widget(status)

    def _ipython_display_(self) -> None:
        display(self.widget)
        display(go.Figure(with_last_note(self._plot.shown_spec(), _STATIC_NOTE)))
