"""How often the 95% intervals of a probe's accuracy and of `probes.compare` hold the truth, on simulated answers."""

import numpy as np
import pandas as pd

from polyprobe import probes
from polyprobe.probes.intervals import accuracy_interval

WORDS = 20  # in a sentence
RUNS = 2000


def answers(rng, sentences, lowest_chance):
    """Each sentence has its own chance of a right answer, drawn evenly from `lowest_chance` to 1."""
    chances = np.repeat(rng.uniform(lowest_chance, 1, sentences), WORDS)
    examples = np.arange(len(chances))
    predicted = np.where(rng.random(len(chances)) < chances, "right", "wrong")
    columns = {"example": examples, "sentence": examples // WORDS, "predicted": predicted}
    return pd.DataFrame(columns).assign(layer=1, label="right")


def coverage(sentences, runs):
    """The first probe's true accuracy is 0.75, and the second's is 0.70."""
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(runs):
        first = answers(rng, sentences, lowest_chance=0.5)
        second = answers(rng, sentences, lowest_chance=0.4)
        [comparison] = probes.compare(first, second).itertuples()
        low, high = accuracy_interval(first.predicted == "right", first.sentence)
        word_error = ((first.predicted == "right").astype(int) - (second.predicted == "right")).sem()
        by_words = abs(comparison.difference - 0.05) <= 1.96 * word_error
        rows.append((low <= 0.75 <= high, comparison.low <= 0.05 <= comparison.high, by_words))
    return pd.DataFrame(rows, columns=["accuracy", "difference", "difference, if words were independent"]).mean()


if __name__ == "__main__":
    print(pd.DataFrame({f"{sentences} sentences": coverage(sentences, RUNS) for sentences in (20, 100)}))
