"""index.html, a page per notebook and each table as CSV and LaTeX. plotly.js is stored once beside them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import nbformat
from markupsafe import Markup
from plotly.offline import get_plotlyjs
from pygments.formatters import HtmlFormatter

from polyprobe import __version__
from polyprobe._files import write_text
from polyprobe.report import _blocks
from polyprobe.report._runner import NOT_RUN
from polyprobe.runs import _notes
from polyprobe.studies import Study
from polyprobe.views._saving import CONFIG

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("polyprobe.report"), autoescape=True, trim_blocks=True)
_PAPERS = {"Mareček": "Mareček et al. 2020", "Budur": "Budur et al. 2020"}
_OTHER = "Beyond the papers"


@dataclass
class Section:
    """One notebook."""

    name: str
    title: str
    question: str
    status: str = NOT_RUN
    cause: str = "It has not been run with these settings."
    versions: str = ""
    warning: str = ""  # goes with each of its results
    blocks: list[_blocks.Block] = field(default_factory=list)

    @property
    def paper(self) -> str:
        return next((paper for author, paper in _PAPERS.items() if f"({author}" in self.title), _OTHER)


class Result(NamedTuple):
    name: str  # its anchor, and the stem of its files
    block: _blocks.Block
    section: Section


def write_report(folder: Path, notebooks: Sequence[Path], study: Study, settings: str) -> Path:
    """A notebook that was last run with other settings or data is listed, but none of its results are shown."""
    sections = [_section(source, folder / source.name, settings) for source in notebooks]
    for section in sections:
        if section.blocks:
            write_text(folder / f"{section.name}.html", _render("notebook.html", section=section))
        else:
            (folder / f"{section.name}.html").unlink(missing_ok=True)
    results = _results(sections)
    for stale in (folder / "tables").glob("[0-9][0-9]-*"):
        if stale.suffix in (".csv", ".tex"):
            stale.unlink()
    for name, block, section in results:
        if block.table:
            table = replace(block.table, source=f"{section.warning} {block.table.source}".strip())
            write_text(folder / "tables" / f"{name}.csv", "\ufeff" + table.to_csv())  # for Excel to read UTF-8
            write_text(folder / "tables" / f"{name}.tex", table.to_latex())
    write_text(folder / "plotly.min.js", get_plotlyjs())
    page = _render("index.html", sections=sections, papers=_by_paper(results), study=study, datasets=_datasets(study))
    write_text(folder / "index.html", page)
    return folder / "index.html"


def _section(source: Path, output: Path, settings: str) -> Section:
    notebook, executed = nbformat.read(source, 4), nbformat.read(output, 4) if output.exists() else None
    section = Section(source.stem, _blocks.title(notebook, source.stem), _blocks.question(notebook))
    if executed and (state := executed.metadata.get("polyprobe", {})).get("settings") == settings:
        if edited := [stamp[0] for stamp in state.get("files", []) if _notes.stamp(Path(stamp[0])) != stamp]:
            return replace(section, cause=f"{Path(edited[0]).name} has changed since it was run.")
        section.warning = "Incomplete: a job of this notebook failed." if state.get("holes") else ""
        section.blocks, section.cause = list(_blocks.blocks(executed)), state["cause"]
        partly = state["status"] == NOT_RUN and any(block.title is not None for block in section.blocks)
        section.status, section.versions = (
            "not run in full" if partly else state["status"],
            ", ".join(state.get("versions", [])),
        )
    return section


def _results(sections: Sequence[Section]) -> list[Result]:
    results: dict[str, Result] = {}
    for section in sections:
        for block in section.blocks:
            if block.title is not None:
                name = "-".join([section.name[:2], *re.findall("[a-z0-9]+", block.title.lower())])[:60].rstrip("-")
                name = next(n for n in (name, *(f"{name}-{at + 2}" for at in range(len(results)))) if n not in results)
                results[name] = Result(name, block, section)
    return list(results.values())


def _by_paper(results: Sequence[Result]) -> dict[str, dict[str, list[Result]]]:
    """For each paper, its figures and tables by their numbers, then the rest under their notebooks."""
    papers: dict[str, dict[str, list[Result]]] = {paper: {} for paper in (*_PAPERS.values(), _OTHER)}
    for result in sorted(results, key=lambda result: result.block.number or ("unnumbered",)):
        heading = result.block.number[2] if result.block.number else f"More from {result.section.title}"
        papers[result.section.paper].setdefault(heading, []).append(result)
    return {paper: groups for paper, groups in papers.items() if groups}


def _render(template: str, **values: Any) -> str:
    style = Markup(HtmlFormatter().get_style_defs(".highlight"))
    return _TEMPLATES.get_template(template).render(version=__version__, code_style=style, config=CONFIG, **values)


def _datasets(study: Study) -> list[Any]:
    entries = [entry for _, value in study.catalog for entry in (value if isinstance(value, list) else [value])]
    return list({entry.name: entry for entry in entries if hasattr(entry, "credit")}.values())
