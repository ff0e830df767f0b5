"""The seconds of each feature, called as users call it, on a small input and on one that is ten times as large.

The model is MiniLM, which is so small that our own code shows beside it. The commands work on the store of `quick`,
so run that first. A row whose large input takes far more than ten times as long has a fault. Arguments choose rows
by a word of their titles.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import pandas as pd
from peers import timed

from polyprobe import data, encoders, nli, probes, views
from polyprobe.formats.lines import read_lines

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DATA = Path(os.environ["POLYPROBE_DATA"])
scratch = tempfile.TemporaryDirectory()
FOLDER = Path(scratch.name)
LAYER = 4


@cache
def encoder():
    return encoders.load(MODEL, device="cpu")


@cache
def treebank():
    trees = data.read_treebank(DATA / "treebank/gum/gum-train.conllu.gz", DATA / "treebank/gum/gum-train.ptb.gz")
    return [tree for tree in trees if len(tree.words) <= 60]


def splits(count):
    tenth = count // 10
    return treebank()[2 * tenth : count], treebank()[:tenth], treebank()[tenth : 2 * tenth]


def first_lines(name, count):
    """A file with the first lines of a data file, which is read again from its start if it is too short."""
    lines = [line for _, line in read_lines(DATA / name)]
    path = FOLDER / Path(name).stem
    path.write_text("\n".join((lines * (1 + count // len(lines)))[:count]) + "\n", "utf-8")
    return path


def pairs(count, name="multinli_tr/multinli_tr_1.0_dev_matched.jsonl.gz"):
    return data.labelled(data.read_nli(DATA / "nli" / name))[0][:count]


@cache
def word_predictions(count):
    """Two layers' answers for all words of so many sentences."""
    probe = probes.word_probe(encoder(), data.word_task("upos", *splits(200)), layers=[1, LAYER])
    return probe.predict(data.word_task("upos", test=treebank()[200 : 200 + count]))


# Each function below prepares an input of the given size, and returns the call that is timed.


def read_treebank(count):
    blocks = "\n".join(line for _, line in read_lines(DATA / "treebank/ewt/en_ewt-ud-train.conllu.gz")).split("\n\n")
    path = FOLDER / "trees.conllu"
    path.write_text("\n\n".join(blocks[:count]) + "\n\n", "utf-8")
    return lambda: data.read_treebank(path)


def read_nli(count):
    path = FOLDER / "pairs.jsonl"
    rows = pairs(None).sample(count, replace=True, random_state=0)[["premise", "hypothesis", "label"]]
    rows.to_json(path, orient="records", lines=True, force_ascii=False)
    return lambda: data.read_nli(path)


def read_parallel(count):
    files = {code: first_lines(f"parallel/multi30k/train.{code}.gz", count) for code in ("en", "de")}
    return lambda: data.read_parallel(files)


def length_task(count):
    task = pd.DataFrame({"sentence": [" ".join(tree.words) for tree in treebank()[:count]]})
    return data.complete_splits(task.assign(label=(task.sentence.str.len() > 100).astype(str)))


def read_probing_task(count):
    path = FOLDER / "task.txt"
    rows = length_task(3000).sample(count, replace=True, random_state=0)
    marks = rows.split.map({"train": "tr", "dev": "va", "test": "te"})
    path.write_text("".join(marks + "\t" + rows.label + "\t" + rows.sentence + "\n"), "utf-8")
    return lambda: data.read_probing_task(path)


def word_task(count):
    trees = splits(count)
    return lambda: data.word_task("upos", *trees)


def sentence(count):
    task = length_task(count)
    return lambda: probes.sentence(encoder(), task, LAYER)


def description_length(count):
    task = length_task(count)
    return lambda: probes.description_length(encoder(), task, LAYER, hidden=[50])


def words(count):
    task = data.word_task("upos", *splits(count))
    return lambda: probes.words(encoder(), task, LAYER)


def structural(count):
    trees = splits(count)
    return lambda: probes.structural(encoder(), *trees, LAYER)


def attention(count):
    return lambda: probes.attention(encoder(), treebank()[:count])


def compare(count):
    first, second = (rows for _, rows in word_predictions(count).groupby("layer"))
    return lambda: probes.compare(first, second)


def hypothesis_only(count):
    rows = pairs(count + 200)
    return lambda: nli.hypothesis_only(rows[:count], rows[count:], language="tr")


def check_translation(count):
    english = pairs(count, "snli/snli_1.0_test.jsonl.gz")
    turkish = pairs(count, "snli_tr/snli_tr_1.0_test.jsonl.gz")
    return lambda: nli.check_translation(english, turkish, "tr")


def attention_explorer(count):
    return lambda: views.attention_explorer(encoder(), treebank()[:count]).figure


def tree_explorer(count):
    probe = probes.tree_probe(encoder(), *splits(100)[:2], LAYER, max_epochs=1)
    return lambda: views.tree_explorer(probe, treebank()[:count]).figure


def pair_explorer(count):
    rows = pairs(count)
    return lambda: views.pair_explorer(encoder(), rows).figure


def decoder_explorer(count):
    translator = encoders.load("google-t5/t5-small", device="cpu")
    return lambda: views.decoder_explorer(translator, " ".join(["Old clocks tick loudly."] * (count // 4))).figure


def confusion_explorer(count):
    predictions = word_predictions(count)
    return lambda: views.confusion_explorer(predictions).figure


FEATURES = {
    "`data.read_treebank`": (read_treebank, 1200, "sentences"),
    "`data.read_nli`": (read_nli, 20_000, "pairs"),
    "`data.read_parallel`": (read_parallel, 20_000, "lines"),
    "`data.read_probing_task`": (read_probing_task, 12_000, "rows"),
    "`data.word_task`": (word_task, 300, "sentences"),
    "`probes.sentence`": (sentence, 200, "sentences"),
    "`probes.description_length`": (description_length, 200, "sentences"),
    "`probes.words`": (words, 200, "sentences"),
    "`probes.structural`": (structural, 200, "sentences"),
    "`probes.attention`": (attention, 100, "sentences"),
    "`probes.compare`": (compare, 300, "sentences"),
    "`nli.hypothesis_only`": (hypothesis_only, 900, "pairs"),
    "`nli.check_translation`": (check_translation, 900, "pairs"),
    "`views.attention_explorer`": (attention_explorer, 300, "sentences"),
    "`views.tree_explorer`": (tree_explorer, 300, "sentences"),
    "`views.pair_explorer`": (pair_explorer, 900, "pairs"),
    "`views.decoder_explorer`": (decoder_explorer, 4, "words"),
    "`views.confusion_explorer`": (confusion_explorer, 300, "sentences"),
}


def command_seconds(*arguments, store=None):
    variables = os.environ | ({"POLYPROBE_STORE": str(store)} if store else {})
    command = [sys.executable, "-m", "polyprobe", *arguments]
    return timed(lambda: subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL))[0]


def print_commands():
    """The small input is the scores of `quick` alone, and the large one all its jobs."""
    exports = []
    imports = []
    for name, options in {"scores": ["--scores-only"], "all": []}.items():
        exports.append(command_seconds("store", "export", FOLDER / f"{name}.zip", *options))
        imports.append(command_seconds("store", "import", FOLDER / f"{name}.zip", store=FOLDER / name))
    print(f"| `polyprobe store export` | Scores of `quick`; all its jobs | {exports[0]:.2f} | {exports[1]:.2f} |")
    print(f"| `polyprobe store import` | The same | {imports[0]:.2f} | {imports[1]:.2f} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = sys.argv[1:] or [""]
    encoder()
    treebank()
    print("| Feature | Small input | Seconds | Seconds at ten times that |\n|---|---|---|---|")
    for title, (prepare, size, unit) in FEATURES.items():
        if any(word in title for word in wanted):
            small, large = (timed(prepare(count))[0] for count in (size, 10 * size))
            print(f"| {title} | {size:,} {unit} | {small:.2f} | {large:.2f} |", flush=True)
    if any(word in "polyprobe store" for word in wanted):
        print_commands()
