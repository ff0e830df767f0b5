"""Read executed notebooks as the sections of a report, and put their results in the papers' order.

A report never mixes runs. Each executed notebook is marked with a hash of the settings that it ran with
(`settings_hash`), and a section has no results unless its mark is that of the present run. Its own page stays, and
says that it is out of date.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from polyprobe.config.profile import Profile
from polyprobe.report._blocks import Block, find_question, find_title, split_into_blocks
from polyprobe.report.parameters import DEFAULTS, as_options
from polyprobe.report.runner import NOT_RUN
from polyprobe.runs import notes
from polyprobe.runs.provenance import Provenance
from polyprobe.stats.estimates import EXPLORATORY
from polyprobe.studies import Study
from polyprobe.views.tables import Table
from polyprobe.views.verdicts import TITLE as VERDICTS_TITLE

MARECEK = "Mareček et al. 2020"
BUDUR = "Budur et al. 2020"
_BEYOND = "Beyond the papers"

# The titles that notebook 08 gives to the results of the three arms.
ARMS_TITLES = (
    "More target languages, or more training?",
    "The arms compared, in points with 95% intervals",
    "The arms compared by language",
)
GATES_TITLE = "The gates"

_VERDICTS = ("supported", "contradicted", "negligible", EXPLORATORY, "inconclusive", NOT_RUN)
OUT_OF_DATE = "out of date"
_MAX_NAME_LENGTH = 60  # characters of a result's file name

Settings = Mapping[str, str] | str  # the `settings_hash` that each notebook must have, by its name, or one for all

# The settings of a profile on which a paper's results do not depend, in the form of pydantic's `exclude`: True stands
# for a whole section, and a set for some of its keys.
UNREAD_SETTINGS: dict[str, dict[str, Any]] = {
    MARECEK: {"nli": True, "your_model": True, "across_languages": True},
    BUDUR: {
        "scenarios": True,
        "transformer": True,
        "bridge": True,
        "decoding": True,
        "probing": True,
        "syntax": True,
        "structural": True,
        "your_model": True,
        "across_languages": True,
        "corpus": {"max_words", "train", "dev", "test", "merges"},
        "controls": {"untrained", "other_budget", "description_length", "shuffles", "min_bleu"},
    },
}


@dataclass
class Section:
    """One notebook's part of a report. A summary's `parts/` store these field names."""

    name: str  # the notebook's file name, without its suffix
    title: str
    question: str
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

    @property
    def paper(self) -> str:
        """The paper whose first author the title names in brackets."""
        if "(Mareček" in self.title:
            return MARECEK
        if "(Budur" in self.title:
            return BUDUR
        return _BEYOND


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


class Arrangement(NamedTuple):
    """A report's results, in the order in which it shows them. Only a profile with `arms` has arms and gates."""

    arms: list[Result]
    verdicts: list[Result]
    gates: list[Result]
    others: list[Result]


def read_sections(notebooks: Sequence[Path], folder: Path, settings: Settings, study: Study) -> list[Section]:
    """Return a section for each notebook, from its executed copy in `folder`. It may be OUT_OF_DATE."""
    sections = []
    for source in notebooks:
        wanted = settings if isinstance(settings, str) else settings[source.stem]
        has_own_settings = not isinstance(settings, str) and wanted != settings_hash(study)
        sections.append(_read_section(source, folder / source.name, wanted, has_own_settings))
    return sections


def without_outdated_results(sections: Sequence[Section]) -> list[Section]:
    return [
        replace(section, blocks=[], provenance={}) if section.status == OUT_OF_DATE else section for section in sections
    ]


def _read_section(source: Path, executed_path: Path, settings: str, has_own_settings: bool) -> Section:
    notebook = nbformat.read(source, as_version=4)
    section = Section(source.stem, find_title(notebook, default=source.stem), find_question(notebook))
    if not executed_path.exists():
        return section

    executed = nbformat.read(executed_path, as_version=4)
    run = executed.metadata.get("polyprobe", {})  # as `runner.execute` wrote it
    if not run:
        return section
    section.blocks = list(split_into_blocks(executed))
    section.provenance = run.get("provenance", {})
    section.versions = ", ".join(run.get("versions", []))
    # Version 0.1.0 left the parameters to papermill's own record.
    parameters = run.get("parameters") or executed.metadata.get("papermill", {}).get("parameters", {})
    options = as_options(DEFAULTS | parameters)
    changed_files = [Path(stamp[0]).name for stamp in run.get("files", []) if notes.stamp(Path(stamp[0])) != stamp]
    if run["settings"] != settings or changed_files:
        change = "The settings have" if run["settings"] != settings else f"{changed_files[0]} has"
        cause = f"{change} changed since it was run with {options}."
        return replace(section, status=OUT_OF_DATE, cause=cause, warning=f"Out of date: {cause}")

    section.status = run["status"]
    section.cause = run["cause"]
    if has_own_settings:
        section.warning = f"This notebook has settings of its own: {options}."
    if section.status == NOT_RUN and any(block.is_result for block in section.blocks):
        section.status = "not run in full"
    if run.get("holes"):
        section.warning = f"Incomplete: a job of this notebook failed. {section.warning}".strip()
    return section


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


def arrange(results: Sequence[Result]) -> Arrangement:
    """Pick out, by their titles, the results with which a report opens."""
    arrangement = Arrangement([], [], [], [])
    for result in results:
        if result.block.title in ARMS_TITLES:
            arrangement.arms.append(result)
        elif result.block.table and result.block.title == VERDICTS_TITLE:
            arrangement.verdicts.append(result)
        elif result.block.title == GATES_TITLE:
            arrangement.gates.append(result)
        else:
            arrangement.others.append(result)
    return arrangement


def count_verdicts(table: Table) -> str:
    """Return a line such as "3 supported, 1 contradicted, 0 negligible, 2 inconclusive, 0 not run"."""
    column = table.header.index("verdict")
    counts = Counter(row[column] for row in table.rows)
    shown = [verdict for verdict in _VERDICTS if counts[verdict] or verdict != EXPLORATORY]
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in shown)


def group_by_paper(results: Sequence[Result]) -> dict[str, dict[str, list[Result]]]:
    """Return {paper: {heading: results}}.

    A paper's numbered figures come first, then its numbered tables, and then the rest under their notebooks' titles.
    """
    numbered = [(result.block.number, result) for result in results if result.block.number]
    numbered.sort(key=lambda entry: entry[0])
    unnumbered = [result for result in results if not result.block.number]

    papers: dict[str, dict[str, list[Result]]] = {MARECEK: {}, BUDUR: {}, _BEYOND: {}}
    for number, result in numbered:
        papers[result.section.paper].setdefault(number.heading, []).append(result)
    for result in unnumbered:
        papers[result.section.paper].setdefault(f"More from {result.section.title}", []).append(result)
    return {paper: groups for paper, groups in papers.items() if groups}


def settings_read_by(profile: Profile, paper: str) -> dict[str, Any]:
    """Return the settings on which one paper's results depend."""
    unread = _unread_settings(paper)
    if paper == _BEYOND and not profile.your_model.across_papers:
        unread["nli"] = True
    return profile.model_dump(exclude=unread)


def settings_hash(study: Study, paper: str | None = None) -> str:
    """Return a hash of the profile and the catalog, which is equal for two runs whose results belong together.

    With a `paper`, the hash is for that paper's published results, which may come from several machines. It then
    ignores the folder in which the data lies, and the settings that only the other paper reads.
    """
    profile = study.profile.model_dump_json(exclude=_unread_settings(paper))
    catalog = study.catalog.model_dump_json(exclude={"root"} if paper else None)
    return short_hash(profile + catalog)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _unread_settings(paper: str | None) -> dict[str, Any]:
    """No result depends on `compute`, and `data` only names a catalog, whose content is hashed instead."""
    unread: dict[str, Any] = {"compute": True, "data": True}
    if paper in UNREAD_SETTINGS:
        unread |= UNREAD_SETTINGS[paper]
    return unread
