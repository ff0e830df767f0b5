"""Write a summary of a run that is fit to publish, since it holds no sentence of the data.

    README.md    the verdicts, the findings and the results
    figures/     each figure as an image
    csv/         each table
    parts/       each notebook's section as JSON, the runs that made them, and the author's own texts if there are any

README.md is put together from `parts/`, so a summary can grow over several runs, on several machines.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go

from polyprobe.drawing.saving import save_pngs
from polyprobe.drawing.tables import Table
from polyprobe.experiments.study import Study
from polyprobe.folders import output_root
from polyprobe.formats.files import read_json, write_json, write_text
from polyprobe.report._blocks import Block
from polyprobe.report._origins import Origin, list_commands, published_hash, update_origins
from polyprobe.report.contents import build_report
from polyprobe.report.runner import FAILED
from polyprobe.report.sections import Section, list_results, read_sections, without_outdated_results

_MAX_ROWS = 40  # of a table in README.md; a longer one is only linked
_IMAGE_SCALE = 1.25  # pixels of an image for each pixel of the figure
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_<>\[\]|$~&]")


def write_summary(folder: Path, notebooks: Sequence[Path], study: Study, command: str) -> Path:
    """Add the notebooks in `folder` that ran with this study's settings to the summary there, and return its README.md.

    `command` is the command line that repeats this run. So a notebook whose cell changes the settings is left out.
    """
    sections = without_outdated_results(read_sections(notebooks, folder, study))
    new_sections = [_keep_publishable(section) for section in sections if section.blocks]
    _write_figures_and_tables(folder, new_sections)
    for section in new_sections:
        _write_part(folder, section, study)
    origins = update_origins(folder / "parts" / "origins.json", sections, study, command)

    all_sections = [_read_part(folder, section, origins[section.topic]) for section in sections]
    write_text(folder / "README.md", _render_readme(folder, all_sections, origins, study))
    return folder / "README.md"


def _keep_publishable(section: Section) -> Section:
    """Return the section with its results and findings only, and without anything that could quote the data."""
    blocks = []
    for block in section.blocks:
        if _is_interactive(block):
            continue
        if block.quotes_data:
            if block.is_result:  # its title stays, so that the summary can say what it leaves out
                blocks.append(Block(title=block.title, quotes_data=True))
        elif block.is_result or block.is_finding:
            blocks.append(replace(block, html=None))

    if section.status == FAILED:  # the message of an error may quote the data
        return replace(section, blocks=blocks, cause="")
    cause_without_paths = section.cause.replace(str(output_root()), ".")
    return replace(section, blocks=blocks, cause=cause_without_paths)


def _is_interactive(block: Block) -> bool:
    """Recognise a widget's view and a figure with a menu, which make no sense as images."""
    has_menu = block.figure is not None and "updatemenus" in block.figure.get("layout", {})
    return block.explores or has_menu


def _write_figures_and_tables(folder: Path, sections: Sequence[Section]) -> None:
    """Write the results of the sections, and remove the files of results that they no longer have."""
    figures = {}
    tables = {}
    for result in list_results(sections):
        if result.block.figure:
            figures[folder / "figures" / f"{result.name}.png"] = go.Figure(result.block.figure)
        if result.table:
            tables[folder / "csv" / f"{result.name}.csv"] = result.table

    save_pngs(figures, _IMAGE_SCALE)
    for path, table in tables.items():
        write_text(path, table.to_csv())

    for section in sections:
        for path in [*folder.glob(f"figures/{section.number}-*.png"), *folder.glob(f"csv/{section.number}-*.csv")]:
            if path not in figures and path not in tables:
                path.unlink()


def _part_path(folder: Path, section: Section) -> Path:
    return folder / "parts" / f"{section.name}.json"


def _write_part(folder: Path, section: Section, study: Study) -> None:
    """Store a section without its figures' data, since their images are written already."""
    blocks = [replace(block, figure=None) for block in section.blocks]
    part = {"settings": published_hash(study, section), "section": asdict(replace(section, blocks=blocks))}
    write_json(_part_path(folder, section), part)


def _read_part(folder: Path, section: Section, origin: Origin) -> Section:
    """Return the stored form of a section, or the section itself if none was stored with its topic's settings."""
    path = _part_path(folder, section)
    if not path.exists():
        return section
    part = read_json(path)
    if part["settings"] != origin.settings.get(section.name):
        return section
    fields = part["section"]
    fields["blocks"] = [_block_from_json(block) for block in fields["blocks"]]
    return Section(**fields)


def _block_from_json(fields: dict[str, Any]) -> Block:
    if fields["table"] is not None:
        fields = fields | {"table": Table(**fields["table"])}
    return Block(**fields)


def _read_authors_text(folder: Path, name: str) -> str:
    """Return the author's own words on the run, in Markdown, or "" if there is no such file."""
    path = folder / "parts" / name
    return path.read_text("utf-8") if path.exists() else ""


def _render_readme(folder: Path, sections: Sequence[Section], origins: dict[str, Origin], study: Study) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("polyprobe.report"), trim_blocks=True)
    templates.filters |= {"plain": _escape_markdown, "table": _table_to_markdown}
    page = templates.get_template("summary.md").render(
        study=study,
        commands=list_commands(sections, origins),
        opening=_read_authors_text(folder, "opening.md"),
        preface=_read_authors_text(folder, "preface.md"),
        limits=_read_authors_text(folder, "limits.md"),
        sections=sections,
        **build_report(sections, study)._asdict(),
        max_rows=_MAX_ROWS,
    )
    single_blank_lines = re.sub(r"\n{3,}", "\n\n", page)
    return single_blank_lines.strip() + "\n"


def _escape_markdown(text: object) -> str:
    """Return the text on one line, with a backslash before each character that Markdown would take for syntax."""
    one_line = " ".join(str(text).split())
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line)


def _table_to_markdown(table: Table) -> str:
    header = [_escape_markdown(cell) for cell in table.header]
    alignments = ["---:" if is_numeric else "---" for is_numeric in table.numeric]
    rows = [header, alignments]
    for row in table.rows:
        rows.append([_escape_markdown(cell) for cell in row])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
