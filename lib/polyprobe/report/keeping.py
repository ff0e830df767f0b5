"""Decide whether a notebook's page can be kept, or the notebook must run again.

After a notebook has run, a record of all that its page rests on is saved in the report's folder `.records/`: the
`conditions` of the run, and the facts that `runs.tracing` saw. The page is kept for as long as all of those hold.
Where that cannot be told, the notebook runs.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.config.folders import user_data
from polyprobe.errors import InputError
from polyprobe.formats.files import read_json, write_text
from polyprobe.runs import facts
from polyprobe.runs.facts import Fact
from polyprobe.runs.tracing import Trace

_REPORT = "report"  # the name of the record of the report as a whole
_REPORT_FILES = ("*.html", "*.ipynb", "*.js", "*.yaml", "tables/*")
_QUOTED_TEXT = re.compile(r"""(?<=["'])[^"'\n]+(?=["'])""")


class _Record(NamedTuple):
    conditions: dict[str, str]
    facts: list[Fact]
    doubts: list[str]


class Keeper:
    """The records of the report in `folder`, for a run under these conditions."""

    def __init__(self, folder: Path, conditions: dict[str, str]) -> None:
        self._folder = folder.absolute()
        self._conditions = conditions
        self._values_now: dict[tuple[str, str], Any] = {}  # notebooks share most facts, which are observed once
        self._earlier_in_run: list[str] = []  # the names of the notebooks that this run has kept or executed

    def has_page(self, notebook: Path) -> bool:
        return (self._folder / notebook.name).exists()

    def reason_to_run(self, notebook: Path) -> str | None:
        """A clause that says why the notebook must run, or None if its page can be kept."""
        record = self._read(notebook.stem)
        if record is None:
            return "there is no record of its last run"
        if record.doubts:
            return record.doubts[0]
        for name in self._conditions | record.conditions:
            if self._conditions.get(name) != record.conditions.get(name):
                return f"{name} has changed"
        for fact in record.facts:
            value_now = self._observe(fact)
            if value_now != fact.value:
                return facts.describe_change(fact, value_now)
        return None

    def keep(self, notebook: Path) -> None:
        self._earlier_in_run.append(notebook.stem)

    def save(self, notebook: Path, source: Sequence[Fact], trace: Trace) -> None:
        """Record a notebook that has just run. `source` is what `source_facts` gave before it started."""
        self._values_now.clear()
        executed_copy = facts.current(facts.PATH, self._folder / notebook.name)
        seen = _as_the_notebook_left_them([*source, *trace.facts], trace.written)
        all_facts = [*seen, executed_copy, *_hub_facts(seen)]
        self._write(notebook.stem, _Record(self._conditions, all_facts, trace.doubts))
        self._accept_new_translations(trace)
        self._earlier_in_run.append(notebook.stem)

    def save_report(self, notebooks: Sequence[Path]) -> None:
        """Record the report that has just been written from these notebooks."""
        self._write(_REPORT, self._report_record(notebooks))

    def has_nothing_to_do(self, chosen: Sequence[Path], notebooks: Sequence[Path]) -> bool:
        """Whether the chosen notebooks can all be kept, and the report of all `notebooks` would come out the same."""
        if self._read(_REPORT) != self._report_record(notebooks):
            return False
        shown = [notebook for notebook in notebooks if notebook in chosen or self.has_page(notebook)]
        return all(self.reason_to_run(notebook) is None for notebook in shown)

    def _report_record(self, notebooks: Sequence[Path]) -> _Record:
        outputs = [path for pattern in _REPORT_FILES for path in sorted(self._folder.glob(pattern))]
        stamps = [facts.current(facts.PATH, path) for path in [*notebooks, *outputs]]
        return _Record(self._conditions, stamps, doubts=[])

    def _accept_new_translations(self, trace: Trace) -> None:
        """Keep the run's earlier pages when this notebook has added to a journal of translations that they read.

        A translation is never replaced, so the sentences that those pages used have the same translations as before.
        """
        journals = [path for path in trace.written if Path(path).parent == user_data() / "translations"]
        outdated = [fact for fact in trace.facts if fact.subject in journals]
        if not outdated:
            return
        for name in self._earlier_in_run:
            record = self._read(name)
            if record is not None:
                updated = [facts.current(old.kind, old.subject) if old in outdated else old for old in record.facts]
                self._write(name, record._replace(facts=updated))

    def _observe(self, fact: Fact) -> Any:
        key = (fact.kind, fact.subject)
        if key not in self._values_now:
            self._values_now[key] = facts.observe(fact.kind, fact.subject)
        return self._values_now[key]

    def _record_path(self, name: str) -> Path:
        return self._folder / ".records" / f"{name}.json"

    def _read(self, name: str) -> _Record | None:
        """None if the record is missing or damaged, or has another version's form."""
        try:
            record = _Record(**read_json(self._record_path(name)))
            return record._replace(facts=[Fact(*fact) for fact in record.facts])
        except (OSError, InputError, TypeError):
            return None

    def _write(self, name: str, record: _Record) -> None:
        write_text(self._record_path(name), json.dumps(record._asdict()))


def source_facts(notebook: Path) -> list[Fact]:
    """The notebook's file, and each file whose name its code quotes, which compiled code may open unseen."""
    stamp = facts.current(facts.PATH, notebook)
    quoted = []
    for cell in read_json(notebook)["cells"]:
        if cell["cell_type"] == "code":
            quoted += _QUOTED_TEXT.findall("".join(cell["source"]))
    candidates = [facts.current(facts.PATH, Path(text).absolute()) for text in dict.fromkeys(quoted)]
    return [stamp, *(fact for fact in candidates if fact.value is not None)]


def _as_the_notebook_left_them(first_looks: Iterable[Fact], written: Iterable[str]) -> list[Fact]:
    """Observe again what the notebook changed itself, such as a job that it found missing and then computed.

    Every other fact keeps its first value. So a file that somebody edits while the notebook runs counts as changed.
    """
    written_paths = {Path(path) for path in written}
    folders_above = {folder for path in written_paths for folder in path.parents}
    result = []
    for fact in first_looks:
        path = Path(fact.subject)
        is_own_change = path in folders_above or not written_paths.isdisjoint([path, *path.parents])
        # The kernel notes only a variable's name, since it has variables that this process lacks.
        if is_own_change or fact.kind == facts.VARIABLE:
            fact = facts.current(fact.kind, fact.subject)
        result.append(fact)
    return result


def _hub_facts(seen: Iterable[Fact]) -> list[Fact]:
    """A notebook that looked up a branch in the hub's cache used that commit, and the hub may move on from it."""
    branch_files = [fact.subject for fact in seen if facts.HUB_BRANCH_FILE.search(Path(fact.subject).as_posix())]
    commits = [Fact(facts.HUB, path, facts.commit_in_cache(path)) for path in branch_files]
    # The hub's client also looks there for names that are no branch: commits, and its own scratch files.
    return [fact for fact in commits if fact.value is not None]
