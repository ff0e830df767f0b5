"""A model gets the tokens that it was trained on. Each kind of tokenizer is trained here, on a few sentences."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from hub_models import build
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from polyprobe import InputError, NotAvailable, data, encoders, probes, views

TEXT = [
    "The dogs bark at night, and it's John's.",
    "The cat sat on the mat, and it slept.",
    "im Haus gelmişti 我们走",
] * 9
SPECIALS = ["<s>", "</s>", "<unk>"]
KINDS = ["wordpiece", "byte-level", "split before bytes", "metaspace", "prepend", "no offsets"]
SIZES = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 10}


def trained_tokenizer(kind, dropout=None):
    if kind == "no offsets":
        return hf.ByT5Tokenizer()
    if kind == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.train_from_iterator(TEXT, trainers.WordPieceTrainer(special_tokens=SPECIALS, show_progress=False))
    else:
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>", dropout=dropout))
        as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=kind == "byte-level")
        if kind == "prepend":  # as Llama 2's, which has no pre-tokenizer
            tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        tokenizer.pre_tokenizer = {
            "byte-level": as_bytes,
            "split before bytes": pre_tokenizers.Sequence(
                [pre_tokenizers.Split(Regex(r" ?\p{L}+| ?[^\s\p{L}]+|\s+"), "isolated"), as_bytes]
            ),
            "metaspace": pre_tokenizers.Metaspace(),
            "prepend": pre_tokenizers.Split("▁", "merged_with_next"),
        }[kind]
        letters = pre_tokenizers.ByteLevel.alphabet() if "byte" in kind else []
        trainer = trainers.BpeTrainer(special_tokens=SPECIALS, initial_alphabet=letters, show_progress=False)
        tokenizer.train_from_iterator(TEXT, trainer)
    if kind in ("wordpiece", "prepend"):
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", unk_token="<unk>")


def saved(folder, tokenizer, family="bert", **config):
    settings = hf.AutoConfig.for_model(family, **{"vocab_size": len(tokenizer), **SIZES, **config})
    model = hf.AutoModel.from_config(settings, attn_implementation="eager").eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


@torch.no_grad()
def run(model, ids):
    output = model(torch.tensor([ids]), output_hidden_states=True, output_attentions=True)
    return torch.cat(output.hidden_states).numpy(), torch.cat(output.attentions).numpy()


@pytest.mark.parametrize("kind", KINDS)
def test_words_are_read_as_their_sentence(kind, tmp_path):
    tokenizer = trained_tokenizer(kind)
    model = saved(tmp_path, tokenizer)
    [encoded] = encoders.load(tmp_path).encode([["The", "dogs", "bark"]], attention=True)
    ids = tokenizer("The dogs bark")["input_ids"]
    states, attention = run(model, ids)
    np.testing.assert_allclose(encoded.attention, attention, atol=1e-6)
    for number, word in enumerate(["The", "dogs", "bark"]):
        places = np.flatnonzero(np.array(encoded.word_ids) == number)
        assert "".join(tokenizer.convert_ids_to_tokens(np.array(ids)[places].tolist())).strip("Ġ▁ ") == word
        np.testing.assert_allclose(encoded.states[:, number], states[:, places].mean(1), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_typed_text_gets_transformers_own_attention(kind, family, tmp_path):
    tokenizer = trained_tokenizer(kind)
    model = saved(tmp_path, tokenizer, family, bos_token_id=0, eos_token_id=1)
    encoder = encoders.load(tmp_path)
    texts = ["It's John's.", "The cat sat on the mat, and it slept.", " the  mat </s> "]
    for text, encoded in zip(texts, encoder.encode_text(texts, attention=True), strict=True):
        np.testing.assert_allclose(encoded.attention, run(model, tokenizer(text)["input_ids"])[1], atol=1e-6)
    assert encoder.encode_text(texts)[0].words == ["It", "'s", "John", "'s", "."]
    explorer = views.attention_explorer(encoder, text=texts[1])
    layer, head = explorer._sides[0].chosen
    expected = run(model, tokenizer(texts[1])["input_ids"])[1][layer - 1, head - 1]
    np.testing.assert_allclose(explorer.figure.data[0].z, expected, atol=1e-6)


def conllu(*rows):
    """From (id, form, head, misc)."""
    return "".join(f"{id_}\t{form}\t_\tX\t_\t_\t{head}\t_\t_\t{misc}\n" for id_, form, head, misc in rows)


WRITTEN = conllu(
    ("1-2", "im", "_", "_"), (1, "in", 3, "_"), (2, "dem", 3, "_"), (3, "Haus", 4, "_"),
    ("4-5", "gelmişti", "_", "_"), (4, "gelmiş", 0, "_"), (5, "ti", 4, "_"),
    (6, "我们", 7, "SpaceAfter=No"), (7, "走", 4, "Translit=zǒu|SpaceAfter=No"), (8, ".", 4, "_"),
)  # fmt: skip


@pytest.mark.parametrize("kind", KINDS)
def test_a_treebank_sentence_is_read_as_it_was_written(kind, tmp_path, write):
    [sentence] = data.read_treebank(write("a.conllu", WRITTEN))
    assert sentence.text == "im Haus gelmişti 我们走."
    assert sentence.offsets == [(0, 2), (0, 2), (3, 7), (8, 14), (14, 16), (17, 19), (19, 20), (20, 21)]
    tokenizer = trained_tokenizer(kind)
    model = saved(tmp_path / "model", tokenizer)
    encoder = encoders.load(tmp_path / "model")
    [encoded] = encoder.encode([sentence], attention=True)
    np.testing.assert_allclose(encoded.attention, run(model, tokenizer(sentence.text)["input_ids"])[1], atol=1e-6)
    assert encoded.states.shape[1] == 8
    assert encoded.extents[0] == encoded.extents[1] != encoded.extents[2]
    # The tokenizers that were trained have one piece for gelmişti. ByT5 has a piece for each byte.
    assert (encoded.extents[3] == encoded.extents[4]) == (kind != "no offsets")

    seen = []
    encoder._encoder.register_forward_pre_hook(lambda _, __, named: seen.append(named["input_ids"]), with_kwargs=True)
    assert probes.attention(encoder, [sentence]).found.min() > 0
    assert [ids.tolist() for ids in seen] == [[tokenizer(sentence.text)["input_ids"]]]
    assert "in dem" in views.attention_head(encoded, sentence, words=True).data[0].x


def test_changed_words_are_read_and_not_the_old_text(tmp_path, write):
    [sentence] = data.read_treebank(write("a.conllu", WRITTEN))
    saved(tmp_path / "model", trained_tokenizer("wordpiece"))
    changed = replace(sentence, words=["in", "dem", "cat", *sentence.words[3:]])
    assert "cat" in encoders.load(tmp_path / "model").encode([changed])[0].tokens


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_spacing_by_words_gives_the_first_word_its_space_too(kind, tmp_path):
    saved(tmp_path, trained_tokenizer(kind))
    sentence = data.Sentence(["cat", "cat", "."], ["X"] * 3, [0, 1, 1], text="catcat.")
    [encoded] = encoders.load(tmp_path, spacing="words").encode([sentence])
    pieces = [encoded.tokens[first : last + 1] for first, last in encoded.extents]
    assert pieces[0] == pieces[1] == ["cat" if kind == "wordpiece" else "▁cat"]


@pytest.mark.parametrize(
    ("kind", "family", "added"), [("byte-level", "gpt2", 1), ("prepend", "llama", 0), ("byte-level", "bert", 0)]
)
def test_only_a_causal_model_with_no_opening_token_is_given_one(kind, family, added, tmp_path):
    tokenizer = trained_tokenizer(kind)
    model = saved(tmp_path, tokenizer, family, bos_token_id=0, eos_token_id=1)
    [encoded] = encoders.load(tmp_path).encode([["The", "dogs"]])
    states = run(model, [tokenizer.bos_token_id] * added + tokenizer("The dogs")["input_ids"])[0]
    assert encoded.word_ids == ([0, 1] if family == "bert" else [-1, 0, 1])
    np.testing.assert_allclose(encoded.vectors, states[:, -2:].mean(1), atol=1e-5)
    with pytest.raises(InputError, match="no pooling 'cls'"):
        encoders.load(tmp_path, pooling="cls")


def test_a_tokenizer_that_fails_the_check_is_refused_with_the_cause(tmp_path):
    saved(tmp_path / "random", trained_tokenizer("byte-level", dropout=0.5))
    with pytest.raises(InputError, match="own ids, because it samples its subwords"):
        encoders.load(tmp_path / "random")
    saved(tmp_path / "other", trained_tokenizer("byte-level"), vocab_size=50)
    with pytest.raises(InputError, match="the model has 50 embeddings"):
        encoders.load(tmp_path / "other")


def test_a_band_of_attention_is_refused_by_name_even_where_it_looks_square(tmp_path):
    saved(tmp_path, trained_tokenizer("byte-level"), "longformer", attention_window=4)
    encoder = encoders.load(tmp_path)
    words = ["The", "cat", "sat", "on", "the"]  # as many as the band is wide
    assert encoder.encode([words])[0].states.shape == (3, 5, 12)
    with pytest.raises(NotAvailable, match="is a Longformer"):
        encoder.encode([words], attention=True)


def test_a_model_that_reads_its_padding_gets_none(tmp_path):
    saved(tmp_path, trained_tokenizer("wordpiece"), "fnet")
    encoder = encoders.load(tmp_path)
    alone, beside = (encoder.encode([["The", "cat"], *others])[0] for others in ([], [["it"] * 9]))
    np.testing.assert_allclose(alone.states, beside.states, atol=1e-5)


def test_other_encoders_take_text_and_sentences_too(new_translator, tmp_path, toy_text):
    new_translator("transformer").save(tmp_path)
    encoder = encoders.load(tmp_path)
    tree = data.examples()[9]
    for encoded in (encoder.encode_text([tree.text])[0], encoder.encode([tree])[0]):
        np.testing.assert_array_equal(encoded.states, encoder.encode([tree.words])[0].states)
    assert encoders.load(build("bert", tmp_path / "bert", toy_text)[0], dtype="bfloat16")._model.dtype == torch.bfloat16
