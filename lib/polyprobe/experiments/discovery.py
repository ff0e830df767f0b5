"""Find the experiments, the steps and the topics that studies declare.

A module declares its experiments in a dict called EXPERIMENTS, from a name to a function of a study. It declares a
step by holding a `Step` at its top level. A module of `studies` needs no entry anywhere else, and one of the user's is
named in a profile's `experiments`.
"""

import importlib
import pkgutil
import runpy
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.errors import InputError, file_error
from polyprobe.experiments.study import Study
from polyprobe.runs.job import Step

Experiment = Callable[[Study], object]
Names = dict[str, Any]  # what a module defines

_STUDIES = "polyprobe.studies"


class Topic(NamedTuple):
    """A study, as a report introduces it. Its package holds one as TOPIC."""

    heading: str  # above its results
    title: str
    question: str
    roles: tuple[str, ...]  # of the catalog, whose data it uses
    authors: str = ""  # of the paper that it reproduces, if any
    papers_answer: str = ""
    runs_in_order: bool = False  # whether its notebooks write files outside the store, which later ones read


def _modules(own_files: Sequence[str] = ()) -> dict[str, Names]:
    """Every module of the studies, and then the user's files."""
    entries = pkgutil.walk_packages(importlib.import_module(_STUDIES).__path__, prefix=f"{_STUDIES}.")
    modules = {entry.name: vars(importlib.import_module(entry.name)) for entry in entries}
    for file in own_files:
        if not Path(file).is_file():
            raise file_error(file, None, "no such file", "Correct the path in the profile's `experiments`.")
    return modules | {file: runpy.run_path(file) for file in own_files}


def find_experiments(notebooks: Collection[int] = (), own_files: Sequence[str] = ()) -> dict[str, Experiment]:
    """The experiments of the studies and of the user's files, by name.

    With `notebooks`, a module is left out if it or its package has NOTEBOOKS, and none of those is among them.
    """
    modules = _modules(own_files)
    experiments: dict[str, Experiment] = {}
    for module_name, names in modules.items():
        of_package = modules.get(module_name.rpartition(".")[0], {})
        its_notebooks: Any = names.get("NOTEBOOKS", of_package.get("NOTEBOOKS", notebooks))
        if notebooks and set(notebooks).isdisjoint(its_notebooks):
            continue
        for name, experiment in names.get("EXPERIMENTS", {}).items():
            if name in experiments:
                raise InputError(f"{module_name} declares the experiment '{name}', as another module does. Rename it.")
            experiments[name] = experiment
    return experiments


def find_steps(own_files: Sequence[str] = ()) -> list[Step]:
    """Each step once, though several modules may import it."""
    values = [value for names in _modules(own_files).values() for value in names.values()]
    return list(dict.fromkeys(value for value in values if isinstance(value, Step)))


def find_topics() -> dict[str, Topic]:
    """By the name of the study's package, which a notebook gives as its `topic`."""
    packages = [names for names in _modules().values() if "TOPIC" in names]
    in_order = sorted(packages, key=lambda names: min(names["NOTEBOOKS"]))
    return {names["__name__"].rpartition(".")[2]: names["TOPIC"] for names in in_order}
