"""The race from nothing to a BLEU score, from English into German on Multi30k.

Arguments choose among: fastest, float32, bridge.

A side's time is that of its earliest snapshot from which validation BLEU stays at or above the goal. That snapshot is
then scored on the test set. A side that ends below the goal starts again with more updates, and only its last run
counts. The recipes were chosen on the validation set with another seed; docs/performance.md lists what was tried.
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
from polyprobe.nmt.settings import BridgeShape, TransformerShape, TranslationRecipe

SHAPE = TransformerShape(encoder_layers=2, decoder_layers=1, width=128, heads=4, feed_forward=256, dropout=0.0)
OURS = TranslationRecipe(
    updates=1000, batch_tokens=1000, learning_rate=1e-2, muon_rate=4e-3, warmup=0.1, output_sample=1024
)
THEIRS = TranslationRecipe(updates=2050, batch_tokens=600, learning_rate=4e-3, warmup=0.2)
THEIR_OPTIONS = {"our_embeddings": True}

BRIDGE = BridgeShape(encoder_layers=1, decoder_layers=1, width=192, bridge_hidden=256, dropout=0.0)
BRIDGE_HEADS = 10
# The first release gets the tuned recipe too, but for the sampled softmax, which it lacks.
OLD_BRIDGE = TranslationRecipe(updates=1100, batch_tokens=1000, learning_rate=6e-3, warmup=0.05)
NEW_BRIDGE = OLD_BRIDGE.model_copy(update={"output_sample": 1024})

MORE_UPDATES = 1.15
ATTEMPTS = 4
PROFILED_UPDATES = 50
TEST_TOLERANCE = 2  # BLEU; two seeds of one recipe can differ by a point


def race(train, recipe, goal, seed):
    """Return the seconds that `train(recipe, seed, folder)` needs to reach the goal, and its BLEU on the test set."""
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory() as folder:
            reached = None
            scores = []
            for snapshot in reversed(train(recipe, seed, Path(folder))):
                bleu = multi30k.bleu(snapshot.translate, "dev")
                scores.insert(0, f"{bleu:.1f} at {snapshot.seconds:.0f} s")
                if bleu < goal:
                    break
                reached = snapshot
            print(
                f"    {train.func.__name__}, {recipe.updates} updates: validation BLEU {', '.join(scores)}", flush=True
            )
            if reached:
                return reached.seconds, multi30k.bleu(reached.translate, "test")
        recipe = recipe.model_copy(update={"updates": round(recipe.updates * MORE_UPDATES)})
    sys.exit(f"{train.func.__name__} did not reach {goal} BLEU.")


def short_run(train, recipe, seed):
    with tempfile.TemporaryDirectory() as folder:
        train(recipe.model_copy(update={"updates": PROFILED_UPDATES}), seed, Path(folder))


@cache  # Both of our precisions are set against the same run.
def opennmt_side(seed):
    opennmt.import_onmt()
    return race(partial(racers.opennmt, SHAPE, THEIR_OPTIONS), THEIRS, 30, seed)


def transformer(precision, target):
    train = partial(racers.polyprobe, SHAPE, None)
    recipe = OURS.model_copy(update={"precision": precision})
    title = f"Time to 30 BLEU against OpenNMT-py, precision {precision}"
    ours = partial(race, train, recipe, 30)
    return compare(title, opennmt_side, ours, target, "Test BLEU", TEST_TOLERANCE, partial(short_run, train, recipe))


def bridge():
    train = partial(racers.polyprobe, BRIDGE, BRIDGE_HEADS)
    old = partial(race, partial(racers.first_release, BRIDGE, BRIDGE_HEADS), OLD_BRIDGE, 28)
    new = partial(race, train, NEW_BRIDGE, 28)
    title = "The bridge's time to 28 BLEU against polyprobe 0.1.0"
    return compare(title, old, new, 1.7, "Test BLEU", TEST_TOLERANCE, partial(short_run, train, NEW_BRIDGE))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    multi30k.subword_folder()
    parts = {
        "fastest": partial(transformer, "fastest", 2.5),
        "float32": partial(transformer, "float32", 2),
        "bridge": bridge,
    }
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))  # noqa: C419 (run every part)
