"""Figures as files."""

import html
from pathlib import Path

import plotly.graph_objects as go

from polyprobe._errors import NotAvailable, fault
from polyprobe._files import PathLike, atomically

CONFIG = {"displaylogo": False, "showSendToCloud": False, "toImageButtonOptions": {"format": "svg"}}
_IMAGES = ("svg", "pdf", "png")


def save(figure: go.Figure, path: PathLike) -> Path:
    """Write .html, which is interactive and needs no network; or .svg, .pdf or .png, which need Chrome or Chromium."""
    path = Path(path).expanduser().absolute()
    if (kind := path.suffix.lower().removeprefix(".")) not in ("html", *_IMAGES):
        raise fault(path, None, "a figure cannot be saved in this format", "End the name in .html, .svg, .pdf or .png.")
    content = _page(figure).encode() if kind == "html" else _image(figure, kind)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as scratch:
        scratch.write_bytes(content)
    return path


def _page(figure: go.Figure) -> str:
    title = html.escape(html.unescape(figure.layout.title.text or "Figure"))
    head = f'<meta charset="utf-8"><link rel="icon" href="data:,"><title>{title}</title>'
    return f"<!doctype html><html><head>{head}</head><body>{figure.to_html(CONFIG, full_html=False)}</body></html>"


def _image(figure: go.Figure, kind: str) -> bytes:
    import kaleido
    from kaleido.errors import ChromeNotFoundError

    size = {"width": figure.layout.width or 900, "height": figure.layout.height or 500}
    try:
        # Left on, MathJax would be fetched from the network.
        options = {"format": kind, "scale": 2 if kind == "png" else 1, **size}
        return kaleido.calc_fig_sync(figure.to_dict(), opts=options, kopts={"mathjax": False})
    except ChromeNotFoundError:
        raise NotAvailable(
            f"Saving .{kind} needs Chrome or Chromium. Install one, or save .html and use its camera button for SVG."
        ) from None
