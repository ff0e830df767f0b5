"""Find the experiments and the steps that the modules of `studies` declare.

A module declares its experiments in a dict called EXPERIMENTS, from a name to a function of a study. It declares a
step by holding a `Step` at its top level. A new module therefore needs no entry anywhere else.
"""

import importlib
import pkgutil
from collections.abc import Callable, Collection
from types import ModuleType

from polyprobe.runs.job import Step
from polyprobe.studies.study import Study

Experiment = Callable[[Study], object]

# The notebooks that run the experiments of each part of `studies`.
_NOTEBOOKS_OF_PART = {
    "polyprobe.studies.marecek": range(1, 9),
    "polyprobe.studies.budur": range(9, 14),
    "polyprobe.studies.own_model": range(14, 15),
    "polyprobe.studies.across_papers": range(14, 15),
    "polyprobe.studies.across_languages": range(15, 16),
}


def _modules_in(package_name: str) -> list[ModuleType]:
    package = importlib.import_module(package_name)
    entries = pkgutil.walk_packages(package.__path__, prefix=f"{package_name}.")
    return [importlib.import_module(entry.name) for entry in entries]


def _is_run_by(module: ModuleType, notebooks: Collection[int]) -> bool:
    """A module of no known part may be run by any notebook."""
    for part, its_notebooks in _NOTEBOOKS_OF_PART.items():
        if module.__name__.startswith(part):
            return any(number in its_notebooks for number in notebooks)
    return True


def find_experiments(package_name: str = "polyprobe.studies", notebooks: Collection[int] = ()) -> dict[str, Experiment]:
    """The experiments of all modules in a package and below it, by name.

    With `notebooks`, a part of `studies` is left out if none of those notebooks runs it.
    """
    experiments: dict[str, Experiment] = {}
    for module in _modules_in(package_name):
        if notebooks and not _is_run_by(module, notebooks):
            continue
        for name, experiment in getattr(module, "EXPERIMENTS", {}).items():
            if name in experiments:
                raise ValueError(f"{module.__name__} declares the experiment '{name}', and so does another module.")
            experiments[name] = experiment
    return experiments


def find_steps() -> list[Step]:
    """Each step once, though several modules may import it."""
    values = [value for module in _modules_in("polyprobe.studies") for value in vars(module).values()]
    return list(dict.fromkeys(value for value in values if isinstance(value, Step)))
