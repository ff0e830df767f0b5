"""Record which command made each paper's part of a summary, and how its settings differ from the paper's.

A summary may grow over several runs, with other settings for each paper. So each paper has an `Origin`, which is kept
in a file from run to run. The summary then lists one `Command` for each distinct command line.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.config import load_profile
from polyprobe.drawing.tables import Table
from polyprobe.experiments.study import Study
from polyprobe.formats.files import read_json, write_json
from polyprobe.report.inputs import settings_hash, without_keys
from polyprobe.report.sections import Section
from polyprobe.runs.job import key_of


class Origin(NamedTuple):
    """The run that made one paper's results. origins.json stores these field names."""

    command: str
    settings: dict[str, str]  # the `published_hash` of each of its notebooks, by name
    catalog: str  # a hash of the data catalog
    differences: list[list[str]]  # each is a profile's section, a key, this run's value, and the profile `paper`'s


class Command(NamedTuple):
    """A command line that repeats some of a summary's notebooks."""

    line: str
    notebooks: list[str]  # their numbers
    differences: Table  # between its settings and those of the profile `paper`


def update_origins(path: Path, sections: Sequence[Section], study: Study, command: str) -> dict[str, Origin]:
    """Record this run in the file at `path`, and return the origin of each paper.

    A paper with no results from this run keeps its earlier origin, provided that this had the same data.
    """
    papers = {section.topic for section in sections}
    this_run = {
        paper: _new_origin(study, [part for part in sections if part.topic == paper], command) for paper in papers
    }

    recorded = {}
    if path.exists():
        recorded = {paper: Origin(**fields) for paper, fields in read_json(path).items()}
    for section in sections:
        if section.blocks:
            recorded[section.topic] = this_run[section.topic]
    write_json(path, {paper: origin._asdict() for paper, origin in sorted(recorded.items())})

    origins = {}
    for paper in papers:
        has_same_data = paper in recorded and recorded[paper].catalog == this_run[paper].catalog
        origins[paper] = recorded[paper] if has_same_data else this_run[paper]
    return origins


def published_hash(study: Study, section: Section) -> str:
    """The settings that a section uses, on whichever machine its data lies."""
    return settings_hash(study, [*section.ignores, "catalog.root"])


def _new_origin(study: Study, sections: Sequence[Section], command: str) -> Origin:
    unused = [key for key in sections[0].ignores if all(key in section.ignores for section in sections)]
    run_settings = without_keys(study.profile.model_dump(), unused)
    differences = list(_find_differences(run_settings, load_profile("paper").model_dump()))
    catalog = key_of(study.catalog.model_dump(mode="json", exclude={"root"}))
    return Origin(command, {section.name: published_hash(study, section) for section in sections}, catalog, differences)


def _find_differences(run_value: Any, paper_value: Any, keys: tuple[str, ...] = ()) -> Iterator[list[str]]:
    """Compare the nested settings to which `keys` lead, and yield the rows of `Origin.differences`."""
    if keys in [("name",), ("notebooks",)]:  # No result depends on these.
        return
    if isinstance(run_value, dict) and isinstance(paper_value, dict):
        for key in run_value:
            papers_setting = paper_value.get(key, "default")  # `added_later` leaves a default out.
            yield from _find_differences(run_value[key], papers_setting, (*keys, key))
    elif run_value != paper_value:
        *parents, key = keys
        yield [".".join(parents), key, _format_setting(run_value), _format_setting(paper_value)]


def _format_setting(value: Any) -> str:
    """Spell a value as in a profile's YAML, but briefly: a list's entries by their names, and a section as "given"."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "given"
    if isinstance(value, list):
        names = [_entry_name(item) if isinstance(item, dict) else str(item) for item in value]
        return f"[{', '.join(names)}]"
    return str(value)


def _entry_name(entry: dict[str, Any]) -> str:
    return entry.get("name") or " ".join(str(value) for value in entry.values() if value is not None)


def list_commands(sections: Sequence[Section], origins: dict[str, Origin]) -> list[Command]:
    """Return the commands that together repeat every section with results."""
    sections_of_line: dict[str, list[Section]] = {}
    for section in sections:
        if section.blocks:
            sections_of_line.setdefault(origins[section.topic].command, []).append(section)

    commands = []
    for line, group in sections_of_line.items():
        numbers = [section.number for section in group]
        if len(group) < len(sections):
            line += f" --only {' '.join(numbers)}"
        differences = _tabulate_differences([origins[section.topic] for section in group])
        commands.append(Command(line, numbers, differences))
    return commands


def _tabulate_differences(origins: Sequence[Origin]) -> Table:
    """Return a row for each section of the profile, such as: corpus | merges 99; dev 50 | merges 100000; dev 1000."""
    values_of_section: dict[str, dict[str, tuple[str, str]]] = {}
    for origin in origins:
        for profile_section, key, run_value, paper_value in origin.differences:
            values_of_section.setdefault(profile_section, {})[key] = (run_value, paper_value)

    rows = []
    for profile_section, values in values_of_section.items():
        run_cell = "; ".join(f"{key} {run_value}" for key, (run_value, _) in values.items())
        paper_cell = "; ".join(f"{key} {paper_value}" for key, (_, paper_value) in values.items())
        rows.append([profile_section, run_cell, paper_cell])
    header = ["Section", "This run", "The profile paper"]
    return Table(title="", source="", header=header, rows=rows, numeric=[False] * len(header))
