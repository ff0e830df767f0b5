"""The race from nothing to a BLEU score, from English into German on Multi30k.

Arguments choose among: fastest, float32.

A run's time is that of its earliest snapshot from which validation BLEU stays at or above the goal. That snapshot is
then scored on the test set. A side that ends below the goal starts again with more updates, and is charged for every
run. The recipes and both budgets were fixed on seeds below 10, and the race uses seeds from 11 on.
"""

import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import multi30k
import racers
from peers import compare

from polyprobe.nmt import opennmt
from polyprobe.nmt.settings import TransformerShape, TranslationRecipe

SHAPE = TransformerShape(encoder_layers=2, decoder_layers=1, width=128, heads=4, feed_forward=256, dropout=0.0)
OURS = TranslationRecipe(
    updates=1150, batch_tokens=1000, learning_rate=1e-2, muon_rate=4e-3, warmup=0.1, output_sample=1024
)
THEIRS = TranslationRecipe(updates=2050, batch_tokens=600, learning_rate=4e-3, warmup=0.2)
THEIR_OPTIONS = {"our_embeddings": True}

GOAL = 30  # BLEU on the validation set
SEEDS_USED_IN_TUNING = 10
MORE_UPDATES = 1.15
ATTEMPTS = 4
PROFILED_UPDATES = 50
TEST_TOLERANCE = 2  # BLEU; two seeds of one recipe can differ by a point


def race(train, recipe, turn):
    """Return the seconds that `train(recipe, seed, folder)` needs to reach the goal, and its BLEU on the test set."""
    seed = SEEDS_USED_IN_TUNING + turn
    seconds_of_misses = 0
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory() as folder:
            reached = None
            scores = []
            snapshots = train(recipe, seed, Path(folder))
            for snapshot in reversed(snapshots):
                bleu = multi30k.bleu(snapshot.translate, "dev")
                scores.insert(0, f"{bleu:.1f} at {snapshot.seconds:.0f} s")
                if bleu < GOAL:
                    break
                reached = snapshot
            print(
                f"    {train.func.__name__}, {recipe.updates} updates: validation BLEU {', '.join(scores)}", flush=True
            )
            if reached:
                return seconds_of_misses + reached.seconds, multi30k.bleu(reached.translate, "test")
        seconds_of_misses += snapshots[-1].seconds
        recipe = recipe.model_copy(update={"updates": round(recipe.updates * MORE_UPDATES)})
    sys.exit(f"{train.func.__name__} did not reach {GOAL} BLEU.")


def short_run(train, recipe, seed):
    with tempfile.TemporaryDirectory() as folder:
        train(recipe.model_copy(update={"updates": PROFILED_UPDATES}), seed, Path(folder))


@cache  # Both of our precisions are set against the same run.
def opennmt_side(seed):
    opennmt.import_onmt()
    return race(partial(racers.opennmt, SHAPE, THEIR_OPTIONS), THEIRS, seed)


def transformer(precision, target):
    train = partial(racers.polyprobe, SHAPE)
    recipe = OURS.model_copy(update={"precision": precision})
    title = f"Time to {GOAL} BLEU against OpenNMT-py, precision {precision}"
    ours = partial(race, train, recipe)
    return compare(title, opennmt_side, ours, target, "Test BLEU", TEST_TOLERANCE, partial(short_run, train, recipe))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    multi30k.subword_folder()
    parts = {
        "fastest": partial(transformer, "fastest", 2.5),
        "float32": partial(transformer, "float32", 2),
    }
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))  # noqa: C419 (run every part)
