"""Execute one notebook in a kernel of its own, show its progress, and say where and why it stopped.

The kernel is another process. It reports through two files in a scratch folder: lines of progress, which are passed
on as they come, and `runs.notes`, which are read when it has finished.
"""

import logging
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from polyprobe.errors import AnswersLeftOut, NotAvailable, WeightsLeftOut, file_error, suggest
from polyprobe.formats.files import write_atomically
from polyprobe.report._kernel import kernel_options
from polyprobe.report.parameters import cell_values
from polyprobe.runs import notes, provenance
from polyprobe.training.workspace import versions

DONE = "done"
NOT_RUN = "not run"  # the notebook stopped because a model or a data set cannot be had
FAILED = "failed"

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_POLL_SECONDS = 0.25  # between two looks at the progress file
# A store may be imported without some files. For each error that this gives: the tag of the cells that need them.
_TAG_OF_ERROR = {WeightsLeftOut.__name__: "needs-weights", AnswersLeftOut.__name__: "needs-answers"}
_SKIP_TAG = "skip-execution"  # nbclient's own
_SKIPPED = "Not run: this cell needs weights or answers that the store was imported without.\n"


def execute(
    notebook: Path,
    output: Path,
    parameters: Mapping[str, Any],
    settings: str,
    say: Callable[[str], None],
    failed: dict[str, str] | None = None,
    kernels_at_once: int = 1,
) -> tuple[str, str]:
    """Execute a notebook, and write it to `output` as far as it ran.

    Args:
        notebook: The notebook to run.
        output: Where the executed copy goes. Its metadata `polyprobe` records the run, for `sections` to read.
        parameters: Values for the notebook's parameters. One that has a parameter `batch` also gets True for that.
        settings: The hash of the settings that it uses, with which the copy is marked.
        say: Is called with each line of progress.
        failed: The jobs that have failed so far in this run, and are not tried again. This notebook's are added.
        kernels_at_once: How many notebooks run side by side, and so share the workers.

    Returns:
        The status, which is `DONE`, `NOT_RUN` or `FAILED`, and its cause, which is empty for `DONE`.
    """
    parameters = _checked_parameters(notebook, parameters)
    if failed is None:
        failed = {}
    with tempfile.TemporaryDirectory() as scratch:
        progress_file = Path(scratch) / "progress"
        scratch_copy = Path(scratch) / notebook.name
        notes.add(notes.FAILED, list(failed.items()), progress_file)
        with _relay_progress(progress_file, say):
            status, cause = _run_kernel(
                notebook, scratch_copy, parameters, kernel_options(progress_file, kernels_at_once)
            )
        executed = nbformat.read(scratch_copy, as_version=4)
        _mark_skipped_cells(executed)
        kinds = (notes.MISSING, notes.FILE, notes.PATTERN, notes.STORED, notes.UNCACHEABLE)
        noted = {kind: notes.read(kind, progress_file) for kind in kinds}
        libraries = _library_versions(notes.read(notes.VERSION, progress_file))
        sources = provenance.read(progress_file)
        failed.update(notes.read(notes.FAILED, progress_file))

    if noted[notes.MISSING]:
        status = FAILED
        reasons = ["some of its results are missing.", *noted[notes.MISSING], cause]
        cause = "\n".join(reason for reason in reasons if reason)
    executed.metadata.pop("widgets", None)  # a widget is of no use without its kernel
    executed.metadata["polyprobe"] = {
        "settings": settings,
        "parameters": {name: value for name, value in parameters.items() if name != "batch"},
        "status": status,
        "cause": cause,
        "versions": libraries,
        "provenance": sources,
        **noted,
    }
    with write_atomically(output) as temporary_path:
        nbformat.write(executed, temporary_path)
    return status, cause


def _checked_parameters(notebook: Path, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters, with `batch` if the notebook has it. Refuse an unknown one; papermill would only warn."""
    declared = cell_values(notebook)
    for name in parameters:
        if name not in declared:
            remedy = suggest(name, declared) if declared else "Tag the cell that defines it `parameters`."
            raise file_error(notebook, None, f"it has no parameter '{name}'", remedy)
    if "batch" in declared:
        return {**parameters, "batch": True}
    return dict(parameters)


def _run_kernel(
    notebook: Path,
    scratch_copy: Path,
    parameters: Mapping[str, Any],
    kernel: dict[str, Any],
    skipped_tags: tuple[str, ...] = (),
) -> tuple[str, str]:
    """Execute the notebook into `scratch_copy`, and return the status and its cause.

    If a cell needs a file that was left out of the store, the notebook starts again without all such cells.
    """
    # papermill reads the parameters cell line by line, and would warn of a value that holds an equals sign.
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        papermill.execute_notebook(
            _without_cells(notebook, skipped_tags, scratch_copy.parent) if skipped_tags else notebook,
            scratch_copy,
            parameters,
            progress_bar=False,
            request_save_on_cell_execute=False,  # It is still saved at the end, also after an error.
            **kernel,
        )
    except papermill.PapermillExecutionError as error:
        tag = _TAG_OF_ERROR.get(error.ename)
        if tag and tag not in skipped_tags:
            return _run_kernel(notebook, scratch_copy, parameters, kernel, (*skipped_tags, tag))
        if tag or error.ename == NotAvailable.__name__:
            return NOT_RUN, error.evalue
        return FAILED, _describe_error(notebook, error)
    except DeadKernelError:
        return FAILED, f"{notebook.name}: the kernel died, most likely for lack of memory. Lower compute.workers."
    return DONE, ""


def _without_cells(notebook: Path, tags: tuple[str, ...], folder: Path) -> Path:
    """Write a copy of the notebook in which the cells with these tags are not executed."""
    copy = nbformat.read(notebook, as_version=4)
    for cell in copy.cells:
        if set(tags) & set(cell.metadata.get("tags", [])):
            cell.metadata.tags.append(_SKIP_TAG)
    path = folder / f"partial-{notebook.name}"
    nbformat.write(copy, path)
    return path


def _mark_skipped_cells(executed: Any) -> None:
    for cell in executed.cells:
        tags = set(cell.metadata.get("tags", []))
        if _SKIP_TAG in tags and tags & set(_TAG_OF_ERROR.values()):
            cell.outputs = [nbformat.v4.new_output("stream", name="stderr", text=_SKIPPED)]


def _describe_error(notebook: Path, error: Any) -> str:
    """Name the cell, quote its code, and give the error with the jobs in which it arose."""
    lines = [f"{notebook.name}, cell In [{error.exec_count}]:"]
    lines += [f"    {line}" for line in error.source.splitlines()]
    lines.append(f"{error.ename}: {error.evalue}")
    traceback = _COLOUR_CODE.sub("", "\n".join(error.traceback))
    job_lines = re.findall(r"In the job '.*", traceback)
    lines += dict.fromkeys(job_lines)  # each once
    return "\n".join(lines)


def _library_versions(noted: list[str]) -> list[str]:
    """Return "name version" for the libraries that every run uses, and then for those that the kernel noted."""
    common = [f"{name} {version}" for name, version in versions().items()]
    return common + sorted(set(noted) - set(common))


@contextmanager
def _relay_progress(path: Path, say: Callable[[str], None]) -> Iterator[None]:
    """Pass each line that the kernel's jobs append to `path` on to `say`."""
    path.touch()
    stop = threading.Event()

    def follow_file() -> None:
        with path.open(encoding="utf-8") as file:
            is_last_round = False
            while not is_last_round:
                is_last_round = stop.wait(_POLL_SECONDS)
                for line in file.read().splitlines():
                    say(line)

    thread = threading.Thread(target=follow_file, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
