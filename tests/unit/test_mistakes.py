"""Every public function, called as a newcomer might. Each call works, or raises an InputError."""

import inspect
import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from hub_models import build
from tokenizers import Tokenizer

from polyprobe import InputError, config, data, encoders, nli, nmt, probes, senteval, stats, studies, text, views
from polyprobe.data.nli_pairs import LABELS
from polyprobe.data.treebank import as_conllu

PACKAGES = [config, data, encoders, nli, nmt, probes, senteval, stats, studies, text, views]
FAST = {"hidden": [0], "weight_decay": [0.0], "max_epochs": 1}
TREES = data.examples()[:3]
TASK = pd.DataFrame({"split": ["train", "dev", "test"] * 4, "label": ["a", "b"] * 6, "sentence": list("abcdefghijkl")})
PAIRS = pd.DataFrame(
    {"premise": "It snows.", "hypothesis": ["It is cold.", "It is late.", "It is hot."], "label": LABELS}
)
# In place of any argument: nothing, a name, a number, an empty list, strings, and a table of something else.
WRONG = [None, "nonsense", 3, -0.5, [], ["a b", "c"], pd.DataFrame({"x": [1, 2]})]


@pytest.fixture(scope="module")
def made(tmp_path_factory, toy_text):
    folder = tmp_path_factory.mktemp("mistakes")
    model = build("bert", folder, toy_text)[0]
    data.write_nli(PAIRS, folder / "pairs.jsonl")
    (folder / "task.txt").write_text("tr\ta\tWe go")
    (folder / "trees.conllu").write_text(as_conllu(TREES[0]))
    return SimpleNamespace(folder=folder, model=model, encoder=encoders.load(model))


def good_calls(made):
    """A call that works for each function, with every argument named."""
    folder = made.folder
    encoder = made.encoder
    on_task = {"encoder": encoder, "task": TASK, "seed": 1, "device": "cpu", **FAST}
    on_trees = {"encoder": encoder, "train": TREES, "dev": TREES, "layers": [1], "rank": 2, "max_epochs": 1}
    encoded = encoder.encode(TREES, attention=True)[0]
    probe = probes.tree_probe(**on_trees)
    sets = nli.sample_sets(PAIRS, PAIRS, 1, "dev")
    plan = nli.assign_raters(sets, 2, 2)
    ratings = plan.assign(score=4, label="neutral")
    predictions = PAIRS.assign(predicted="neutral")
    titled = {"title": "", "source": ""}
    table = [[1, 2], [3, 3], [5, 4]]
    return {
        config.load_profile: {"name": "quick", "overrides": []},
        config.load_catalog: {"name": "builtin"},
        data.complete_splits: {"task": TASK, "seed": 0},
        data.labelled: {"pairs": PAIRS},
        data.read_nli: {"path": folder / "pairs.jsonl"} | dict.fromkeys(["language", "encoding", "labels", "columns"]),
        data.read_parallel: {"files": {"en": folder / "task.txt"}, "encoding": None},
        data.read_probing_task: {"path": folder / "task.txt", "encoding": None},
        data.read_treebank: {"conllu": folder / "trees.conllu", "trees": None},
        data.write_nli: {"pairs": PAIRS, "path": folder / "out.jsonl"},
        data.Sentence: {"words": ["a", "b"], "upos": ["X", "X"], "heads": [0, 1], "spans": None, "text": None},
        text.lower: {"string": "I", "language": "tr"},
        text.stemmer: {"name": "boun", "url": "unused", "cache": None},
        encoders.load: {"name_or_path": made.model, "pooling": "mean", "device": "cpu", "dtype": "float32"},
        encoders.untrained: {"encoder": encoder, "seed": 1},
        encoders.from_arrays: {"sentences": [["a"]], "states": [np.ones((1, 2))], "attention": None, "layers": None},
        encoders.pair_attention: {"encoder": encoder, "premise": "a", "hypothesis": "a", "part": "whole pair"},
        encoder.encode: {"sentences": [["a"]], "layers": [1]},
        encoder.encode_text: {"texts": ["a"], "layers": [1]},
        probe.parse: {"words": ["a"], "layer": 1},
        probes.sentence: on_task | {"layers": [1]},
        probes.controls: on_task | {"layer": 1, "shuffles": 2},
        probes.description_length: on_task | {"layers": [1]},
        probes.structural: on_trees | {"test": TREES},
        probes.tree_probe: on_trees,
        probes.attention: {"encoder": encoder, "sentences": TREES},
        probes.attention_baselines: {"sentences": TREES, "word_ids": None, "over": "words"},
        probes.attention_phrases: {"weights": np.eye(2), "reading": "runs"},
        probes.attention_scores: {"weights": np.eye(5), "sentence": TREES[1], "word_ids": None},
        probes.bridge_phrases: {"weights": np.eye(2), "threshold": 0.1},
        probes.directed_tree: {"distances": np.eye(2), "depths": [0, 1]},
        probes.sharpen: {"weights": np.eye(2)},
        senteval.callbacks: {"encoder": encoder, "layer": 1},
        senteval.SE: {"params": {"task_path": folder}, "batcher": print},
        nmt.translation_scores: {"translations": ["a b", "c"], "references": ["a b", "c"]},
        stats.difference: {"first": [1, 2], "second": [2, 4], "level": 0.9},
        stats.slope: {"values": [1, 2, 4], "x": [1, 2, 3], "covariates": None},
        stats.bootstrap_mean: {"values": [1, 2], "clusters": None, "seed": 0},
        stats.paired_difference: {"first": [1, 2], "second": [2, 4]},
        stats.verdict: {"estimate": stats.difference([1, 2]), "expected": "none", "bound": 1},
        stats.icc: {"ratings": table},
        stats.krippendorff_alpha: {"ratings": table, "level": "ordinal"},
        nli.corpus_statistics: {"pairs": PAIRS, "language": "tr"},
        nli.hypothesis_only: {"train": PAIRS, "test": PAIRS, "language": "en"},
        nli.check_translation: {"english": PAIRS, "translated": PAIRS, "language": "de"},
        nli.negation_splits: {
            "sentences": ["gelmedi"],
            "tokenizer": Tokenizer.from_file(f"{made.model}/tokenizer.json"),
        },
        nli.sample_sets: {"english": PAIRS, "translated": PAIRS, "sets": 1, "fold": "dev"},
        nli.assign_raters: dict(zip(inspect.signature(nli.assign_raters).parameters, [sets, 2, 2], strict=False)),
        nli.export_sheets: {"plan": plan, "folder": folder / "sheets", "kind": "csv"},
        nli.read_ratings: {"folder": folder / "sheets"},
        nli.majority_labels: {"ratings": ratings},
        nli.quality_table: {"ratings": ratings},
        nli.agreement: {"ratings": ratings},
        studies.load: {"profile": "quick", "data": None, "overrides": [], "store": None},
        studies.claims: {"paper": "budur"},
        studies.published: {"table": 4},
        studies.scenarios: {"languages": ["de", "fi"], "targets": None},
        views.table: {"frame": PAIRS, **titled, "digits": 1},
        views.confusion: dict(zip(inspect.signature(views.confusion).parameters, [predictions, "", ""], strict=False)),
        views.confusion_explorer: {"predictions": predictions, "models": None},
        views.attention_head: {"encoded": encoded, "sentence": TREES[0], "layer": 1, "head": 1},
        views.attention_overview: {"encoded": encoded, "sentence": TREES[0], "measure": None},
        views.attention_by_head: {"scores": probes.attention(encoder, TREES), **titled, "target": "phrases"},
        views.attention_explorer: {"models": encoder, "sentences": TREES, "text": None},
        views.tree_explorer: {"probes": probe, "sentences": TREES},
        views.probing_by_layer: {"scores": probes.sentence(**on_task), **titled, "controls": None},
        views.structure_by_layer: {"scores": probes.structural(test=TREES, **on_trees), **titled, "untrained": None},
        views.save: {"figure": views.confusion(predictions, "", ""), "path": folder / "figure.html"},
    }


def raw_error(function, arguments):
    """A line on the error, unless the call works or raises an InputError."""
    try:
        function(**arguments)
    except InputError:
        return None
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:120]
    return None


@pytest.mark.slow
def test_one_wrong_argument_in_a_call_that_works(made, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # "nonsense" is a fine name for a new file
    raw = []
    with warnings.catch_warnings(action="ignore"):
        for function, arguments in good_calls(made).items():
            function(**arguments)
            for name in arguments.keys() - FAST.keys():
                for wrong in WRONG:
                    error = raw_error(function, arguments | {name: wrong})
                    if error:
                        raw.append(f"{function.__qualname__}({name}={wrong!r:.20}): {error}")
            if (tmp_path / "nonsense").is_file():
                (tmp_path / "nonsense").unlink()
    assert not raw, "\n".join(raw)


def test_every_public_function_with_all_its_arguments_wrong(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    raw = []
    for package in PACKAGES:
        for function in filter(inspect.isfunction, (getattr(package, name) for name in package.__all__)):
            parameters = inspect.signature(function).parameters.values()
            needed = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
            for wrong in WRONG:
                error = raw_error(function, dict.fromkeys(needed, wrong))
                if error:
                    raw.append(f"{package.__name__}.{function.__name__}({wrong!r:.20}): {error}")
    assert not raw, "\n".join(raw)


def test_what_a_newcomer_writes_gives_the_same_result(made):
    expected = probes.sentence(made.encoder, TASK, [0, 1], **FAST)
    for layers in (np.arange(2), range(2), iter([0, 1])):
        pd.testing.assert_frame_equal(probes.sentence(made.encoder, TASK, layers, **FAST), expected)
    one = probes.sentence(made.encoder, TASK, 0, hidden=0, weight_decay=np.zeros(1), max_epochs=np.int64(1))
    pd.testing.assert_frame_equal(one, expected[:1])
    pd.testing.assert_frame_equal(probes.attention(made.encoder, iter(TREES)), probes.attention(made.encoder, TREES))
    assert len(probes.structural(made.encoder, iter(TREES), iter(TREES), iter(TREES), 1, max_epochs=1)) == 1
    assert probes.attention_phrases(torch.ones(2, 2, requires_grad=True)) == {(0, 1): 1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda made: encoders.load(hf.AutoModel.from_pretrained(made.model)), "save_pretrained"),
        (lambda made: probes.sentence(hf.AutoModel.from_pretrained(made.model), TASK), "encoders.load"),
        (lambda made: encoders.load(made.model, device="gpu"), "auto, cpu, mps, cuda"),
        (lambda made: probes.attention("bert-base-cased", TREES), "encoders.load"),
        (lambda made: made.encoder.encode(["Dogs bark"]), "encode_text"),
        (lambda made: studies.probing_scores("quick"), r"`study` cannot be this str. Give a Study, from studies.load"),
        (lambda made: nli.corpus_statistics(PAIRS.drop(columns="premise"), "tr"), "`pairs` has no column 'premise'"),
        (lambda made: nmt.translation_scores("a b", "a c"), "list"),
    ],
)
def test_the_error_gives_the_remedy(made, call, message):
    with pytest.raises(InputError, match=message):
        call(made)


def test_public_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(text.lower)) is text.lower
