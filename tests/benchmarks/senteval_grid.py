"""SentEval's grid of 36 settings on t5-small's 512-wide vectors of X-Probe's BigramShift: 10,000 training sentences."""

import sys
from functools import partial

import numpy as np
from peers import copy_of, samples, sentence_vectors, timed
from precisions import compare_precisions

from polyprobe import probes, senteval, studies
from polyprobe.probes.settings import Classifier

if __name__ == "__main__":
    copy = copy_of("POLYPROBE_SENTEVAL", "facebookresearch/SentEval")
    task = studies.probing_task(samples("quick", "probing.sizes={train: null, dev: null, test: null}"), "BigramShift")
    task = task.sample(13_000, random_state=0, ignore_index=True)  # X-Probe has no training file, so it is cut anew
    task["split"] = np.repeat(["train", "dev", "test"], [10_000, 1000, 2000])
    vectors = sentence_vectors([text.split() for text in task.sentence], "google-t5/t5-small", 6)
    splits = {
        name: (task.split == split).to_numpy()
        for name, split in {"train": "train", "valid": "dev", "test": "test"}.items()
    }
    _, labels = np.unique(task.label, return_inverse=True)
    grid = Classifier()
    print({name: vectors[rows].shape for name, rows in splits.items()})

    def theirs(seed):
        """As its README asks: one call for each hidden size and dropout, and the best on dev is reported."""
        inputs = [{name: values[rows] for name, rows in splits.items()} for values in (vectors, labels)]
        config = {"nclasses": 2, "seed": seed, "usepytorch": True}
        settings = [{"nhid": hidden, "dropout": dropout} for hidden in grid.hidden for dropout in grid.dropout]
        with senteval.toolkit(copy, "cpu") as real:
            fits = [real.tools.validation.SplitClassifier(*inputs, config | {"classifier": one}) for one in settings]
            return timed(lambda: max((fit.run() for fit in fits), key=lambda scores: scores[0])[1])

    def ours(seed, precision, **changes):
        fit = partial(probes.sentence, vectors, task, seed=seed, device="cpu", scale="none", precision=precision)
        return timed(lambda: 100 * fit(**changes).accuracy[0])

    first_check = partial(ours, max_epochs=1)  # a whole turn has too many operations for the profiler
    sys.exit(not compare_precisions("SentEval's grid", theirs, ours, 10, "Test accuracy", 2, first_check))
