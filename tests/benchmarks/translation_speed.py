"""Training speed against OpenNMT-py 3.5.1, on the Bible. Arguments choose among: fastest, one, five."""

import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import opennmt_peer
import torch
from peers import compare, samples

from polyprobe import nmt
from polyprobe.nmt import opennmt
from polyprobe.nmt.objective import Translation
from polyprobe.runs.job import Workspace
from polyprobe.studies.steps.corpus import main_subwords_job, read_split
from polyprobe.text.preprocessor import Preprocessor
from polyprobe.training import loop

SHAPE = "transformer.model={encoder_layers: 3, decoder_layers: 3, width: 256, heads: 4, feed_forward: 1024}"
RECIPE = "transformer.training={updates: 24, batch_tokens: 2048, learning_rate: 1e-3, evaluations: 1}"
WARM = 4  # updates that are not timed
TOKENS = 10_000  # times are given for so many target tokens


def prepared(study, languages, encode_once=False):
    folder = study.store.get(main_subwords_job(study))
    section = study.profile.transformer
    translator = nmt.Translator(section.model, None, languages, Preprocessor.load(folder))
    train = read_split(folder, "train")
    dev = read_split(folder, "dev")[: 200 // len(languages)]
    sides = ({code: map(str.split, rows[code]) for code in ("en", *languages)} for rows in (train, dev))
    return translator, Translation(translator, *sides, section.training, encode_once)


def training(title, languages, encode_once, precision, target):
    """Both start from OpenNMT-py's initial weights, and make the same number of updates with Adam."""
    study = samples("laptop-plain", SHAPE, RECIPE, f"transformer.training.precision={precision}")
    recipe = study.profile.transformer.training
    translator, objective = prepared(study, languages, encode_once)
    initial = {}

    def seconds_and_loss(marks):
        began, tokens_before = marks[WARM - 1]
        ended, tokens_after = marks[-1]
        with torch.no_grad():
            return TOKENS * (ended - began) / (tokens_after - tokens_before), objective.evaluate()["dev_loss"]

    def theirs(seed):
        from onmt.trainer import Trainer

        marks = []
        train = Trainer.train

        def after_update(trainer, update, statistics):
            marks.append((time.perf_counter(), statistics.n_words))
            if update == recipe.updates:
                opennmt.copy_weights(trainer.model, trainer.model_saver.vocabs, translator.model.eval())

        def at_start(trainer, *given, **named):
            opennmt.copy_weights(trainer.model, trainer.model_saver.vocabs, translator.model)
            initial.setdefault("weights", {n: t.clone() for n, t in translator.model.state_dict().items()})
            return train(trainer, *given, **named)

        with tempfile.TemporaryDirectory() as folder, patch.object(Trainer, "train", at_start):
            opennmt_peer.train(translator, objective, recipe, seed, Path(folder), after_update)
        return seconds_and_loss(marks)

    def ours(seed):
        marks = []
        counted = []
        step = loop._step
        size = objective.size
        translator.model.load_state_dict(initial["weights"])

        def marked_step(*given):
            step(*given)
            marks.append((time.perf_counter(), sum(counted)))

        def counted_size(batch):
            counted.append(size(batch))
            return counted[-1]

        with (
            tempfile.TemporaryDirectory() as folder,
            patch.object(loop, "_step", marked_step),
            patch.object(objective, "size", counted_size),
        ):
            loop.fit(translator.model, objective, recipe, seed, Workspace(Path(folder), "cpu", lambda _: None))
        return seconds_and_loss(marks)

    return compare(f"{title}, per {TOKENS:,} target tokens", theirs, ours, target, "Dev loss", 0.1)


if __name__ == "__main__":
    opennmt.import_onmt()
    warnings.simplefilter("ignore")
    five = ["cs", "de", "el", "fi", "it"]
    parts = {
        "fastest": lambda: training("Training, one target, fastest precision", ["de"], False, "fastest", 1.4),
        "one": lambda: training("Training, one target, float32", ["de"], False, "float32", 1.4),
        "five": lambda: training("Training, five targets, encoded once, float32", five, True, "float32", 1.6),
    }
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))  # noqa: C419 (run every part)
