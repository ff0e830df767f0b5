"""Each family's real tokenizer and model classes, tiny and untrained: what is checked is how they are steered."""

import json

import pandas as pd
import pytest
import sentencepiece
import transformers as hf

from polyprobe import InputError, NotAvailable, nli

PAIRS = pd.DataFrame({"premise": ["the dogs bark"], "hypothesis": ["a cat"]})
SIZES = {"d_model": 8, "max_position_embeddings": 40} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 8}.items()
}


def build(family, folder, toy_text):
    model = folder / "pieces.model"
    with model.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(toy_text["en"]), model_writer=file, model_type="char", minloglevel=2
        )
    letters = sorted(set("".join(toy_text["en"]).replace(" ", "▁")))
    vocabulary = {piece: at for at, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *letters])}
    if family == "marian":
        vocabulary |= {">>tur<<": len(vocabulary), ">>deu<<": len(vocabulary) + 1}
    (words := folder / "words.json").write_text(json.dumps(vocabulary))
    if family == "t5":
        pieces = ["<pad>", "</s>", "<unk>", *sorted({*letters, *"translate▁English▁to▁Turkish:"})]
        tokenizer = hf.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
        tasks = {"translation_en_to_tr": {"prefix": "translate English to Turkish: "}}
        config = hf.T5Config(
            vocab_size=len(pieces),
            d_model=8,
            d_kv=4,
            d_ff=8,
            num_layers=1,
            num_heads=2,
            decoder_start_token_id=0,
            task_specific_params=tasks,
        )
    elif family == "marian":
        tokenizer = hf.MarianTokenizer(str(model), str(model), str(words))
        config = hf.MarianConfig(
            vocab_size=len(vocabulary),
            pad_token_id=1,
            eos_token_id=2,
            forced_eos_token_id=2,
            decoder_start_token_id=1,
            **SIZES,
        )
    else:
        if family == "nllb":
            tokenizer = hf.NllbTokenizer(
                vocab=vocabulary, merges=[], extra_special_tokens=["eng_Latn", "deu_Latn", "tur_Latn"]
            )
        else:
            tokenizer = hf.M2M100Tokenizer(str(words), str(model))
        config = hf.M2M100Config(vocab_size=400, **SIZES)
    for part in (tokenizer, hf.AutoModelForSeq2SeqLM.from_config(config)):
        part.save_pretrained(folder / "model")
    return folder / "model", tokenizer


@pytest.mark.parametrize(
    ("family", "opening", "first"),
    [
        ("t5", "▁translate▁English▁to▁Turkish:▁", None),
        ("marian", ">>tur<<", None),
        ("nllb", "eng_Latn", "tur_Latn"),
        ("m2m", "__en__", "__tr__"),
    ],
)
def test_each_family_is_told_its_target_language(family, opening, first, tmp_path, toy_text, monkeypatch):
    folder, tokenizer = build(family, tmp_path, toy_text)
    calls, generate = [], hf.GenerationMixin.generate

    def watched(model, **arguments):
        calls.append((arguments["input_ids"][0].tolist(), (output := generate(model, **arguments))[0].tolist()))
        return output

    monkeypatch.setattr(hf.GenerationMixin, "generate", watched)
    result = nli.translate(PAIRS, nli.translator(folder, "tr", beam=2), tmp_path / "journal")
    [(given, produced)] = calls
    assert "".join(tokenizer.convert_ids_to_tokens(given)).startswith(opening)
    assert first is None or tokenizer.convert_ids_to_tokens(produced[1]) == first
    assert first is None or not result.hypothesis[0].startswith(first)
    with pytest.raises(InputError, match="no single target language 'xx'"):
        nli.translate(PAIRS, nli.translator(folder, "xx"), tmp_path / "other")


def test_a_long_sentence_is_refused_rather_than_cut(tmp_path, toy_text):
    backend = nli.translator(build("marian", tmp_path, toy_text)[0], "tr")
    with pytest.raises(InputError, match="over the model's 40"):
        nli.translate(PAIRS.assign(premise="the dogs " * 20), backend, tmp_path / "journal")


def test_a_missing_model_is_not_available(tmp_path):
    with pytest.raises(NotAvailable, match="could not be loaded"):
        nli.translate(PAIRS, nli.translator(tmp_path / "absent" / "model", "tr"), tmp_path / "journal")
