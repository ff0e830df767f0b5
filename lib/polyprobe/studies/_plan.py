"""Every job of a study, listed without running, downloading or translating anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe._errors import NotAvailable
from polyprobe.data import _downloads
from polyprobe.runs import _pool, _process
from polyprobe.runs._job import Absent, Job, with_needs
from polyprobe.runs._store import Store
from polyprobe.studies import _across, _human, _morphology, _nli_quality, _nli_runs, _probing, _structure, _syntax
from polyprobe.studies._costs import Costs
from polyprobe.studies._nli_translation import own_translator
from polyprobe.studies._study import Study
from polyprobe.studies._subject import your_model
from polyprobe.studies._translation import translation_scores

_PARTS: dict[str, Callable[[Study], object]] = {
    "translators": translation_scores,
    "probing tasks": _probing.probing_scores,
    "self-attention": _syntax.attention_by_head,
    "bridge phrases": _syntax.bridge_scores,
    "structural probe": _structure.structural_scores,
    "own NLI translator": own_translator,
    "NLI statistics": _nli_quality.nli_statistics,
    "translation checks": _nli_quality.translation_checks,
    "example sets": _nli_quality.example_sets,
    "released ratings": lambda study: study.profile.nli.quality.ratings == "released" and _nli_quality.ratings(study),
    "Table 4": _nli_runs.pretrained_encoders,
    "Table 8": lambda study: _nli_runs.pretrained_encoders(study, english=True),
    "Table 5": lambda study: _morphology.morphological_parsers(study, subsets=True),
    "Table 6": _human.human_translations,
    "your model: probing": lambda study: your_model(study).probing_scores(),
    "your model: attention": lambda study: your_model(study).attention_by_head(),
    "your model: structure": lambda study: your_model(study).structural_scores(),
    "before and after NLI": _across.fine_tuning_effect,
    "frozen NLI": _across.frozen_nli,
}


class _Listed(Exception):
    """Ends an experiment at the point where it would read its results."""


@dataclass(frozen=True)
class _Listing(Store):
    asked: list[Job] = field(default_factory=list)

    def run(self, jobs: Sequence[Job]) -> list[Path]:
        self.asked.extend(jobs)
        return [self.folder(job) for job in jobs]


class _Planning(Study):
    _planning = True

    def __init__(self, study: Study) -> None:
        self.listing = _Listing(study._store.root)
        super().__init__(study.profile, study.catalog, self.listing, ())
        self._rooted = study._rooted

    def _files(self, entry: str) -> list[Any]:
        is_download = any(Path(entry).is_relative_to(download.folder) for download in self.catalog.downloads)
        if is_download and not _downloads.matches(Path(self._rooted.root), entry):
            return [Absent(entry)]
        return super()._files(entry)

    def _file(self, entry: str) -> Path:
        return found if isinstance(found := self._files(entry)[0], Absent) else super()._file(entry)  # type: ignore[return-value]

    def _gather(self, jobs: Sequence[tuple[dict[str, Any], Job]], table: str) -> pd.DataFrame:
        self.listing.run([job for _, job in jobs])
        raise _Listed


def listed(study: Study) -> tuple[list[Job], dict[str, str]]:
    """The jobs, and why some parts of the study have none."""
    planning, missing = _Planning(study), {}
    for name, part in _PARTS.items():
        try:
            part(planning)
        except _Listed:
            pass
        except NotAvailable as error:
            missing[name] = str(error)
    sources = [model.source for model in study.profile.nli.models] if study.catalog.nli else []
    for source in (s for s in sources if not s.startswith("tiny:") and not Path(s).expanduser().is_dir()):
        if reason := _nli_runs.unreachable(planning, source):
            missing[f"fine-tuning {source}"] = reason
    return with_needs(planning.listing.asked), missing


def plan(study: Study) -> pd.DataFrame:
    """A row per job: step, label, status, seconds and bytes.

    A job that is "done" has its recorded figures. One "to do" has rough ones, from a few timed steps of a model of
    its size on this machine; they are missing for steps that only prepare data. A part that cannot be run has one row,
    whose status says why.
    """
    (jobs, missing), store = listed(study), study._store
    threads = store.slurm.cpus if store.slurm else _pool.size(store.workers, store.device)[1]
    rows: list[tuple[Any, ...]] = []
    costs = Costs(store)
    with _process.using(store.device, threads):
        for job in jobs:
            if manifest := store.manifest(job):
                rows.append((job.step, job.label, "done", manifest["seconds"], sum(manifest["files"].values())))
            else:
                rows.append((job.step, job.label, "to do", *costs(job)))
    rows += [("", name, f"not run: {reason}", None, None) for name, reason in missing.items()]
    table = pd.DataFrame(rows, columns=["step", "label", "status", "seconds", "bytes"])
    return table.astype({"seconds": float, "bytes": float})
