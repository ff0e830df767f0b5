"""The checks of the trainers. Each makes a few updates, with an interruption half-way, and gives three measures.

    gradient        of the first batch, for all weights
    losses          on train and on dev, at each evaluation
    weight change   from before the first update to after the last

Adam gives a tiny gradient as large a step as any other, rounding error and all. So the weight change has the widest
tolerance. A trainer that changes nothing would differ by 1.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook

from polyprobe.errors import NotAvailable
from polyprobe.nli.finetuning import PairClassification
from polyprobe.nli.pretraining import MaskedWords, Shard, shard_files
from polyprobe.nli.settings import FineTuning
from polyprobe.nmt import opennmt
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TranslationRecipe
from polyprobe.runs.job import Workspace
from polyprobe.selfcheck import _samples
from polyprobe.selfcheck._comparing import Check, Measures, Run
from polyprobe.selfcheck._samples import BRIDGE, TRANSFORMER
from polyprobe.training.device import autocast, pick_device
from polyprobe.training.loop import Objective, fit
from polyprobe.training.settings import Recipe

_FLOAT32 = {"gradient": 1e-3, "losses": 1e-3, "weight change": 0.02}
# cuDNN runs a float32 GRU in TF32, which keeps 10 of the 23 bits of each factor's fraction.
_TF32 = {"gradient": 0.01, "losses": 1e-3, "weight change": 0.1}
_BFLOAT16 = {"gradient": 0.1, "losses": 0.005, "weight change": 0.5}

_SEED = 1
_UPDATES = 4
_TRANSLATION_RATE = 3e-3
_BERT_RATE = 1e-4
_BATCH_TOKENS = 500
_BATCH_SENTENCES = 8

Trainer = tuple[nn.Module, Objective, Recipe]


def _shared_settings(run: Run) -> dict[str, Any]:
    return {"updates": _UPDATES, "evaluations": 2, "warmup": 0.25, "precision": run.precision}


def _translation(architecture: str, run: Run, encode_once: bool = False, **settings: Any) -> Trainer:
    translator = _samples.new_translator(architecture)
    translator.model.to(pick_device(run.device))
    recipe = _translation_recipe(run, **settings)
    corpus = _samples.subword_corpus()
    return translator.model, Translation(translator, corpus, corpus, recipe, encode_once), recipe


def _translation_recipe(run: Run, **settings: Any) -> TranslationRecipe:
    return TranslationRecipe(
        **_shared_settings(run), learning_rate=_TRANSLATION_RATE, batch_tokens=_BATCH_TOKENS, **settings
    )


def _pretraining(run: Run) -> Trainer:
    model, tokenizer = _samples.new_bert(run.folder)
    model.to(pick_device(run.device))
    shards = [Shard(path, tokenizer, run.folder) for path in shard_files(run.folder)]
    recipe = Recipe(**_shared_settings(run), learning_rate=_BERT_RATE, accumulate=2)
    return model, MaskedWords(model, shards, _BATCH_SENTENCES), recipe


def _fine_tuning(run: Run) -> Trainer:
    model, tokenizer = _samples.new_classifier(run.folder)
    model.to(pick_device(run.device))
    recipe = FineTuning(**_shared_settings(run), learning_rate=_BERT_RATE, batch_size=_BATCH_SENTENCES, max_length=64)
    pairs = _samples.nli_pairs()
    return model, PairClassification(model, tokenizer, pairs, pairs.head(_BATCH_SENTENCES), recipe), recipe


def _train(make_trainer: Callable[[Run], Trainer], run: Run) -> Measures:
    model, objective, recipe = make_trainer(run)
    workspace = Workspace(run.folder, run.device, lambda share: None)
    weights_before = _as_one_array(model.parameters())
    gradient = _first_gradient(model, objective, recipe)

    first_half = recipe.model_copy(update={"updates": _UPDATES // 2, "evaluations": 1})
    fit(model, objective, first_half, _SEED, workspace)
    history = fit(model, objective, recipe, _SEED, workspace)  # It goes on from the first half's checkpoint.
    return {
        "gradient": gradient,
        "losses": history.filter(like="loss"),
        "weight change": _as_one_array(model.parameters()) - weights_before,
    }


def _first_gradient(model: nn.Module, objective: Objective, recipe: Recipe) -> np.ndarray:
    parameters = list(model.parameters())
    batch = next(iter(objective.epoch(np.random.default_rng(_SEED))))
    model.train()
    with register_module_forward_hook(_refuse_float16), autocast(recipe.precision, parameters[0].device):
        loss = objective.loss(batch)
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    return _as_one_array(gradients)


def _refuse_float16(module: nn.Module, inputs: Any, output: Any) -> None:
    """Training has no loss scaling, so in float16 small gradients would become zero."""
    states = output[0] if isinstance(output, tuple) else output
    if isinstance(states, Tensor) and states.dtype == torch.float16:
        raise TypeError(f"{type(module).__name__} computed in float16.")


def _train_with_opennmt(run: Run) -> Measures:
    """OpenNMT-py draws its own first weights, from the seed and on the CPU."""
    opennmt.import_onmt()
    device = pick_device(run.device)
    if device.type not in ("cpu", "cuda"):
        raise NotAvailable("OpenNMT-py trains on the CPU where there is no CUDA")
    translator = _samples.new_translator(TRANSFORMER)
    translator.model.to(device)
    recipe = _translation_recipe(run)
    corpus = _samples.subword_corpus()
    objective = Translation(translator, corpus, corpus, recipe)
    history = opennmt.fit(translator, objective, recipe, _SEED, Workspace(run.folder, run.device, lambda share: None))
    return {"losses": history.filter(like="loss"), "weights": _as_one_array(translator.model.parameters())}


def _as_one_array(tensors: Iterable[Tensor]) -> np.ndarray:
    return np.concatenate([tensor.detach().cpu().numpy().ravel() for tensor in tensors])


def _in_both_precisions(
    subject: str, make_trainer: Callable[[Run], Trainer], tolerances: dict[str, float]
) -> list[Check]:
    compute = partial(_train, make_trainer)
    return [Check(subject, compute, tolerances), Check(subject, compute, _BFLOAT16, precision="bfloat16")]


OPENNMT = Check("train the Transformer with OpenNMT-py", _train_with_opennmt, {"losses": 1e-3, "weights": 2e-3})
CHECKS = [
    *_in_both_precisions("train the Transformer with AdamW", partial(_translation, TRANSFORMER), _FLOAT32),
    *_in_both_precisions(
        "train the Transformer with Muon, output_sample and encode_once",
        partial(_translation, TRANSFORMER, muon_rate=_TRANSLATION_RATE, output_sample=200, encode_once=True),
        _FLOAT32,
    ),
    *_in_both_precisions("train the bridge with AdamW", partial(_translation, BRIDGE), _TF32),
    *_in_both_precisions(
        "train the bridge with Muon", partial(_translation, BRIDGE, muon_rate=_TRANSLATION_RATE), _TF32
    ),
    *_in_both_precisions("pretrain BERT", _pretraining, _FLOAT32),
    *_in_both_precisions("fine-tune BERT for NLI", _fine_tuning, _FLOAT32),
    OPENNMT,
]
