"""The menus, buttons and boxes that explorers are made of, all in one style."""

from collections.abc import Iterable
from typing import Any

import ipywidgets as widgets


def row(*children: widgets.Widget) -> widgets.HBox:
    """Widgets side by side. They wrap to further lines in a narrow window."""
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "flex-start"})


def menu(description: str, options: Any = (), width: str = "auto") -> widgets.Dropdown:
    return widgets.Dropdown(
        options=options,
        description=description,
        layout={"width": width, "max_width": "95%"},
        style={"description_width": "auto"},
    )


def switch(*options: str) -> widgets.ToggleButtons:
    """A button for each option, of which one is pressed: at the start, the first."""
    return widgets.ToggleButtons(options=options, style={"button_width": "auto"}, layout={"margin": "0 14px 0 0"})


def checkbox(description: str, *, checked: bool) -> widgets.Checkbox:
    layout = {"width": "auto", "margin": "2px 14px 2px 2px"}
    return widgets.Checkbox(checked, description=description, indent=False, layout=layout)


def text_box(description: str) -> widgets.Text:
    """A wide box whose value changes on Enter, and not with every key."""
    return widgets.Text(
        description=description,
        continuous_update=False,
        style={"description_width": "auto"},
        layout={"width": "95%"},
    )


def set_options(dropdown: widgets.Dropdown, options: Iterable[Any], may_be_blank: bool = False) -> None:
    """Change a menu's options. It keeps its value if that is still among them. If not, it takes the first or none."""
    options = tuple(options)
    if options == dropdown.options:
        return
    previous = dropdown.value
    dropdown.options = options
    fallback = None if may_be_blank else options[0]
    dropdown.value = previous if previous in options else fallback


def set_visible(widget: widgets.Widget, visible: bool) -> None:
    widget.layout.display = None if visible else "none"
