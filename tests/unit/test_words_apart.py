"""Two words that the tokenizer would put into one subword each get a state of their own."""

import numpy as np
import pytest
import torch
import transformers as hf

from polyprobe import data, encoders, probes, studies

NOUNS = "猫狗马鸟鱼羊"
VERBS = "跑睡叫飞"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An XLM-R that has one subword for each noun with each verb."""
    torch.manual_seed(0)
    joined = [noun + verb for noun in NOUNS for verb in VERBS]
    pieces = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        "▁",
        *NOUNS,
        *VERBS,
        *joined,
        *"了。abcdefghijklmnopqrstuvwxyz",
        "<mask>",
    ]
    tokenizer = hf.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    folder = tmp_path_factory.mktemp("model")
    for part in (tokenizer, hf.AutoModel.from_config(hf.XLMRobertaConfig(vocab_size=len(pieces), **sizes))):
        part.save_pretrained(folder)
    return folder


def conllu(rows):
    lines = [f"{number}\t{word}\t_\t{tag}\t_\t_\t{head}\tdep\t_\tSpaceAfter=No" for number, word, tag, head in rows]
    return f"# text = {''.join(word for _, word, _, _ in rows)}\n" + "\n".join(lines) + "\n\n"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Each split has its own pairs of a noun and a verb."""
    texts = dict.fromkeys(["train", "dev", "test"], "")
    for row, noun in enumerate(NOUNS):
        for column, verb in enumerate(VERBS):
            split = ["train", "train", "dev", "test"][(row + column) % 4]
            texts[split] += conllu([(1, noun, "NOUN", 2), (2, verb, "VERB", 0), (3, "了", "PART", 2)])
    paths = {split: tmp_path_factory.mktemp("treebank") / f"{split}.conllu" for split in texts}
    for split, text in texts.items():
        paths[split].write_text(text, "utf-8")
    return paths


@pytest.fixture(scope="module")
def splits(files):
    return [data.read_treebank(path) for path in files.values()]


def test_a_shared_subword_does_not_cap_a_word_probe(folder, splits):
    [score] = probes.words(encoders.load(folder), data.word_task("upos", *splits), 1, controls=False).itertuples()
    assert score.accuracy == 1  # With one state for a noun and its verb, 2/3 would be the most.
    assert score.set_apart == 2 * 6


def test_a_tree_probe_counts_the_words_set_apart(folder, splits):
    assert probes.structural(encoders.load(folder), *splits, layers=1, rank=2, max_epochs=1).set_apart.item() == 2 * 6


def test_a_sentence_with_no_shared_subword_is_read_as_written(folder, write):
    [sentence] = data.read_treebank(write("a.conllu", conllu([(1, "跑", "VERB", 0), (2, "了", "PART", 1)])))
    encoder = encoders.load(folder)
    for_probes = probes.States(encoder).of_all_words([sentence]).at(1)
    ids = hf.AutoTokenizer.from_pretrained(folder)("跑了", return_tensors="pt")["input_ids"]  # <s> ▁ 跑 了 </s>
    tokens = hf.AutoModel.from_pretrained(folder)(ids).last_hidden_state[0].detach()
    np.testing.assert_allclose(for_probes, torch.stack([tokens[1:3].mean(dim=0), tokens[3]]), atol=1e-5)


def test_attention_and_typed_text_keep_the_text_as_written(folder, splits):
    encoder = encoders.load(folder)
    words = data.sentence.words_with_text(splits[0][0])
    as_written = ["<s>", "▁", "猫跑", "了", "</s>"]
    assert encoder.encode_text(["猫跑了"])[0].tokens == as_written
    assert encoder.encode([words], attention=True)[0].tokens == as_written


@pytest.mark.slow
def test_a_warning_shows_also_when_its_score_comes_from_the_store(folder, files, tmp_path):
    treebank = f"{{language: zh, train: {files['train']}, dev: {files['dev']}, test: {files['dev']}}}"
    settings = f"across_languages={{models: [{{source: {folder}}}], treebanks: [{treebank}], tasks: [upos, trees]}}"
    for _ in ("computed", "stored"):
        study = studies.load(overrides=["compute.workers=1", settings], store=tmp_path)
        with pytest.warns(UserWarning, match="6 of 6 test sentences are also in train or dev"):
            scores = studies.language_scores(study)
        assert scores.warning.str.contains("also in train or dev").all()
        assert set(scores.set_apart) == {12}
