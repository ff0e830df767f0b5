"""Multi30k from English into German, cut into the subwords that all sides of a race share."""

from functools import cache
from pathlib import Path

from peers import samples

from polyprobe import data, nmt
from polyprobe.nmt.objective import Translation
from polyprobe.text.moses import tokenise
from polyprobe.text.preprocessor import Preprocessor

MERGES = 8000
LANGUAGES = ("en", "de")
FILE_NAMES = {"train": "train", "dev": "val", "test": "test_2016_flickr"}


@cache
def sentences(split):
    folder = Path(samples().catalog.root) / "parallel" / "multi30k"
    return data.read_parallel({code: folder / f"{FILE_NAMES[split]}.{code}.gz" for code in LANGUAGES})


@cache
def subword_folder():
    """Holds the truecasers and merges, and train and dev as subwords. It is kept in the store."""
    folder = samples().store.root / ".benchmarks" / f"multi30k-{MERGES}"
    if (folder / "dev.de").exists():  # the last file to be written
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    words = {code: [tokenise(line, code) for line in sentences("train")[code]] for code in LANGUAGES}
    preprocessor = Preprocessor.train(words, MERGES)
    preprocessor.save(folder)
    for split in ("train", "dev"):
        for code in LANGUAGES:
            lines = [" ".join(preprocessor.encode(line, code)) + "\n" for line in sentences(split)[code]]
            (folder / f"{split}.{code}").write_text("".join(lines), "utf-8")
    return folder


def subwords(split):
    lines = {code: (subword_folder() / f"{split}.{code}").read_text("utf-8").splitlines() for code in LANGUAGES}
    return {code: [line.split() for line in lines[code]] for code in LANGUAGES}


def new_translator(shape):
    return nmt.Translator(shape, None, ["de"], Preprocessor.load(subword_folder()))


def objective(translator, recipe):
    return Translation(translator, subwords("train"), subwords("dev"), recipe)


def bleu(translate, split):
    """sacreBLEU's cased BLEU, for a function from English sentences to German ones."""
    pairs = sentences(split)
    return nmt.translation_scores(translate(list(pairs.en)), list(pairs.de))["bleu"]
