"""Each Hugging Face family's real tokenizer and model classes, tiny and untrained."""

import json

import sentencepiece
import transformers as hf
from tokenizers import pre_tokenizers

SIZES = {"d_model": 8, "max_position_embeddings": 40} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 8}.items()
}


def build_translator(family, folder, toy_text):
    model = folder / "pieces.model"
    with model.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(toy_text["en"]), model_writer=file, model_type="char", minloglevel=2
        )
    letters = sorted(set("".join(toy_text["en"]).replace(" ", "▁")))
    vocabulary = {piece: at for at, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *letters])}
    if family == "marian":
        vocabulary |= {">>tur<<": len(vocabulary), ">>deu<<": len(vocabulary) + 1}
    words = folder / "words.json"
    words.write_text(json.dumps(vocabulary))
    if family == "t5":
        pieces = ["<pad>", "</s>", "<unk>", *sorted({*letters, *"translate▁English▁to▁Turkish:"})]
        tokenizer = hf.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
        tasks = {"translation_en_to_tr": {"prefix": "translate English to Turkish: "}}
        config = hf.T5Config(
            vocab_size=len(pieces),
            d_model=8,
            d_kv=4,
            d_ff=8,
            num_layers=2,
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


def build(family, folder, toy_text, positions=60):
    """Any family, as (folder, tokenizer)."""
    folder.mkdir(exist_ok=True)
    if family in ("t5", "marian", "m2m", "nllb"):
        return build_translator(family, folder, toy_text)
    letters = sorted(set("".join(toy_text["en"])) - {" "})
    sizes = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "max_position_embeddings": positions}
    if family == "bert":
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "-", *letters, *(f"##{c}" for c in letters)]
        tokenizer = hf.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}, do_lower_case=False)
    elif family == "xlm-roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁the", *letters, "<mask>"]
        tokenizer = hf.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    else:
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt", "he"]
        kind = hf.GPT2Tokenizer if family == "gpt2" else hf.RobertaTokenizer
        tokenizer = kind(vocab={piece: at for at, piece in enumerate(pieces)}, merges=[("Ġ", "t"), ("h", "e")])
    sizes |= {"bos_token_id": 0, "eos_token_id": 2} if family == "gpt2" else {"intermediate_size": 10}
    config = hf.AutoConfig.for_model(family, vocab_size=len(tokenizer), **sizes)
    for part in (tokenizer, hf.AutoModel.from_config(config)):
        part.save_pretrained(folder / "model")
    return folder / "model", tokenizer
