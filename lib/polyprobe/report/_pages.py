"""index.html and a page per notebook. They open from disk: plotly.js is stored once beside them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from markupsafe import Markup
from nbconvert.filters import markdown2html_mistune, strip_ansi
from plotly.offline import get_plotlyjs
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from polyprobe import __version__
from polyprobe._files import write_text
from polyprobe.report._runner import NOT_RUN
from polyprobe.studies import Study

_PLOTLY = "application/vnd.plotly.v1+json"
_WIDGET = "application/vnd.jupyter.widget-view+json"
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("polyprobe.report"), autoescape=True, trim_blocks=True)


def write_report(folder: Path, notebooks: Sequence[Path], study: Study, settings: str) -> Path:
    """A notebook that was last run with other settings is listed, but none of its results are shown."""
    sections = []
    for source in notebooks:
        executed = nbformat.read(folder / source.name, 4) if (folder / source.name).exists() else None
        state = executed.metadata.get("polyprobe", {}) if executed else {}
        section: dict[str, Any] = {"name": source.stem, "title": _title(nbformat.read(source, 4), source.stem)}
        if executed and state.get("settings") == settings:
            blocks = list(_blocks(executed))
            partly = state["status"] == NOT_RUN and any(block.get("result") for block in blocks)
            section |= {
                "status": "not run in full" if partly else state["status"],
                "cause": state["cause"],
                "blocks": blocks,
            }
            write_text(folder / f"{source.stem}.html", _render("notebook.html", section=section))
        else:
            section |= {"status": NOT_RUN, "cause": "It has not been run with these settings.", "blocks": []}
        sections.append(section)
    write_text(folder / "plotly.min.js", get_plotlyjs())
    write_text(folder / "index.html", _render("index.html", sections=sections, study=study, datasets=_datasets(study)))
    return folder / "index.html"


def _render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(
        version=__version__, code_style=Markup(HtmlFormatter().get_style_defs(".highlight")), **values
    )


def _title(notebook: Any, default: str) -> str:
    headings = (re.match(r"# (.*)", cell.source) for cell in notebook.cells if cell.cell_type == "markdown")
    return next((heading[1] for heading in headings if heading), default)


def _datasets(study: Study) -> list[Any]:
    entries = [entry for _, value in study.catalog for entry in (value if isinstance(value, list) else [value])]
    return list({entry.name: entry for entry in entries if hasattr(entry, "credit")}.values())


def _blocks(notebook: Any) -> Iterator[dict[str, Any]]:
    """The notebook as pieces of a page. Those marked `result` go into the index too."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield {"html": Markup(markdown2html_mistune(cell.source))}
        elif cell.cell_type == "code":
            yield {"html": Markup(highlight(cell.source, PythonLexer(), HtmlFormatter()))}
            yield from map(_output, cell.outputs)


def _output(output: Any) -> dict[str, Any]:
    data = output.get("data", {})
    if _PLOTLY in data:
        return {"figure": data[_PLOTLY], "result": True}
    if _WIDGET in data:
        return {"text": "(A widget. Open the notebook in JupyterLab to use it.)"}
    if "text/html" in data:
        return {"html": Markup(data["text/html"]), "result": output.metadata.get("text/html", {}).get("report", False)}
    if "image/png" in data:
        return {"html": Markup('<img alt="" src="data:image/png;base64,{}">').format(data["image/png"])}
    return {"text": strip_ansi(data.get("text/plain") or output.get("text") or "\n".join(output.get("traceback", [])))}
