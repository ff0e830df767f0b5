"""What the manual's examples need in order to run offline, in a checkout and from a wheel."""

import re
import string
from random import Random

import torch
import transformers

from polyprobe import data
from polyprobe.data.grammar.meaning import sample
from polyprobe.data.grammar.realiser import load_language
from polyprobe.data.grammar.treebanks import conllu_lines

PYTHON_BLOCK = re.compile(
    r"^(?P<excuse><!-- Not run by the tests: .+? -->\n)?```python\n(?P<code>(?s:.*?))^```", re.MULTILINE
)


def write_tiny_bert(folder, layers=12):
    """A BERT with random weights. It can spell any English word, and the pages ask for 12 layers."""
    words = sorted({word for sentence in data.examples() for word in sentence.words})
    characters = list(string.ascii_letters + string.punctuation)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *characters, *[f"##{c}" for c in characters]]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    shape = transformers.BertConfig(
        vocab_size=len(vocabulary), hidden_size=8, num_hidden_layers=layers, num_attention_heads=2, intermediate_size=8
    )
    torch.manual_seed(0)
    transformers.BertForMaskedLM(shape).save_pretrained(folder)


def write_pud_stand_ins(folder):
    """Generated treebanks under the names of PUD's, and tiny models under the names of mBERT and XLM-R."""
    meanings = [sample(Random(seed)) for seed in range(200)]  # Comparisons need 20 test sentences.
    for code in ("fi", "cs", "tr"):
        sentences = [conllu_lines(load_language(code), meaning, str(place)) for place, meaning in enumerate(meanings)]
        (folder / f"{code}_pud-ud-test.conllu").write_text("".join(sentences), "utf-8")
    write_tiny_bert(folder / "google-bert" / "bert-base-multilingual-cased", layers=1)
    write_tiny_bert(folder / "FacebookAI" / "xlm-roberta-base", layers=2)
