"""Read executed notebooks as the sections of a report, and list their results.

A report never mixes runs. A section that is out of date has no results. Its own page stays, and says so.
"""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import nbformat

from polyprobe.drawing.tables import Table
from polyprobe.experiments.study import Study
from polyprobe.report._blocks import Block, find_question, find_title, split_into_blocks
from polyprobe.report.inputs import changed_input, read_declaration, settings_hash
from polyprobe.report.parameters import DEFAULTS, as_options
from polyprobe.report.runner import NOT_RUN
from polyprobe.runs import notes
from polyprobe.runs.provenance import Provenance

OUT_OF_DATE = "out of date"
_MAX_NAME_LENGTH = 60  # characters of a result's file name


@dataclass
class Section:
    """One notebook's part of a report. A summary's `parts/` store these field names."""

    name: str  # the notebook's file name, without its suffix
    title: str
    question: str
    topic: str  # the package of its study, or ""
    ignores: list[str]  # the settings that it does not use
    status: str = NOT_RUN
    cause: str = "It has not been run with these settings."  # why the status is not "done"
    versions: str = ""  # of the libraries that it ran with
    warning: str = ""  # is shown with each of its results
    blocks: list[Block] = field(default_factory=list)  # empty if it was never run
    provenance: Provenance = field(default_factory=dict)  # the data and the models that it used

    @property
    def number(self) -> str:
        """The two digits with which the notebook's name begins."""
        return self.name[:2]


def read_sections(
    notebooks: Sequence[Path], folder: Path, study: Study, own_studies: Mapping[str, Study] | None = None
) -> list[Section]:
    """Return a section for each notebook, from its executed copy in `folder`. It may be OUT_OF_DATE.

    `own_studies` has, by a notebook's name, the study that its parameters cell makes of this one.
    """
    own_studies = own_studies or {}
    return [_read_section(path, folder / path.name, study, own_studies.get(path.stem, study)) for path in notebooks]


def without_outdated_results(sections: Sequence[Section]) -> list[Section]:
    return [
        replace(section, blocks=[], provenance={}) if section.status == OUT_OF_DATE else section for section in sections
    ]


def _read_section(source: Path, executed_path: Path, study: Study, own_study: Study) -> Section:
    notebook = nbformat.read(source, as_version=4)
    topic, _, ignores = read_declaration(source)
    section = Section(source.stem, find_title(notebook, default=source.stem), find_question(notebook), topic, ignores)
    if not executed_path.exists():
        return section

    executed = nbformat.read(executed_path, as_version=4)
    run = executed.metadata.get("polyprobe", {})  # as `runner.execute` wrote it
    if not run:
        return section
    section.blocks = list(split_into_blocks(executed))
    section.provenance = run.get("provenance", {})
    section.versions = ", ".join(run.get("versions", []))
    options = as_options(DEFAULTS | run.get("parameters", {}))
    settings = settings_hash(own_study, ignores)
    change = changed_input(run, settings)
    if change:
        cause = f"It was run with {options}, and {change} since."
        return replace(section, status=OUT_OF_DATE, cause=cause, warning=f"Out of date: {cause}")

    section.status = run["status"]
    section.cause = run["cause"]
    if settings != settings_hash(study, ignores):
        section.warning = f"This notebook has settings of its own: {options}."
    if section.status == NOT_RUN and any(block.is_result for block in section.blocks):
        section.status = "not run in full"
    if run.get(notes.MISSING):
        section.warning = f"Incomplete: a job of this notebook failed. {section.warning}".strip()
    return section


class Result(NamedTuple):
    """A figure or a table, with the section that it comes from."""

    name: str  # its anchor in the index, and the stem of its files
    block: Block
    section: Section

    @property
    def table(self) -> Table | None:
        """The table as it goes into a file of its own, where it must carry the section's warning too."""
        table = self.block.table
        if table is None:
            return None
        return replace(table, source=f"{self.section.warning} {table.source}".strip())


def list_results(sections: Sequence[Section]) -> list[Result]:
    """Return the figures and tables of all sections, each under a name of its own."""
    results: dict[str, Result] = {}
    for section in sections:
        for block in section.blocks:
            if block.title is not None:
                name = _name_result(section, block.title, taken=results)
                results[name] = Result(name, block, section)
    return list(results.values())


def _name_result(section: Section, title: str, taken: Container[str]) -> str:
    """Return a name such as "11-table-4-accuracy". If that is taken, it gets the ending -2, then -3, and so on."""
    words = re.findall("[a-z0-9]+", title.lower())
    stem = "-".join([section.number, *words])[:_MAX_NAME_LENGTH].rstrip("-")
    name = stem
    copy = 1
    while name in taken:
        copy += 1
        name = f"{stem}-{copy}"
    return name
