"""Hugging Face models, loaded quietly and with their labels matched by name."""

from pathlib import Path
from typing import Any

import torch

from polyprobe._errors import InputError
from polyprobe._hub import loading, quietly
from polyprobe.data._nli import LABELS


def require(name: str) -> None:
    """Raise NotAvailable unless the model can be reached. Only its configuration is fetched."""
    from transformers import AutoConfig

    with loading(name):
        AutoConfig.from_pretrained(name)


def load_classifier(name: str) -> tuple[Any, Any]:
    """A three-way classifier and its tokenizer. A model that already names the three labels keeps its own order."""
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    with loading(name):
        config = AutoConfig.from_pretrained(name)
        names = [str(label).lower() for _, label in sorted(config.id2label.items())]
        if sorted(names) != sorted(LABELS):
            if len(names) == len(LABELS):
                raise InputError(
                    f"{name}: its three classes are called {', '.join(names)}, so their order is unknown. "
                    f"Set id2label in its config.json to {', '.join(LABELS)} in the model's order."
                )
            names = list(LABELS)
        config.id2label, config.label2id = dict(enumerate(names)), {label: at for at, label in enumerate(names)}
        model = AutoModelForSequenceClassification.from_pretrained(
            name, config=config, ignore_mismatched_sizes=True, dtype=torch.float32
        )
        return model, AutoTokenizer.from_pretrained(name)


def save(model: Any, tokenizer: Any, folder: Path) -> None:
    with quietly():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
