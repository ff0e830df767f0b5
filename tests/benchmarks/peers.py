"""What the comparisons with other tools share: where their copies are, and BERT's features."""

import os
import sys
from pathlib import Path

import torch

from polyprobe import encoders, studies

BERT, LAYER = "google-bert/bert-base-cased", 7


def copy_of(variable, repository):
    if not (path := os.environ.get(variable)):
        print(f"Not run: set {variable} to a copy of {repository}.")
        sys.exit(0)
    return Path(path)


def samples():
    return studies.load("quick", "open-samples")


def bert(sentences):
    """Layer 7, once for both tools. bfloat16 is several times faster on a CPU that has it."""
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        return encoders.load(BERT).encode(sentences, [LAYER])
