"""Minimal pairs against published figures. Arguments choose among: goldberg, clams, blimp, pilot.

BLiMP's ten paradigms are those with the shortest sentences, which are the cheapest to score.
"""

import ast
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import transformers as hf

from polyprobe import behaviour, data, encoders
from polyprobe.formats.lines import read_lines

PAIRS = Path(os.environ["POLYPROBE_DATA"]) / "pairs"
CLAMS = {  # Mueller et al. 2020: mBERT's accuracy, and the number of pairs
    ("simple_agrmt", "en"): (1.00, 80),
    ("simple_agrmt", "fr"): (1.00, 40),
    ("simple_agrmt", "de"): (0.95, 100),
    ("vp_coord", "en"): (1.00, 480),
    ("vp_coord", "fr"): (1.00, 140),
    ("vp_coord", "de"): (0.97, 700),
}
BLIMP_PARADIGMS = 10
TREEBANKS = {"en": "ewt/en_ewt", "de": "ud/de_gsd"}
PILOT = {  # A separate implementation's accuracy in percent, on 150 pairs: unedited, erased, flipped and random
    "google-bert/bert-base-multilingual-cased": {"en": (95, 87, 46, 95), "de": (97, 93, 71, 97)},
    "FacebookAI/xlm-roberta-base": {"en": (97, 87, 43, 97), "de": (97, 96, 65, 97)},
}


def goldberg():
    """A log-probability is a logit minus a constant, so our difference of two must be his."""
    rows = [line.split("\t") for _, line in read_lines(PAIRS / "goldberg/gulordava_results_base.txt.gz")]
    his = pd.DataFrame([row for row in rows if len(row) == 7], columns=["right", "n", "good", "a", "bad", "b", "text"])
    texts = [ast.literal_eval(text).decode() for text in his.text]
    pairs = pd.DataFrame(
        {
            side: [text.replace("***mask***", word) for text, word in zip(texts, his[side], strict=True)]
            for side in ("good", "bad")
        }
    )
    ours = behaviour.minimal_pairs(encoders.load("google-bert/bert-base-uncased"), pairs, "masked-word")
    error = (ours.good_score - ours.bad_score - (his.a.astype(float) - his.b.astype(float))).abs()
    print(f"Goldberg: {ours.correct.sum()} of {len(ours)}, against his {(his.right == 'True').sum()}.", end=" ")
    print(f"The difference of the logits is off by at most {error.max():.1e}.")
    return ours.correct.tolist() == (his.right == "True").tolist() and error.max() < 1e-3


def clams():
    """As in the paper, a sentence gets a full stop, and both of its verbs must be single tokens."""
    encoder = encoders.load("google-bert/bert-base-multilingual-cased")
    is_equal = []
    for (construction, language), published in CLAMS.items():
        pairs = data.read_minimal_pairs(PAIRS / f"clams/{language}_evalset/{construction}.txt.gz")
        scored = behaviour.minimal_pairs(encoder, pairs[["good", "bad"]] + " .", "masked-word")
        single = scored.query("good_tokens == bad_tokens == 1")
        ours = (round(single.correct.mean(), 2), len(single))
        print(f"CLAMS, {construction}, {language}: {ours[0]:.2f} of {ours[1]}, against {published}.", end=" ")
        print(f"All {len(scored)} pairs: {scored.correct.mean():.2f}", flush=True)
        is_equal.append(ours == published)
    return all(is_equal)


def blimp():
    published = 100 * pd.read_csv(PAIRS / "blimp-bert-base-cased.csv.gz", index_col="paradigm")
    pairs = data.read_minimal_pairs(PAIRS / "blimp")
    lengths = pairs.good.str.len().groupby(pairs.paradigm).mean()
    encoder = encoders.load("google-bert/bert-base-cased")
    differences = []
    for paradigm in lengths.nsmallest(BLIMP_PARADIGMS).index:
        cells = []
        for method, column in {"pll": "original", "pll-word-l2r": "word_l2r"}.items():
            ours = 100 * behaviour.minimal_pairs(encoder, pairs[pairs.paradigm == paradigm], method).correct.mean()
            differences.append(ours - published[column][paradigm])
            cells.append(f"{ours:.1f}; {published[column][paradigm]:.1f}")
        print(f"| `{paradigm}` | {' | '.join(cells)} |", flush=True)
    return np.abs(differences).max() <= 1


def subwords_as_words(name, trees, label):
    """An encoder and a task in which each subword is a word, since the pilot fitted its edits to subwords."""
    tokenizer, model = hf.AutoTokenizer.from_pretrained(name), hf.AutoModel.from_pretrained(name, num_hidden_layers=6)
    states, rows = {}, []
    for tree in trees:
        encoding = tokenizer(list(tree.words), is_split_into_words=True, return_tensors="pt")
        ids = tuple(map(str, encoding.input_ids[0].tolist()))
        states[ids] = model(**encoding).last_hidden_state[0].detach().numpy()
        labels = [word is not None and label(tree, word) for word in encoding.word_ids()]
        rows += [("train", value, " ".join(ids), index) for index, value in enumerate(labels) if value]
    encoder = encoders.from_arrays(list(map(list, states)), list(states.values()), layers=[6])
    return encoder, pd.DataFrame(rows, columns=["split", "label", "sentence", "index"])


def pilot_rows(encoder, language):
    """Layer 6, on 75 pairs of each number whose verbs are single tokens and follow the subject."""
    folder = PAIRS.parent / "treebank"
    names = [f"{TREEBANKS[language]}-ud-dev", f"{TREEBANKS[language]}-ud-test", f"pud/{language}_pud-ud-test"]
    dev, test, pud = (data.read_treebank(folder / f"{name}.conllu.gz", language=language) for name in names)

    def number(tree, word):
        value = tree.feats[word].get("Number")
        return value if tree.upos[word] == "NOUN" and value in ("Sing", "Plur") else None

    pairs = data.agreement_pairs(test + pud, lexicon=dev)
    tokenizer = hf.AutoTokenizer.from_pretrained(encoder.name)
    is_single = pairs[["good_word", "bad_word"]].map(lambda word: len(tokenizer.tokenize(word)) == 1).all(axis=1)
    follows = [pair.good[: pair.subject_end] == pair.bad[: pair.subject_end] for pair in pairs.itertuples()]
    pairs = pairs[is_single & np.array(follows)].sample(frac=1, random_state=0).groupby("value").head(75)
    fits = {"words": (encoder, data.word_task(number, dev[:600]))}
    fits["subwords"] = subwords_as_words(encoder.name, dev[:600], number)
    for unit, fit in fits.items():
        erase, flip = (make(*fit, 6).only("subject") for make in (behaviour.erase, behaviour.flip))
        models = [encoder, *map(encoder.edited, [erase, flip, flip.random()])]
        scored = [behaviour.minimal_pairs(model, pairs, "masked-word") for model in models]
        yield unit, np.array([behaviour.accuracy(scores).accuracy.item() for scores in scored]), len(pairs)


def pilot():
    """Two samples of 150 pairs differ by chance. The limit is 1.96 standard errors of that difference."""
    are_near = []
    for model, rows in PILOT.items():
        encoder = encoders.load(model)
        for language, percentages in rows.items():
            theirs = np.array(percentages) / 100
            for unit, ours, count in pilot_rows(encoder, language):
                pooled = (ours + theirs) / 2
                is_near = np.abs(ours - theirs) <= 1.96 * np.sqrt(pooled * (1 - pooled) * (1 / 150 + 1 / count))
                print(f"{model}, {language}, {count} pairs, fitted to {unit}:", end=" ")
                print(f"{(100 * ours).round()}, against {percentages}: {is_near}", flush=True)
                if unit == "subwords":  # Only this is the pilot's method.
                    are_near.append(is_near.all())
    return all(are_near)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    hf.logging.set_verbosity_error()
    parts = {"goldberg": goldberg, "clams": clams, "blimp": blimp, "pilot": pilot}
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))  # noqa: C419 (run every part)
