"""Made-up tables for the explorers of predictions, in the unit tests and in the browser."""

from itertools import product
from random import Random

import pandas as pd

SENTENCES = {"en": "The <b> cat costs $5 or $6", "ar": "تنام القطة في البيت .", "zh": "小猫 在 家里 睡觉"}


def predictions():
    """Two models on two tasks, each with two folds. Only the first fold has the label Nom."""
    random = Random(0)
    rows = []
    for model, task, example in product("AB", ["case", "role"], range(120)):
        fold = "dev" if example < 90 else "test"
        labels = ["Acc", "Gen", "Nom"] if fold == "dev" else ["Acc", "Gen"]
        rows.append(
            (model, task, fold, example, f"Text {example}", labels[example % len(labels)], random.choice(labels))
        )
    return pd.DataFrame(rows, columns=["model", "task", "fold", "example", "sentence", "label", "predicted"])


def transfer_scores():
    """Chinese has no Case."""
    rows = []
    for model, task, fitted_on, scored_on in product("AB", ["upos", "Case", "trees"], SENTENCES, SENTENCES):
        if task != "Case" or "zh" not in (fitted_on, scored_on):
            score = Random(model + task + fitted_on + scored_on).uniform(0.2, 0.9)
            rows.append((model, task, fitted_on, scored_on, 3, score, score - 0.05, score + 0.05, 0.3))
    columns = ["model", "task", "fitted_on", "scored_on", "layer", "score", "low", "high", "own_baseline"]
    return pd.DataFrame(rows, columns=columns)


def transfer_examples(model, task, fitted_on, scored_on):
    """Every row is the second word of the language's one sentence."""
    random = Random(model + task + fitted_on + scored_on)
    labels = ["NOUN", "VERB"] if task == "upos" else ["Acc", "Gen", "Nom"]
    rows = [(random.choice(labels), random.choice(labels), random.random()) for _ in range(60)]
    table = pd.DataFrame(rows, columns=["label", "predicted", "confidence"])
    table = table.assign(sentence=SENTENCES[scored_on], index=1)
    if scored_on == "zh":
        table = table.assign(text="小猫在家里睡觉", offsets="0:2 2:3 3:5 5:7")
    return table
