"""Tokens and names as labels: escaping them, keeping equal ones apart, and making an axis of them."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from polyprobe.drawing.theme import Spec

# All in pixels.
CHARACTER_WIDTH = 7
_TICK_HEIGHT = 12
_THINNED_TICK_HEIGHT = 20  # where not every label fits, those that are shown get more room
_AXIS_TITLE_ROOM = 38
_SMALLEST_MARGIN = 60
_LARGEST_MARGIN = 190


def escape_for_plotly(text: object) -> str:
    """Make plotly show a text as it is. Unescaped, plotly reads a subset of HTML, and `$...$` as TeX."""
    return html.escape(str(text), quote=False).replace("$", "&#36;")


def plain_text(text: str) -> str:
    """What plotly shows for a text. A word that is marked in colour and in bold stands in square brackets."""
    text = re.sub(r"<span[^>]*><b>(.*?)</b></span>", r"[\1]", text).replace("<br>", "\n")
    return html.unescape(re.sub(r"<[^>]*>", "", text))


def escape_for_widget(text: object) -> str:
    """Make an HTML widget show a text as it is. JupyterLab reads `$...$` as TeX unless tags part the two signs."""
    return html.escape(str(text)).replace("$", "<span>$</span>")


def is_right_to_left(text: str) -> bool:
    """Whether most of the letters are of a script such as Arabic or Hebrew. The first may be a name in another one."""
    directions = Counter(map(unicodedata.bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]


def distinct_names(labels: Iterable[object]) -> list[str]:
    """Escape the labels for plotly, and number the repeated ones: the, the (2), the (3).

    A category axis would fold equal labels into one row or column.
    """
    names: dict[str, str] = {}  # each name as it reads, and escaped
    for label in map(str, labels):
        name = label
        occurrence = 1
        while name in names:
            occurrence += 1
            name = f"{label} ({occurrence})"
        names[name] = escape_for_plotly(name)
    return list(names.values())


def label_margin(names: Iterable[str]) -> int:
    """The pixels that these labels and an axis title need beside a plot."""
    longest = max(len(html.unescape(name)) for name in names)
    needed = _AXIS_TITLE_ROOM + CHARACTER_WIDTH * longest
    return min(_LARGEST_MARGIN, max(_SMALLEST_MARGIN, needed))


def column_axis(names: Sequence[str], title: str, pixels: float, **settings: Any) -> Spec:
    """An axis, `pixels` long, with one place for each of the `distinct_names`, from left to right.

    The nth name lies at coordinate n, from 0, so shapes are placed by number. Labels that do not fit appear when the
    reader zooms in. `settings` are further properties of a plotly axis.
    """
    all_fit = _TICK_HEIGHT * len(names) <= pixels
    pixels_per_tick = _TICK_HEIGHT if all_fit else _THINNED_TICK_HEIGHT
    return {
        "type": "category",
        "categoryorder": "array",
        "categoryarray": list(names),
        "showgrid": False,
        "nticks": max(2, round(pixels / pixels_per_tick) + 1),
        "tickfont": {"size": 11},
        "range": [-0.5, len(names) - 0.5],
        "title": {"text": escape_for_plotly(title), "font": {"size": 12}},
        **settings,
    }


def row_axis(names: Sequence[str], title: str, pixels: float, top: float = -0.5, **settings: Any) -> Spec:
    """As `column_axis`, from top to bottom. `top` is the coordinate of the plot's upper edge."""
    return column_axis(names, title, pixels, range=[len(names) - 0.5, top], **settings)
