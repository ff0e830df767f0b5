"""What a notebook's results rest on, and the one rule for when they are out of date: when any of that has changed.

The kernel notes the files and the models that it uses. The settings are all of them, but for those that the notebook's
metadata `report` lists under `ignores`. That list counts only while the notebook's code has the hash beside it.
"""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.config.downloads import matching_files
from polyprobe.experiments.study import Study
from polyprobe.formats.files import read_json
from polyprobe.runs import notes
from polyprobe.runs.job import key_of

# No result depends on where it is computed. `data` only names a catalog, whose content counts instead.
_ALWAYS_IGNORED = ("compute", "data")


class Declaration(NamedTuple):
    """What a notebook says of itself."""

    topic: str  # the package of its study, or ""
    is_ours: bool  # and unedited, so that it reads nothing but what the kernel notes
    ignores: list[str]  # dotted keys of the profile, or of the `catalog`


def code_hash(notebook: dict[str, Any]) -> str:
    code = "\n".join("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code")
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def read_declaration(path: Path) -> Declaration:
    notebook = read_json(path)
    declared = notebook["metadata"].get("report", {})
    is_ours = declared.get("code") == code_hash(notebook)
    return Declaration(declared.get("topic", ""), is_ours, declared.get("ignores", []) if is_ours else [])


def without_keys(settings: dict[str, Any], dotted_keys: list[str]) -> dict[str, Any]:
    """Remove these keys from nested settings, in place, and return them."""
    for dotted_key in [*_ALWAYS_IGNORED, *dotted_keys]:
        *sections, name = dotted_key.split(".")
        section = settings
        for section_name in sections:
            section = section.get(section_name) or {}
        section.pop(name, None)
    return settings


def settings_hash(study: Study, ignores: list[str]) -> str:
    """A hash of the profile and the catalog, without the ignored keys."""
    settings = study.profile.model_dump(mode="json") | {"catalog": study.catalog.model_dump(mode="json")}
    return key_of(without_keys(settings, ignores))


def changed_file(stamps: list[Any]) -> str | None:
    """The name of the first file or folder that no longer has its stamp."""
    return next((Path(stamp[0]).name for stamp in stamps if notes.stamp(Path(stamp[0])) != stamp), None)


def changed_input(run: dict[str, Any], settings: str) -> str | None:
    """Say what has changed since a `run`, as `runner` recorded it. `settings` is the hash that it would now get."""
    if run["settings"] != settings:
        return "a setting that it uses has changed"
    name = changed_file(run.get(notes.FILE, []))
    if name:
        return f"{name} has changed"
    for root, entry, count in run.get(notes.PATTERN, []):
        if len(matching_files(Path(root), entry)) != count:
            return f"the files that match {entry} have changed"
    return None
