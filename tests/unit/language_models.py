"""Tiny language models of each family, with random weights and their heads."""

import string

import torch
import transformers as hf
from tokenizers import pre_tokenizers

MASKED = ["bert", "distilbert", "roberta", "modernbert", "xlm-roberta"]
CAUSAL = ["gpt2", "gpt_neox", "llama"]
WORDS = ["the", "dog", "cat", "wolf", "##hound", "##s", "bark", "sleep", "old", ".", "猫", "狗", "睡"]
WIDTH, HEADS, BLOCKS = 12, 3, 2


def tokenizer_of(family):
    letters = list(string.ascii_letters)
    if family in ("bert", "distilbert", "modernbert", "mobilebert", "albert"):
        pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])
        kind = hf.DistilBertTokenizer if family in ("distilbert", "modernbert") else hf.BertTokenizer
        return kind(vocab={piece: at for at, piece in enumerate(pieces)})
    if family == "xlm-roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁the", "▁dog", *letters, ".", "猫", "狗", "睡", "<mask>"]
        return hf.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt", "he", "<mask>"]
    vocabulary = {piece: at for at, piece in enumerate(pieces)}
    if family == "roberta":
        return hf.RobertaTokenizer(vocab=vocabulary, merges=[("Ġ", "t"), ("h", "e")])
    return hf.GPT2Tokenizer(vocab=vocabulary, merges=[("Ġ", "t"), ("h", "e")], bos_token="<s>", eos_token="</s>")


def save(family, folder, **changes):
    """Returns the model and its tokenizer."""
    tokenizer = tokenizer_of(family)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": BLOCKS, "num_attention_heads": HEADS, "intermediate_size": 10}
    sizes |= {"num_key_value_heads": 1} if family == "llama" else {}
    ids = {"bos_token_id": 0, "eos_token_id": 2, "pad_token_id": tokenizer.pad_token_id or 0}
    config = hf.AutoConfig.for_model(family, vocab_size=len(tokenizer), initializer_range=0.4, **sizes | ids | changes)
    torch.manual_seed(0)
    model = (hf.AutoModelForCausalLM if family in CAUSAL else hf.AutoModelForMaskedLM).from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


@torch.no_grad()
def masked_score(model, tokenizer, text, hidden, scored):
    """The log-probability of the token at one position, with some positions masked."""
    ids = tokenizer(text, return_tensors="pt")["input_ids"]
    masked = ids.clone()
    masked[0, list(hidden)] = tokenizer.mask_token_id
    return model(masked).logits[0, scored].log_softmax(0)[ids[0, scored]].item()


@torch.no_grad()
def plain_score(model, tokenizer, text):
    """A causal model's own loss after one opening token, or a masked model's score with each token masked alone."""
    ids = tokenizer(text)["input_ids"]
    if model.config.model_type in CAUSAL:
        inputs = torch.tensor([[tokenizer.bos_token_id, *ids]])
        return -model(inputs, labels=inputs).loss.item() * len(ids)
    return sum(masked_score(model, tokenizer, text, [position], position) for position in range(1, len(ids) - 1))
