"""Our distance probe against Hewitt and Manning's code: the same BERT states on UD EWT, their punctuation rule."""

import contextlib
import importlib
import io
import sys
import tempfile
from collections import namedtuple
from pathlib import Path
from unittest.mock import MagicMock

import pandas as pd
import torch
from peers import LAYER, bert, copy_of, samples

from polyprobe import data, encoders, probes

TRAIN, DEV, RANK = 2000, 500, 128
Observation = namedtuple("Observation", "index sentence xpos_sentence head_indices embeddings")


def ewt():
    """The first sentences of train and dev, all of test, and an encoder that holds their states."""
    study = samples()
    entry = study.catalog.dependency_treebank
    sizes = {entry.train: TRAIN, entry.dev: DEV, entry.test: None}
    splits = [data.read_treebank(study._file(file))[:size] for file, size in sizes.items()]
    words = [sentence.words for split in splits for sentence in split]
    return splits, encoders.from_arrays(words, [encoded.states for encoded in bert(words)], layers=[LAYER])


def reference(copy, splits, encoder, seed):
    """Their UUAS on test. Only the reading of files is replaced, since the states are in memory."""
    sys.path.insert(0, str(copy / "structural-probes"))
    for unused in ("h5py", "seaborn", "matplotlib", "matplotlib.pyplot"):
        sys.modules[unused] = MagicMock()
    theirs = {name: importlib.import_module(name) for name in ("data", "task", "probe", "loss", "regimen", "reporter")}

    def observed(sentence):
        numbers = [str(n + 1) for n in range(len(sentence.words))]
        states = torch.tensor(encoder.encode([sentence.words])[0].states[0])
        return Observation(numbers, sentence.words, sentence.xpos, list(map(str, sentence.heads)), states)

    class Dataset(theirs["data"].SimpleDataset):
        def read_from_disk(self):
            return [[observed(sentence) for sentence in split] for split in splits]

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
            dataset, probe = (
                Dataset(settings, theirs["task"].ParseDistanceTask()),
                theirs["probe"].TwoWordPSDProbe(settings),
            )
            regimen, loss = theirs["regimen"].ProbeRegimen(settings), theirs["loss"].L1DistanceLoss(settings)
            loaders, model = (dataset.get_train_dataloader(), dataset.get_dev_dataloader()), torch.nn.Identity()
            regimen.train_until_convergence(probe, model, loss, *loaders)
            probe.load_state_dict(torch.load(regimen.params_path))
            test = dataset.get_test_dataloader()
            theirs["reporter"].WordPairReporter(settings).report_uuas_and_tikz(
                regimen.predict(probe, model, test), test, "test"
            )
        return float((Path(root) / "test.uuas").read_text())


if __name__ == "__main__":
    copy = copy_of("POLYPROBE_STRUCTURAL_PROBES", "john-hewitt/structural-probes")
    splits, encoder = ewt()
    rows = []
    for seed in (1, 2, 3):
        ours = probes.structural(encoder, *splits, rank=RANK, punctuation="xpos", seed=seed).iloc[0]
        rows.append({"polyprobe": 100 * ours.uuas, "structural-probes": 100 * reference(copy, splits, encoder, seed)})
        print(f"seed {seed}: {rows[-1]}", flush=True)
    table = pd.DataFrame(rows).agg(["mean", "min", "max"])
    print(table.round(2), f"{ours.edges} edges; the neighbour chain has {100 * ours.chain_uuas:.2f}", sep="\n")
    raise SystemExit(bool(abs(table.loc["mean"].diff().iloc[1]) > 2))
