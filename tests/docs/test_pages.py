"""Every Python block of the README and the manual runs as it is written.

A page's blocks run in order and share their variables. They run in a temporary folder that holds the files that the
pages read. A model's name on the hub is the path of a tiny model there, so no network is needed.

A block that cannot run here has this line right above it: <!-- Not run by the tests: the reason. -->
"""

import gzip
import itertools
import logging
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pages import PYTHON_BLOCK, write_pud_stand_ins, write_tiny_bert

from polyprobe import data, studies

ROOT = Path(__file__).parents[2]


def runnable_blocks(page):
    """Each block's code, after enough blank lines that a traceback gives the line in the page."""
    text = page.read_text("utf-8")
    blocks = [block for block in PYTHON_BLOCK.finditer(text) if not block["excuse"]]
    return ["\n" * text.count("\n", 0, block.start("code")) + block["code"] for block in blocks]


PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))] if runnable_blocks(page)]


def write_treebank(path, sentences):
    lines = []
    for sentence in sentences:
        for number, (word, tag, head) in enumerate(zip(sentence.words, sentence.upos, sentence.heads, strict=True), 1):
            lines.append(f"{number}\t{word}\t_\t{tag}\t_\t_\t{head}\tdep\t_\t_")
        lines.append("")
    path.write_text("\n".join(lines) + "\n")


def write_probing_task(path):
    lines = []
    for first, second in itertools.permutations(["cat", "dog", "baker", "driver", "student", "neighbour"], 2):
        lines.append(f"tr\tactive\tThe {first} chased the {second} .")
        lines.append(f"tr\tpassive\tThe {second} was chased by the {first} .")
    path.write_text("\n".join(lines) + "\n")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The models and files that the pages name."""
    folder = tmp_path_factory.mktemp("pages")
    write_tiny_bert(folder / "google-bert" / "bert-base-cased")
    # The first translator of `quick` goes into German, as the pages ask of T5.
    translators = studies.trained_models(studies.load("quick"), "Transformer")
    shutil.copytree(translators.folder[0], folder / "google-t5" / "t5-small")

    sentences = data.examples()
    write_treebank(folder / "train.conllu", sentences[:8])
    write_treebank(folder / "dev.conllu", sentences[8:10])
    write_treebank(folder / "test.conllu", sentences[10:])
    write_pud_stand_ins(folder)
    write_probing_task(folder / "passive.txt")
    shutil.copy(folder / "cs_pud-ud-test.conllu", folder / "de_pud-ud-test.conllu")
    for name, (code, noun) in itertools.product(["train", "test_2016_flickr"], {"de": "Hunde", "fr": "chiens"}.items()):
        lines = "".join(f"{count} {noun}\n" for count in range(40))
        (folder / f"{name}.{code}.gz").write_bytes(gzip.compress(lines.encode()))
    pairs = pd.DataFrame({"premise": ["The dog sleeps."], "hypothesis": ["The dog runs."], "label": ["contradiction"]})
    for split in ("train", "dev", "test"):
        data.write_nli(pairs, folder / f"{split}.jsonl")
    pairs.set_axis(["story", "claim", "answer"], axis="columns").to_csv(folder / "unusual.csv", index=False)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
# A probe learns little from random weights.
@pytest.mark.filterwarnings("ignore:.*(one class|majority|train lacks):UserWarning")
def test_the_python_blocks_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)  # A page must not set up logging for later tests.
    monkeypatch.setattr("polyprobe.nmt.training._FEWEST_UPDATES", 2)
    variables = {}
    for code in runnable_blocks(page):
        exec(compile(code, page, "exec"), variables)


def test_only_a_block_with_a_reason_is_passed_over(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nfirst\n```\n<!-- Not run by the tests: it needs AWS. -->\n```python\nsecond\n```\n")
    assert runnable_blocks(page) == ["\nfirst\n"]
