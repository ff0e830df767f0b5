"""What made a report: the data that its notebooks read, their models, and the params file that repeats the run."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from polyprobe.config import load_catalog
from polyprobe.drawing.tables import Table
from polyprobe.errors import InputError, file_error
from polyprobe.experiments.study import Study
from polyprobe.folders import shipped_root
from polyprobe.formats.files import write_text
from polyprobe.report.sections import Section
from polyprobe.runs.provenance import FILES, MODELS, SPLITS

PARAMS_FILE = "params.yaml"
_CATALOG_FILE = "data.yaml"
_OWN_FILES = "Your own files"
_HEADING = f"# The settings of this report, in full. To repeat the run: polyprobe run --profile {PARAMS_FILE}\n"


class Sources(NamedTuple):
    """What the templates show of it."""

    data_name: str  # the catalog's, unless none of its files was read
    note: str  # the catalog's, likewise
    has_generated_data: bool
    has_real_data: bool
    tables: list[Table]
    files: Table


def list_sources(sections: Sequence[Section], study: Study) -> Sources:
    files = _records(sections, FILES)
    names = {file["dataset"] for file in files}
    uses_catalog = names != {""}
    generated = [file["generated"] for file in files] or [study.catalog.grammar is not None]

    credits = {dataset.name: [dataset.name, dataset.credit, dataset.licence] for dataset in study.catalog.datasets()}
    credits[""] = [_OWN_FILES, "", ""]
    splits = [[split["part"], split["sizes"]] for split in _records(sections, SPLITS)]
    models = [[model["source"], _version_of(model)] for model in _records(sections, MODELS)]
    tables = [
        _table(["Data set", "Credit", "Licence"], [row for name, row in credits.items() if name in names]),
        _table(["Data as divided", "Sizes"], sorted(splits)),
        _table(["Model that was not trained here", "Version"], models),
    ]
    checksums = [[file["dataset"] or _OWN_FILES, file["name"], file["sha256"]] for file in files]
    return Sources(
        data_name=study.catalog.name if uses_catalog else "your own data",
        note=study.catalog.note if uses_catalog else "",
        has_generated_data=any(generated),
        has_real_data=not all(generated),
        tables=[table for table in tables if table.rows],
        files=_table(["Data set", "File", "SHA-256"], checksums),
    )


def _records(sections: Sequence[Section], kind: str) -> list[dict[str, Any]]:
    return [record for section in sections for record in section.provenance.get(kind, [])]


def _version_of(model: dict[str, Any]) -> str:
    return f"commit {model['commit']}" if "commit" in model else f"local files with the hash {model['content']}"


def _table(header: list[str], rows: list[list[str]]) -> Table:
    """Each distinct row once."""
    distinct = [list(row) for row in dict.fromkeys(map(tuple, rows))]
    return Table(title="", source="", header=header, rows=distinct, numeric=[False] * len(header))


def write_params(folder: Path, sections: Sequence[Section], study: Study) -> None:
    """Write the profile with nothing left to inherit, and with each hub model that was used pinned to its commit.

    A catalog of the user's own is written beside it. Paths to data start in `folder`, so that both can move together.
    """
    settings = study.profile.model_dump(mode="json")
    settings["compute"] = {"workers": study.profile.compute.workers}  # The rest belongs to this machine.
    settings["across_languages"] = study.profile.across_languages.model_dump(mode="json")
    settings["use"] = study.profile.use.model_dump(mode="json")
    treebanks = [*(settings["across_languages"]["treebanks"] or []), *(settings["use"]["treebanks"] or [])]
    transfer = settings["nli"].get("transfer", {"train": [], "test": []})
    for entry in [*treebanks, *settings["use"]["pair_sets"], *transfer["train"], *transfer["test"]]:
        for key in entry.keys() & {"train", "dev", "test", "file"}:
            entry[key] = entry[key] and _relative(entry[key], folder)
    if study.profile.experiments:
        settings["experiments"] = [_relative(file, folder) for file in study.profile.experiments]
    _pin_revisions(settings, study, _records(sections, MODELS))

    settings["data"] = _shipped_catalog_name(study) or _CATALOG_FILE
    if settings["data"] == _CATALOG_FILE:
        catalog = study.catalog.model_dump(mode="json") | {"root": _relative(study.catalog.root, folder)}
        _write_yaml(folder / _CATALOG_FILE, catalog)
    _write_yaml(folder / PARAMS_FILE, settings)


def _pin_revisions(settings: dict[str, Any], study: Study, models: list[dict[str, Any]]) -> None:
    commits = {(model["source"], model["revision"]): model["commit"] for model in models if "commit" in model}
    listed = [*settings["across_languages"]["models"], *settings["your_model"].get("others", [])]
    listed += settings["use"]["models"]
    entries = [*study.profile.across_languages.models, *study.profile.your_model.others, *study.profile.use.models]
    for model, entry in zip(listed, entries, strict=True):
        model["name"] = entry.shown_name()  # which would otherwise change with the revision
    for model in [*listed, *settings["nli"]["models"], settings["your_model"], settings["nli"]["translation"]]:
        named = (model.get("source") or model["translator"], model.get("revision"))
        if named in commits:
            model["revision"] = commits[named]


def _shipped_catalog_name(study: Study) -> str | None:
    """The name under which polyprobe comes with this very catalog, if it does."""
    name = study.catalog.name
    is_shipped_name = (shipped_root() / "params" / "data" / f"{name}.yaml").is_file()
    with suppress(InputError):  # A project of the user's own may lack that catalog.
        if is_shipped_name and load_catalog(name) == study.catalog:
            return name
    return None


def _relative(path: str, folder: Path) -> str:
    return Path(os.path.relpath(Path(path).expanduser(), folder.resolve())).as_posix()


def _write_yaml(path: Path, values: dict[str, Any]) -> None:
    """A file of this name that a report did not write is the user's, and may be the very profile of this run."""
    if path.exists() and not path.read_text("utf-8").startswith(_HEADING):
        raise file_error(path, None, "the report would replace this file", "Rename it, or give --out another folder.")
    write_text(path, _HEADING + yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None))
