"""OpenNMT-py 3.5.1 as the trainer of our Transformer.

`fit` writes the training pairs as text files, and runs OpenNMT-py's trainer on them in this process. OpenNMT-py's
pre-norm Transformer is the same function as ours, so its weights are copied into our model at each evaluation.
Everything downstream then gets an ordinary `Translator`.
"""

import json
import logging
import shutil
import time
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from polyprobe.errors import InputError, NotAvailable
from polyprobe.formats.files import write_text
from polyprobe.nmt._opennmt_weights import SPECIAL_WORDS, copy_weights, ids_as_words
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TransformerShape, TranslationRecipe
from polyprobe.nmt.translator import Translator
from polyprobe.nmt.vocabulary import Vocabulary
from polyprobe.training import checkpoint
from polyprobe.training.loop import CHECKPOINT_FILE, Plan, Reporter, plan_updates, rate_factor
from polyprobe.training.workspace import Workspace

VERSION = "3.5.1"
_HOW_TO_INSTALL = f'run pip install ".[opennmt]" and pip install --no-deps OpenNMT-py=={VERSION}'
_MAX_BUCKET_PAIRS = 262_144  # OpenNMT-py's default for how many pairs it reads and sorts at a time
_NO_GPU = -1  # OpenNMT-py's number for the CPU


def import_onmt() -> None:
    """Import OpenNMT-py, or raise `NotAvailable` with the way to install it.

    The version is checked because an unpinned install gives 3.0.4: 3.5.1 declares an old torch that it does not need.
    """
    try:
        installed = metadata.version("OpenNMT-py")
        if installed != VERSION:
            raise NotAvailable(
                f"OpenNMT-py {installed} is installed, but polyprobe works with {VERSION}; {_HOW_TO_INSTALL}"
            )
        with warnings.catch_warnings(action="ignore"):
            import onmt  # noqa: F401
    except ImportError as error:
        raise NotAvailable(f"OpenNMT-py cannot be imported ({error}); {_HOW_TO_INSTALL}") from None


def fit(
    translator: Translator, objective: Translation, recipe: TranslationRecipe, seed: int, workspace: Workspace
) -> pd.DataFrame:
    """Train a Transformer with OpenNMT-py, and return the same history as `training.loop.fit`.

    An interrupted run goes on from its checkpoint. But it shuffles its data anew, so it differs from an unbroken run.
    """
    assert isinstance(translator.shape, TransformerShape)
    if recipe.weight_decay or recipe.precision == "bfloat16":
        raise InputError("OpenNMT-py's Adam has no weight_decay and no bfloat16. Set them to 0.0 and float32.")
    if recipe.muon_rate:
        raise InputError("OpenNMT-py has no Muon. Set transformer.training.muon_rate to null.")
    if recipe.output_sample:
        raise InputError("OpenNMT-py scores the whole vocabulary. Set transformer.training.output_sample to null.")

    folder = workspace.folder / ".opennmt"
    plan = plan_updates(objective, recipe, seed)
    monitor = _Monitor(translator, objective, plan, workspace, folder)
    updates_done = monitor.progress.update
    if updates_done < plan.total_updates:
        pair_count = _write_corpus(folder, translator, objective, seed=[seed, updates_done])
        settings = _settings(folder, translator.shape, recipe)
        settings["seed"] = seed + 1  # OpenNMT-py takes a seed of 0 to mean none.
        settings["train_steps"] = plan.total_updates
        settings["bucket_size"] = min(pair_count, _MAX_BUCKET_PAIRS)
        if updates_done > 0:
            settings["train_from"] = monitor.their_checkpoint()
        gpu = _NO_GPU
        if translator.device.type == "cuda":
            gpu = translator.device.index or 0
            settings["gpu_ranks"] = 0  # A rank numbers the processes of a run, not the GPUs, and there is one process.
        schedule = partial(rate_factor, total=plan.total_updates, recipe=recipe)
        _run_trainer(settings, schedule, monitor.after_update, gpu)

    history = monitor.progress.finish(workspace.folder / CHECKPOINT_FILE, translator.model)
    shutil.rmtree(folder)
    return history


class _Monitor:
    """Follows OpenNMT-py's training, and evaluates and saves at the same updates as our own loop.

    A run can go on only from two checkpoints of the same update. Ours has the history and the best weights, and
    OpenNMT-py's, in `folder`, has the optimiser's state.
    """

    def __init__(
        self, translator: Translator, objective: Translation, plan: Plan, workspace: Workspace, folder: Path
    ) -> None:
        self._model = translator.model
        self._objective = objective
        self._plan = plan
        self._folder = folder
        self._our_checkpoint = workspace.folder / CHECKPOINT_FILE
        self._stateless_optimizer = torch.optim.SGD(self._model.parameters())  # Our checkpoint asks for one.
        self.progress = checkpoint.restore(self._our_checkpoint, self._model, self._stateless_optimizer)
        if not self.their_checkpoint().exists():
            self.progress = checkpoint.Progress()
        self._reporter = Reporter(workspace, plan.total_updates)
        self._stretch_began = time.monotonic()

    def their_checkpoint(self) -> Path:
        """Return the path of OpenNMT-py's checkpoint for the latest evaluation."""
        return self._folder / f"model_step_{self.progress.update}.pt"

    def after_update(self, trainer: Any, update: int, _total: int, _rate: float, statistics: Any) -> Any:
        """Stand in for OpenNMT-py's report after each update. Return the statistics that it is to go on adding to."""
        self._reporter.report(update)
        if update not in self._plan.evaluation_updates:
            return statistics

        copy_weights(trainer.model, trainer.model_saver.vocabs, self._model)
        with torch.no_grad():
            measures = {"train_loss": statistics.xent(), **self._objective.evaluate()}

        # Their old checkpoint is removed last, so that a kill at any point leaves a pair to go on from.
        their_old_checkpoint = self.their_checkpoint()
        trainer.model_saver.save(update)
        epoch = update / self._plan.updates_per_epoch
        self.progress.record(update, epoch, time.monotonic() - self._stretch_began, measures)
        checkpoint.save(self._our_checkpoint, self._model, self._stateless_optimizer, self.progress)
        their_old_checkpoint.unlink(missing_ok=True)

        self._stretch_began = time.monotonic()
        statistics_class = type(statistics)
        return statistics_class()


def _write_corpus(folder: Path, translator: Translator, objective: Translation, seed: Sequence[int]) -> int:
    """Write the training pairs and the vocabularies for OpenNMT-py, and return the number of pairs."""
    [pool] = objective.train_pools
    # OpenNMT-py shuffles only within a bucket, so the whole file is shuffled here.
    order = np.random.default_rng(seed).permutation(len(pool))
    pairs = [pool[index] for index in order]
    _write_sentences(folder / "src.txt", (pair.source for pair in pairs))
    _write_sentences(folder / "tgt.txt", (pair.target[:-1] for pair in pairs))  # OpenNMT-py adds the end token.
    _write_vocabulary(folder / "src.vocab", translator.source_vocabulary)
    _write_vocabulary(folder / "tgt.vocab", translator.target_vocabularies[translator.languages[0]])
    return len(pairs)


def _write_sentences(path: Path, sentences: Iterable[np.ndarray]) -> None:
    lines = [" ".join(ids_as_words(ids)) + "\n" for ids in sentences]
    write_text(path, "".join(lines))


def _write_vocabulary(path: Path, vocabulary: Vocabulary) -> None:
    """Write each id with a count of 1. OpenNMT-py adds its special words itself."""
    lines = [f"{number}\t1\n" for number in range(len(vocabulary)) if number not in SPECIAL_WORDS]
    write_text(path, "".join(lines))


def _settings(folder: Path, shape: TransformerShape, recipe: TranslationRecipe) -> dict[str, Any]:
    """Return the options of `onmt_train` that give our model and our recipe."""
    corpus = {"path_src": str(folder / "src.txt"), "path_tgt": str(folder / "tgt.txt")}
    return {
        # The data. The vocabularies are neither cut nor padded.
        "data": json.dumps({"corpus": corpus}),
        "src_vocab": folder / "src.vocab",
        "tgt_vocab": folder / "tgt.vocab",
        "src_vocab_size": 10**7,
        "tgt_vocab_size": 10**7,
        "vocab_size_multiple": 1,
        "num_workers": 0,
        # The model.
        "encoder_type": "transformer",
        "decoder_type": "transformer",
        "self_attn_type": "scaled-dot",
        "enc_layers": shape.encoder_layers,
        "dec_layers": shape.decoder_layers,
        "heads": shape.heads,
        "hidden_size": shape.width,
        "word_vec_size": shape.width,
        "transformer_ff": shape.feed_forward,
        "position_encoding": True,
        "add_qkvbias": True,
        "add_ffnbias": True,
        "share_decoder_embeddings": True,
        "norm_eps": 1e-5,
        "dropout": shape.dropout,
        "attention_dropout": 0.0,
        "param_init": 0,
        "param_init_glorot": True,
        # The recipe.
        "batch_type": "tokens",
        "batch_size": recipe.batch_tokens,
        "batch_size_multiple": 1,
        "normalization": "tokens",
        "accum_count": recipe.accumulate,
        "optim": "adam",
        "learning_rate": recipe.learning_rate,
        "adam_beta2": recipe.beta2,
        "max_grad_norm": recipe.clip_norm,
        "label_smoothing": recipe.label_smoothing,
        # `_Monitor` decides when to save and to evaluate.
        "save_model": folder / "model",
        "save_checkpoint_steps": 0,
        "valid_steps": 10**9,
    }


def _run_trainer(
    settings: dict[str, Any], schedule: Callable[[int], float], after_update: Callable[..., Any], gpu: int = _NO_GPU
) -> None:
    """Run `onmt_train` quietly, with patches for what its options cannot say.

    Args:
        settings: Its options.
        schedule: Gives the share of the peak learning rate at an update.
        after_update: Called in place of its report after each update.
        gpu: The index of the CUDA device to train on, or `_NO_GPU`.
    """
    import_onmt()
    from onmt.bin import train
    from onmt.inputters.text_utils import numericalize
    from onmt.model_builder import build_model
    from onmt.train_single import build_dynamic_dataset_iter, configure_process

    def numericalize_without_start_token(vocabularies: Any, example: Any) -> Any:
        """Drop OpenNMT-py's start token, so that a target opens with its language's tag."""
        numeric = numericalize(vocabularies, example)
        del numeric["tgt"]["tgt_ids"][0]
        return numeric

    def build_model_with_our_dropout(*arguments: Any) -> Any:
        """Remove the dropout inside the feed-forward network, where our model has none."""
        model = build_model(*arguments)
        for module in model.modules():
            if hasattr(module, "dropout_1"):
                module.dropout_1 = torch.nn.Identity()
        return model

    def report_training(trainer: Any, *arguments: Any) -> Any:
        """Pass the trainer on. A bound method would not be given it, if it were patched in directly."""
        return after_update(trainer, *arguments)

    def batches_on_our_gpu(*arguments: Any, **options: Any) -> Any:
        return build_dynamic_dataset_iter(*arguments, **options | {"device_id": gpu})

    patches = {
        # With one process, OpenNMT-py makes GPU 0 the current device, which gets the model, and puts the batches there.
        "onmt.train_single.configure_process": lambda options, device_id: configure_process(options, gpu),
        "onmt.train_single.build_dynamic_dataset_iter": batches_on_our_gpu,
        "onmt.inputters.dynamic_iterator.numericalize": numericalize_without_start_token,
        "onmt.utils.optimizers.make_learning_rate_decay_fn": lambda options: schedule,
        "onmt.trainer.Trainer._maybe_report_training": report_training,
        "onmt.train_single.build_model": build_model_with_our_dropout,
        # OpenNMT-py would take over the root logger.
        "onmt.bin.train.init_logger": lambda log_file: None,
        "onmt.train_single.init_logger": lambda log_file: None,
    }
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in settings.items()]
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(torch.serialization.safe_globals([Namespace]))  # Its checkpoints hold its options.
        for target, replacement in patches.items():
            stack.enter_context(patch(target, replacement))
        stack.callback(logging.disable, logging.root.manager.disable)  # This restores the level on the way out.
        logging.disable(logging.WARNING)
        parser = train._get_parser()  # noqa: SLF001 (OpenNMT-py has no public way to its options)
        train.train(parser.parse_args(flags))
