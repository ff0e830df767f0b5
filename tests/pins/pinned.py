"""What must not move by accident: job keys, public signatures and the result tables of `quick`.

Each is kept in a JSON file beside this one. After a change that is meant to move one, record it again and read the
diff:

    python tests/pins/pinned.py keys        # or signatures, or tables
"""

import hashlib
import importlib
import inspect
import json
import os
import sys
import tempfile
from collections import defaultdict
from importlib import metadata
from itertools import product
from pathlib import Path
from unittest import mock

import joblib
import pandas as pd

from polyprobe import studies
from polyprobe.experiments.listing import list_jobs

FOLDER = Path(__file__).parent
PROFILES = ["quick", "laptop", "laptop-plain", "laptop-short", "laptop-bfloat16", "rehearsal", "paper"]
CATALOGS = ["builtin", "official"]
PACKAGES = [
    "data",
    "text",
    "stats",
    "config",
    "experiments",
    "nmt",
    "encoders",
    "probes",
    "senteval",
    "behaviour",
    "nli",
    "studies",
    "views",
]
# Classes that public functions return, and that no `__all__` lists.
RETURNED_CLASSES = {
    "your_model": "polyprobe.studies.own_model:ProbedModel",
    "tree_probe": "polyprobe.probes.fitted_trees:TreeProbe",
    "word_probe": "polyprobe.probes.label_probe:LabelProbe",
    "parse": "polyprobe.probes.fitted_trees:Parse",
    "table": "polyprobe.drawing.tables:Table",
    "explorer": "polyprobe.drawing.explorers.base:Explorer",
}


def read(name):
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def job_keys(profile, catalog, store):
    """For each step, the number of its jobs and a digest of their keys.

    The hub and the morphological parsers are replaced, so that the list is the same on every machine.
    """
    with (
        mock.patch("polyprobe.experiments.study.current_commit", return_value="0" * 40),
        mock.patch("polyprobe.studies.budur.morphology.require_parser"),
        mock.patch.dict(
            os.environ, {f"POLYPROBE_{name}": str(store / name) for name in ("DATA", "USER_DATA", "DOWNLOADS")}
        ),
    ):
        jobs = list_jobs(studies.load(profile, catalog, ["nli.morphology.boun_url=null"], store=store)).jobs
    keys_by_step = defaultdict(list)
    for job in jobs:
        keys_by_step[job.description["step"]].append(job.key)
    return {step: f"{len(keys)} jobs, {digest(' '.join(sorted(keys)))}" for step, keys in sorted(keys_by_step.items())}


def all_job_keys():
    pins = {}
    with tempfile.TemporaryDirectory() as store:
        for profile, catalog in product(PROFILES, CATALOGS):
            pins[f"{profile} on {catalog}"] = job_keys(profile, catalog, Path(store))
    return pins


def call_form(function):
    """The signature without its annotations: the names, order, kinds and defaults of the arguments."""
    signature = inspect.signature(function)
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return str(inspect.Signature(parameters))


def class_members(name, kind):
    members = {f"{name}.{field}": "attribute" for field in getattr(kind, "__annotations__", {})}
    for owner in kind.__mro__:
        if not owner.__module__.startswith("polyprobe"):
            continue
        for attribute in vars(owner):
            member = getattr(kind, attribute, None)
            members[f"{name}.{attribute}"] = call_form(member) if callable(member) else "attribute"
    return {name: form for name, form in members.items() if "._" not in name}


def signatures():
    """Every name in an `__all__`, and the methods and fields of the classes that a user gets."""
    found = {}
    for package in PACKAGES:
        module = importlib.import_module(f"polyprobe.{package}")
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.ismodule(member):
                found[f"{package}.{name}"] = "module"
            elif name in ("Study", "Translator", "Encoder", "Edit"):  # these come from a function
                found[f"{package}.{name}"] = "class"
            else:
                found[f"{package}.{name}"] = call_form(member)
            if inspect.isclass(member):
                found |= class_members(f"{package}.{name}", member)
    for name, place in RETURNED_CLASSES.items():
        module_name, class_name = place.split(":")
        found |= class_members(f"{name}()", getattr(importlib.import_module(module_name), class_name))
    return dict(sorted(found.items()))


def is_exported(name):
    return name.count(".") == 1 and "()" not in name


def public_signatures():
    """A class also has members for the library's own use, so a member is public only if the file already lists it."""
    pins = read("signatures")
    return {name: form for name, form in signatures().items() if is_exported(name) or name in pins}


# Functions of a study whose tables do not depend on the processor, since no model is trained for them.
MODEL_FREE_TABLES = [
    "intersection",
    "corpus_splits",
    "subword_counts",
    "probing_tasks",
    "task_coverage",
    "tree_sources",
    "nli_statistics",
    "translation_checks",
    "example_sets",
    "ratings",
    "nli_splits",
    "human_splits",
]
TRAINED_TABLES = [
    "training_history",
    "trained_models",
    "translations",
    "translation_scores",
    "probing_scores",
    "probing_controls",
    "attention_by_head",
    "attention_by_layer",
    "attention_controls",
    "bridge_scores",
    "structural_scores",
    "structural_words",
    "structural_controls",
    "model_measures",
    "training_budgets",
    "trends",
    "machine_translations",
    "parser_statistics",
    "stemmed_pairs",
    "fine_tuning_effect",
    "frozen_nli",
]
# These hold times and paths.
UNPINNED_COLUMNS = {"seconds", "tokens_per_second", "types_per_minute", "tokens_per_minute"}
UNPINNED_COLUMNS |= {"folder", "file", "english_file"}


def result_tables(study):
    """Every result table of a study, by name."""
    tables = {name: getattr(studies, name)(study) for name in MODEL_FREE_TABLES + TRAINED_TABLES}
    for paper in ("marecek", "budur"):
        tables[f"verdicts, {paper}"] = studies.verdicts(study, paper)
    nli_results = {
        "Table 4": studies.pretrained_encoders(study),
        "Table 5": studies.morphological_parsers(study, subsets=True),
        "Table 6": studies.human_translations(study),
        "Table 8": studies.pretrained_encoders(study, english=True),
        "Table 9": studies.human_translations(study, machine=True),
    }
    for name, results in nli_results.items():
        tables[f"{name}, accuracy"] = results.accuracy
        tables[f"{name}, curves"] = results.curves
        tables[f"{name}, predictions"] = results.predictions
    tables["Table 4, intervals"] = studies.accuracy_intervals(nli_results["Table 4"])
    tables["Table 4, paired tests"] = studies.paired_tests(nli_results["Table 4"])
    model = studies.your_model(study)
    for name in ("probing_scores", "probing_controls", "attention_by_head", "structural_scores", "structural_controls"):
        tables[f"your model, {name}"] = getattr(model, name)()
    return tables


def column_digests(table: pd.DataFrame):
    """`name=digest` for each column in order, over its values in order. Numbers count to 9 digits."""
    columns = []
    for name in table:
        values = [f"{value:.9g}" if isinstance(value, float) else value for value in table[name].tolist()]
        columns.append(f"{name}=" if name in UNPINNED_COLUMNS else f"{name}={digest(repr(values))[:6]}")
    return columns


def arithmetic():
    """What decides the last digits of a trained model: the processor, the threads and the libraries."""
    processor_file = Path("/proc/cpuinfo")
    lines = processor_file.read_text().splitlines() if processor_file.exists() else []
    processor = sorted({line for line in lines if line.startswith(("cpu family", "model", "flags", "CPU part"))})
    libraries = ("torch", "numpy", "scipy", "scikit-learn", "pandas", "transformers")
    return {
        "processor": digest(repr(processor)),
        "cores": joblib.cpu_count(),
        **{name: metadata.version(name) for name in libraries},
    }


def all_tables():
    tables = result_tables(studies.load("quick"))
    return {"arithmetic": arithmetic(), "tables": {name: " ".join(column_digests(t)) for name, t in tables.items()}}


if __name__ == "__main__":
    recorders = {"keys": all_job_keys, "signatures": public_signatures, "tables": all_tables}
    for name in sys.argv[1:]:
        (FOLDER / f"{name}.json").write_text(json.dumps(recorders[name](), indent=1) + "\n", "utf-8")
