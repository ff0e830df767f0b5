"""Our distance probe against Hewitt and Manning's code: the same BERT states on UD EWT, their punctuation rule."""

import contextlib
import importlib
import io
import sys
import tempfile
from collections import namedtuple
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import torch
from peers import LAYER, copy_of, samples, timed, word_states
from precisions import compare_precisions

from polyprobe import data, encoders
from polyprobe.probes._products import state_type
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.probes.settings import StructuralProbe
from polyprobe.probes.structural_training import fit_matrices, squared_distances
from polyprobe.probes.task import tree_task
from polyprobe.probes.tree_metrics import tree_distances

TRAIN = 2000  # sentences
DEV = 500  # sentences
RANK = 128
CPU = torch.device("cpu")
SETTINGS = StructuralProbe(rank=RANK, punctuation="xpos", scale="none")
Observation = namedtuple("Observation", "index sentence xpos_sentence head_indices embeddings")


def ewt():
    """The first sentences of train and dev, all of test, and an encoder that holds their states."""
    study = samples()
    entry = study.catalog.dependency_treebank
    sizes = {entry.train: TRAIN, entry.dev: DEV, entry.test: None}
    splits = [data.read_treebank(study.files.one(file))[:size] for file, size in sizes.items()]
    words = [sentence.words for split in splits for sentence in split]
    return splits, encoders.from_arrays(words, word_states(words), layers=[LAYER])


def reference(copy, splits, encoder, seed):
    """Seconds to train, and UUAS on test. Only the reading of files is replaced, and that is not timed.

    On both sides the time includes the tree distances of train and dev, and not those of test.
    """
    sys.path.insert(0, str(copy / "structural-probes"))
    for unused in ("h5py", "seaborn", "matplotlib", "matplotlib.pyplot"):
        sys.modules[unused] = MagicMock()
    theirs = {name: importlib.import_module(name) for name in ("data", "task", "probe", "loss", "regimen", "reporter")}

    labelling = []  # the seconds that each sentence's gold distances took

    def observation_of(sentence):
        numbers = [str(n + 1) for n in range(len(sentence.words))]
        states = torch.tensor(encoder.encode([sentence.words])[0].states[0])
        return Observation(numbers, sentence.words, sentence.xpos, list(map(str, sentence.heads)), states)

    class Task(theirs["task"].ParseDistanceTask):
        def labels(self, observation):
            seconds, distances = timed(lambda: super(Task, self).labels(observation))
            labelling.append(seconds)
            return distances

    class Dataset(theirs["data"].SimpleDataset):
        def read_from_disk(self):
            return [[observation_of(sentence) for sentence in split] for split in splits]

    torch.manual_seed(seed)
    with tempfile.TemporaryDirectory() as root, contextlib.redirect_stdout(io.StringIO()) as log:
        settings = {
            "device": torch.device("cpu"),
            "dataset": {"batch_size": 20, "observation_fieldnames": Observation._fields},
            "model": {"use_disk": True, "hidden_dim": 768},
            "probe": {"maximum_rank": RANK, "params_path": "probe"},
            "probe_training": {"epochs": 40},
            "reporting": {"root": root, "reporting_methods": ["uuas"]},
        }
        with contextlib.redirect_stderr(log):
            dataset = Dataset(settings, Task())
            probe = theirs["probe"].TwoWordPSDProbe(settings)
            regimen = theirs["regimen"].ProbeRegimen(settings)
            loss = theirs["loss"].L1DistanceLoss(settings)
            loaders = (dataset.get_train_dataloader(), dataset.get_dev_dataloader())
            model = torch.nn.Identity()
            seconds = timed(lambda: regimen.train_until_convergence(probe, model, loss, *loaders))[0]
            probe.load_state_dict(torch.load(regimen.params_path))
            test = dataset.get_test_dataloader()
            theirs["reporter"].WordPairReporter(settings).report_uuas_and_tikz(
                regimen.predict(probe, model, test), test, "test"
            )
        assert len(labelling) == sum(map(len, splits))
        return seconds + sum(labelling[: TRAIN + DEV]), 100 * float((Path(root) / "test.uuas").read_text())


def fit(splits, encoder, seed, precision):
    """The distance probe alone, as theirs is. `probes.structural` would fit the depth probe too."""
    dtype = state_type(precision, CPU)

    def examples(split):
        encoded = encoder.encode([sentence.words for sentence in split])
        states = [torch.from_numpy(sentence.states[0]).to(dtype) for sentence in encoded]
        return list(zip(states, [tree_distances(sentence.heads) for sentence in split], strict=True))

    [matrix] = fit_matrices(squared_distances, *map(examples, splits[:2]), SETTINGS, seed)
    return matrix


def ours(splits, encoder, seed, precision):
    seconds, matrix = timed(lambda: fit(splits, encoder, seed, precision))
    record = {"choices": [{}], "settings": SETTINGS.model_dump()}
    probe = TreeProbe(encoder, {LAYER: [torch.stack([matrix, matrix]).numpy()]}, record)
    return seconds, 100 * probe.tables(tree_task(test=splits[2]))["scores"].uuas[0]


if __name__ == "__main__":
    copy = copy_of("POLYPROBE_STRUCTURAL_PROBES", "john-hewitt/structural-probes")
    splits, encoder = ewt()
    sides = partial(reference, copy, splits, encoder), partial(ours, splits, encoder)
    sys.exit(not compare_precisions("Distance probe", *sides, 20, "Test UUAS", 2, partial(fit, splits, encoder)))
