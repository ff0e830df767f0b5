"""What must hold for any input, on seeded random ones."""

import csv
import io
import json
import unicodedata

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hub_models import build
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from polyprobe import InputError, data, encoders, probes
from polyprobe.data.nli_pairs import LABELS
from polyprobe.data.treebank import as_conllu
from polyprobe.probes.tree_metrics import spanning_tree

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
letters = st.sampled_from([*"aIİıßş1", *"\"',;=#{}[]()\\<>$", "\u0301", "\u200b", "語", "😀", "[SEP]", "##", "▁"])
word = st.lists(letters, min_size=1, max_size=5).map(lambda parts: unicodedata.normalize("NFC", "".join(parts)))
words = st.lists(word, min_size=1, max_size=5)
sentence = words.map(" ".join)
pairs = st.lists(st.tuples(sentence, sentence, st.sampled_from(LABELS)).map(list), min_size=1, max_size=5)
COLUMNS = ["premise", "hypothesis", "label"]
QUOTED_BY_SPREADSHEET = {'""""', '","'}  # the CoNLL-U reader refuses these words


def random_heads(count, random):
    """A random tree: the words join it in a random order, and each hangs on one that joined before it."""
    order = random.sample(range(count), count)
    heads = [0] * count
    for turn in range(1, count):
        heads[order[turn]] = random.choice(order[:turn]) + 1
    return heads


@seeded
@given(pairs, st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
@pytest.mark.slow
def test_pairs_come_back_from_a_csv_writer(write, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([COLUMNS, *rows])
    assert data.read_nli(write("pairs", text.getvalue())).values.tolist() == rows


@seeded
@given(pairs)
@pytest.mark.slow
def test_pairs_come_back_from_json(write, tmp_path, rows):
    frame = pd.DataFrame(rows, columns=COLUMNS)
    data.write_nli(frame, tmp_path / "lines")
    assert data.read_nli(tmp_path / "lines").values.tolist() == rows
    assert data.read_nli(write("array", json.dumps(frame.to_dict("records")))).values.tolist() == rows


@seeded
@given(st.lists(sentence, min_size=1, max_size=5))
def test_sentences_come_back_from_lines_and_from_sentevals_format(write, texts):
    files = {code: write(code, "".join(f"{text}\n" for text in texts)) for code in ("en", "de")}
    assert data.read_parallel(files).de.tolist() == texts
    texts = [*texts, 'A " b , c ; d']  # as in any real task; one quoted sentence alone would be ambiguous
    assert data.read_probing_task(write("task", "".join(f"tr\t1\t{t}\n" for t in texts))).sentence.tolist() == texts


@seeded
@given(words.filter(QUOTED_BY_SPREADSHEET.isdisjoint), st.randoms())
def test_trees_come_back_from_conllu(write, forms, random):
    heads = random_heads(len(forms), random)
    text = as_conllu(data.Sentence(forms, ["X"] * len(forms), heads))
    [tree] = data.read_treebank(write("tree", text))
    assert (tree.words, tree.heads) == (forms, heads)


@seeded
@given(st.lists(st.sampled_from([*'"\t,;\n\r{}[]():1 ', "tr", "premise", "label", "\0", "é"])), st.binary(max_size=3))
@pytest.mark.parametrize("read", [data.read_nli, data.read_probing_task, data.read_treebank])
def test_any_bytes_are_read_or_refused_by_name(write, read, parts, noise):
    path = write("noise", "".join(parts).encode() + noise)
    try:
        content = read(path)
    except InputError as error:
        assert str(error).startswith(str(path))  # noqa: PT017 (the call may also succeed)
    else:
        assert len(content) > 0


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "gpt2", "t5", "marian", "ours"])
@pytest.mark.slow
def test_every_word_has_subwords_and_every_subword_one_word(family, tmp_path, toy_text, new_translator):
    if family == "ours":
        new_translator("transformer").save(tmp_path)
    encoder = encoders.load(tmp_path if family == "ours" else build(family, tmp_path, toy_text)[0])
    encoder._limit = None

    @seeded
    @given(words)
    def check(found):
        pieces = encoder.checked_pieces(1, found)
        inside = [owner for owner in pieces.word_ids if owner >= 0]
        assert len(pieces.ids) == len(pieces.tokens) == len(pieces.word_ids)
        assert (inside, set(inside)) == (sorted(inside), set(range(len(found))))
        if len(pieces.ids) < 38:
            assert encoder.encode([found], [0])[0].states.shape[1] == len(found)

    check()


@seeded
@given(st.integers(1, 9), st.sampled_from([1, 2, 1000]), st.integers(0, 2**32))
def test_decoded_trees_are_trees_however_many_ties(count, values, seed):
    rng = np.random.default_rng(seed)
    half = rng.integers(values, size=(count, count))
    distances = half + half.T
    heads = probes.directed_tree(distances, rng.integers(values, size=count))
    assert heads.count(0) == 1
    assert nx.is_arborescence(nx.DiGraph((head, number) for number, head in enumerate(heads, 1)))
    graph = nx.empty_graph(count)
    graph.add_edges_from(spanning_tree(distances))
    assert nx.is_tree(graph)
