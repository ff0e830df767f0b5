"""Figures as files. Plotly writes HTML by itself; an image is drawn by Chrome or Chromium, which kaleido starts."""

import html
import json
import shutil
import subprocess
import sys
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import plotly.graph_objects as go

from polyprobe.checks import check_type
from polyprobe.drawing import latex
from polyprobe.drawing.printing import POINTS_PER_PIXEL, PrintWidth, for_print
from polyprobe.errors import NotAvailable, file_error, warn
from polyprobe.formats.files import PathLike, as_path, write_bytes, write_text

# Plotly's toolbar above a figure: it has no logo and no upload, and its camera button saves SVG.
CONFIG = {"displaylogo": False, "showSendToCloud": False, "toImageButtonOptions": {"format": "svg"}}
_FORMATS = ("html", "svg", "pdf", "png")
# By format, the image's pixels for each pixel of the figure. A PDF has 96 to the inch, and a PNG for print 600.
_SCREEN_SCALES = {"svg": 1, "pdf": 1, "png": 2}
_PRINT_SCALES = {"pdf": POINTS_PER_PIXEL * 96 / 72, "png": POINTS_PER_PIXEL * 600 / 72}
_DEFAULT_WIDTH = 900  # pixels, for a figure that sets no size
_DEFAULT_HEIGHT = 500
_BROWSER_OPTIONS = {"mathjax": False}  # with MathJax on, the browser would fetch it from the network


def save(figure: go.Figure, path: PathLike, *, width: PrintWidth | None = None) -> Path:
    """Write a figure to a file, in the format that the name ends in.

    An .html file is interactive, and needs no network to be read. Writing .svg, .pdf or .png needs Chrome or Chromium.

    With a `width`, the figure is laid out for print. Its type has 7 points, its panels are put in more rows if need be,
    and no two series differ by colour alone. Its title and its small print become a caption. For `a.pdf`, that is a
    whole LaTeX float in `a.caption.tex`, and for `a.png` plain text in `a.caption.txt`.

    Args:
        figure: Any plotly figure. An explorer has a `save` of its own.
        path: The file to write. Missing folders are made, and a file of that name is replaced.
        width: "column" for 7.7 cm or "page" for 16 cm, in a .pdf or .png file. None saves the figure as it is shown.

    Returns:
        The absolute path of the file.

    Raises:
        InputError: If the name has none of the four endings, or the figure could not be read at that width.
        NotAvailable: If an image is asked for and there is no browser.

    Examples:
        >>> from polyprobe import views
        >>> words = ["Dogs", "bark"]
        >>> figure = views.attention([[0.2, 0.8], [0.5, 0.5]], words, words, "One head", "Made-up numbers.")
        >>> path = views.save(figure, "figures/head.html")
        >>> path.name, path.is_file()
        ('head.html', True)
    """
    check_type(figure, go.Figure, "figure", "a plotly Figure; an explorer has its own `save`")
    given_path = as_path(path)
    path = given_path.absolute()
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in _FORMATS:
        raise file_error(
            path, None, "a figure cannot be saved in this format", "End the name in .html, .svg, .pdf or .png."
        )
    if width is not None:
        _save_for_print(figure, given_path, file_format, width)
    elif file_format == "html":
        write_text(path, _html_page(figure))
    else:
        write_bytes(path, _draw_image(figure, file_format, _SCREEN_SCALES[file_format]))
    return path


def _save_for_print(figure: go.Figure, path: Path, file_format: str, width: PrintWidth) -> None:
    if file_format not in _PRINT_SCALES:
        raise file_error(path, None, "this format does not embed its fonts", "For print, end the name in .pdf or .png.")
    spec, caption = for_print(figure, width)
    write_bytes(path, _draw_image(go.Figure(spec), file_format, _PRINT_SCALES[file_format]))
    if file_format == "pdf":
        included_file = path.name if path.is_absolute() else path.as_posix()
        write_text(path.with_suffix(".caption.tex"), latex.figure(included_file, caption, path.stem, width == "page"))
    else:
        write_text(path.with_suffix(".caption.txt"), caption + "\n")


def save_pngs(figures: Mapping[Path, go.Figure], scale: float) -> None:
    """Write each figure to its path as PNG, all in one browser, since starting a browser takes longer than drawing."""
    if not figures:
        return
    orders = []
    for path, figure in figures.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        _warn_of_missing_glyphs(figure)
        orders.append({"fig": figure.to_dict(), "path": path, "opts": _image_options(figure, "png", scale)})
    with _kaleido() as kaleido:
        kaleido.write_fig_from_object_sync(orders, cancel_on_error=True, kopts=dict(_BROWSER_OPTIONS))


def _html_page(figure: go.Figure) -> str:
    plain_title = html.unescape(figure.layout.title.text) if figure.layout.title.text else "Figure"
    # The empty icon keeps the browser from asking for one.
    head = f'<meta charset="utf-8"><link rel="icon" href="data:,"><title>{html.escape(plain_title)}</title>'
    body = figure.to_html(CONFIG, full_html=False)
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


def _draw_image(figure: go.Figure, file_format: str, scale: float) -> bytes:
    _warn_of_missing_glyphs(figure)
    options = _image_options(figure, file_format, scale)
    with _kaleido() as kaleido:
        return kaleido.calc_fig_sync(figure.to_dict(), opts=options, kopts=dict(_BROWSER_OPTIONS))


def _warn_of_missing_glyphs(figure: go.Figure) -> None:
    """The browser draws an empty box for a letter that no font has. Linux lists its fonts through fontconfig."""
    if sys.platform != "linux" or not shutil.which("fc-list"):
        return
    text = json.dumps(json.loads(figure.to_json()), ensure_ascii=False)
    letters = sorted(letter for letter in set(text) if letter.isalpha() and not letter.isascii())
    letter_of_script = {unicodedata.name(letter, "?").split()[0]: letter for letter in letters}
    for letter in letter_of_script.values():
        fonts = subprocess.run(["fc-list", f":charset={ord(letter):x}"], capture_output=True, check=False).stdout
        if not fonts:
            warn(f"No font here has the letter {letter}, so the image shows boxes. Install one, such as Noto's.")


def _image_options(figure: go.Figure, file_format: str, scale: float) -> dict[str, Any]:
    return {
        "format": file_format,
        "scale": scale,
        "width": _DEFAULT_WIDTH if figure.layout.width is None else figure.layout.width,
        "height": _DEFAULT_HEIGHT if figure.layout.height is None else figure.layout.height,
    }


@contextmanager
def _kaleido() -> Iterator[ModuleType]:
    """Import kaleido, which only images need, and give the remedy if it finds no browser inside the block."""
    import kaleido
    from kaleido.errors import ChromeNotFoundError

    try:
        yield kaleido
    except ChromeNotFoundError:
        raise NotAvailable(
            "Saving an image needs Chrome or Chromium. Install one, or save .html and use its camera button for SVG."
        ) from None
