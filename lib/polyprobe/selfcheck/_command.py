"""The command `python -m polyprobe.selfcheck`."""

import argparse
import platform
import sys
from collections.abc import Sequence
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from polyprobe import __version__
from polyprobe.errors import InputError
from polyprobe.folders import output_root
from polyprobe.formats.files import as_path, write_json
from polyprobe.progress import duration
from polyprobe.selfcheck import _inference, _timing, _training
from polyprobe.selfcheck._comparing import compare
from polyprobe.selfcheck._worker import DIFFERS, ERROR, NOT_RUN, OK, Result, Task, run_tasks
from polyprobe.training import gpus
from polyprobe.training.device import pick_device

CHECKS = [*_training.CHECKS, *_inference.CHECKS]
_SOME_FAILED = 1
_BAD_INPUT = 2


def _choose_device(name: str) -> torch.device:
    """As `pick_device`, except that `auto` does not settle for the CPU."""
    problem = gpus.driver_problem()
    if name == "auto" and problem:
        raise InputError(problem)
    device = pick_device(name)
    if name == "auto" and device.type == "cpu":
        raise InputError(
            f"torch {torch.__version__} finds no GPU here. To rehearse on the CPU, run make gpu DEVICE=cpu, or give "
            "--device cpu."
        )
    return device


def _describe_machine(device_name: str) -> Result:
    device = pick_device(device_name)
    figures = {
        "polyprobe": __version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "torch": str(torch.__version__),
        "transformers": metadata.version("transformers"),
    }
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        figures["gpu"] = f"{card.name}, {card.total_memory / 2**30:.0f} GiB"
        figures["cuda"] = str(torch.version.cuda)
        figures["cudnn"] = str(torch.backends.cudnn.version())
    return Result(OK, figures, "; ".join(f"{name} {value}" for name, value in figures.items()))


def _translator_timings(size: _timing.Size, device: str) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for heads in _timing.translator_counts(size):
        name = f"time the bridge with {heads} heads" if heads else "time the Transformer"
        tasks[name] = partial(_timing.time_translator, heads, size, device)
    return tasks


def _run_and_record(tasks: dict[str, Task], record: dict[str, Any], path: Path) -> dict[str, Result]:
    """Print each result as it comes. The file is written after each, so that an interrupted run leaves its figures."""
    results = {}
    for name, result in zip(tasks, run_tasks(tasks.values()), strict=True):
        results[name] = result
        print(f"{result.status:8}{name}: {result.text}", flush=True)
        record["results"][name] = {"status": result.status, "seconds": round(result.seconds, 1), **result.figures}
        write_json(path, record)
    return results


def _check_device(device: torch.device, path: Path) -> int:
    size = _timing.REHEARSAL if device.type == "cpu" else _timing.PAPER
    translator_timings = _translator_timings(size, str(device))
    tasks: dict[str, Task] = {"machine": partial(_describe_machine, str(device))}
    tasks |= {check.name: partial(compare, check, str(device)) for check in CHECKS}
    tasks |= translator_timings
    tasks["time BERT"] = partial(_timing.time_bert, size, str(device))

    print(f"Checking {device} against the CPU. Each figure is a relative difference, followed by its tolerance.")
    print(f"The timings are at {size.name}.", flush=True)
    record: dict[str, Any] = {"device": str(device), "timed at": size.name, "results": {}}
    results = _run_and_record(tasks, record, path)

    if all(results[name].status == OK for name in translator_timings):
        models = sum(results[name].figures["models"] for name in translator_timings)
        hours = sum(results[name].figures["hours"] for name in translator_timings)
        record["translators"] = {"models": models, "hours": hours}
        print(f"\nTraining the {models} translators on this one device would take {hours:.0f} hours at {size.name}.")
    statuses = [result.status for result in results.values()]
    failures = statuses.count(DIFFERS) + statuses.count(ERROR)
    record["failures"] = failures
    write_json(path, record)

    seconds = sum(result.seconds for result in results.values())
    print(f"{statuses.count(OK)} ok, {failures} failed and {statuses.count(NOT_RUN)} not run, in {duration(seconds)}.")
    print(f"The figures are in {path}. The file holds no names or paths, so you can send it to us.")
    return _SOME_FAILED if failures else 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run the checks and the timings, and return the exit status."""
    parser = argparse.ArgumentParser(
        prog="python -m polyprobe.selfcheck",
        description="Compare every trainer, decoder, encoder and probe on a GPU with the CPU, and time the training.",
    )
    parser.add_argument("--device", default="auto", help="auto (a GPU), cuda, cuda:N, mps, or cpu for a rehearsal")
    parser.add_argument("--out", type=as_path, metavar="FILE", help="where the figures go; default: reports/gpu.json")
    arguments = parser.parse_args(argv)
    try:
        device = _choose_device(arguments.device)
        return _check_device(device, arguments.out or output_root() / "reports" / "gpu.json")
    except (InputError, OSError) as error:
        print(f"polyprobe: {error}", file=sys.stderr)
        return _BAD_INPUT
