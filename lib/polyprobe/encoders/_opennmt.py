"""The Transformer and RNN encoders in checkpoints of OpenNMT-py 3.

A checkpoint is a pickled dict with the training options (`opt`), the vocabularies (`vocab`) and the weights (`model`).
OpenNMT-py's own code builds the encoder from it. `_opennmt_text.py` cuts words into the checkpoint's subwords.
"""

import copy
import glob
import pickle
import warnings
from argparse import Namespace
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from polyprobe.encoders._opennmt_text import SubwordFiles, source_affixes, word_splitter
from polyprobe.encoders.batched import BatchedEncoder, Output, Pieces, stack_layers, word_ids
from polyprobe.errors import NoAttention, file_error
from polyprobe.nmt.opennmt import import_onmt
from polyprobe.nmt.vocabulary import pad
from polyprobe.text.written import Written, split_at_spaces
from polyprobe.training.device import pick_device

_UNKNOWN_TOKEN = "<unk>"
_ENCODER_TYPES = ("transformer", "rnn", "brnn")
_WHAT_TO_GIVE = "Give a .pt file that onmt_train of OpenNMT-py 3 wrote; convert older ones with its convertv2_v3.py."


class OpenNMTEncoder(BatchedEncoder):
    """A Transformer gives its embeddings and each of its blocks. An RNN gives its top layer, and has no attention.

    Attributes:
        files: The other files that were read with the checkpoint. They are part of the key of a job on this model.
    """

    _limit = 5000  # the length of OpenNMT-py's table of positions

    def __init__(
        self, path: Path, pooling: str, subwords: str, language: str | None, subword_model: Path | None, device: str
    ) -> None:
        checkpoint = _read_checkpoint(path)
        self._options = _read_options(checkpoint, path)
        self.model: Any = _build_encoder(checkpoint, self._options, path).to(pick_device(device))
        self._is_transformer = self._options.encoder_type == "transformer"
        self.network = self.model
        self.has_final_norm = self._is_transformer

        self._ids = {token: token_id for token_id, token in enumerate(checkpoint["vocab"]["src"])}
        subword_files = SubwordFiles(path, self._options, subword_model)
        self._split_word = cache(word_splitter(self._options, list(self._ids), subword_files))
        self._affixes = source_affixes(self._options, self._split_word, path, language)
        self.files = _weight_files(path) + subword_files.paths_read

        top_layer = self._options.enc_layers
        layers = range(top_layer + 1) if self._is_transformer else [top_layer]
        super().__init__(path.name, layers, pooling, subwords)

    def segment(self, words: list[str]) -> Pieces:
        # A word that the splitter drops gets the unknown token, so that every word has a state.
        subwords_by_word = [self._split_word(word) or [_UNKNOWN_TOKEN] for word in words]
        body = [subword for subwords in subwords_by_word for subword in subwords]
        before, after = self._affixes
        tokens = [token if token in self._ids else _UNKNOWN_TOKEN for token in before + body + after]
        sizes = [len(subwords) for subwords in subwords_by_word]
        return Pieces(tokens, [self._ids[token] for token in tokens], word_ids(sizes, len(before), len(after)))

    def _split_text(self, text: str) -> Written:
        """Split only at spaces. If training set punctuation apart, the checkpoint's own transform does so again."""
        return split_at_spaces(text)

    def _forward(self, batch: list[Pieces], layers: tuple[int, ...], attention: bool) -> Output:
        device = self._embeddings().device
        ids = pad([pieces.ids for pieces in batch]).to(device)
        source = ids[..., None]  # [batch, token, 1]. The last axis is for word features, and the id is the only one.
        lengths = torch.tensor([len(pieces.ids) for pieces in batch], device=device)
        if self._is_transformer:
            return _run_transformer(self.model, source, lengths, layers, attention)
        if attention:
            raise NoAttention(f"{self.name} is an RNN, which has no self-attention")
        top_states = self.model(source, lengths)[0]  # [batch, token, width]
        return Output(top_states[:, None])

    def _embeddings(self) -> Tensor:
        return self.model.embeddings.word_lut.weight

    def untrained_copy(self) -> "OpenNMTEncoder":
        untrained_model = copy.copy(self)  # It shares the vocabulary and the subwords.
        untrained_model.model = copy.deepcopy(self.model).cpu()  # The seed governs only the CPU's random numbers.
        _initialise(untrained_model.model, self._options.param_init)
        untrained_model.network = untrained_model.model.to(self._embeddings().device)
        return untrained_model


def _run_transformer(model: Any, source: Tensor, lengths: Tensor, layers: tuple[int, ...], attention: bool) -> Output:
    """Run OpenNMT-py's Transformer encoder. It returns only its top states, so hooks catch the rest."""
    states_by_layer: list[Tensor] = []
    weights_by_block: list[Tensor] = []

    def keep_input(block: nn.Module, arguments: tuple[Any, ...]) -> None:
        states_by_layer.append(arguments[0])  # A block's input is the layer below it.

    def ask_for_weights(layer: nn.Module, arguments: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        return arguments, options | {"return_attn": True}

    def keep_weights(layer: nn.Module, arguments: Any, output: tuple[Tensor, Tensor]) -> None:
        weights_by_block.append(output[1])

    with ExitStack() as hooks:  # Leaving this block removes the hooks.
        for block in model.transformer:
            hooks.enter_context(block.register_forward_pre_hook(keep_input))
            hooks.enter_context(block.self_attn.register_forward_pre_hook(ask_for_weights, with_kwargs=True))
            if attention:
                hooks.enter_context(block.self_attn.register_forward_hook(keep_weights))
        top_states = model(source, lengths)[0]
    return stack_layers([*states_by_layer, top_states], weights_by_block, layers, attention)


def _initialise(model: nn.Module, uniform_range: float) -> None:
    """Draw fresh weights as `onmt_train` does: uniformly in the range of its `param_init`, or by Glorot's rule."""
    for name, weight in model.named_parameters():
        if uniform_range:
            nn.init.uniform_(weight, -uniform_range, uniform_range)
        elif weight.ndim > 1:
            nn.init.xavier_uniform_(weight)
        elif "bias" in name:
            nn.init.zeros_(weight)
        else:  # the gain of a LayerNorm
            nn.init.ones_(weight)


def _weight_files(path: Path) -> list[Path]:
    """List the safetensors files beside a checkpoint. With `--save_format safetensors`, they hold its weights."""
    return sorted(path.parent.glob(f"{glob.escape(path.stem)}.*safetensors"))


def _read_checkpoint(path: Path) -> dict[str, Any]:
    """Read tensors, plain data and the options' Namespace. A pickle that asks for anything else is refused unrun."""
    try:
        with torch.serialization.safe_globals([Namespace]), warnings.catch_warnings(action="ignore"):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise file_error(
            path, None, "this holds more than weights and options, so it was not run", _WHAT_TO_GIVE
        ) from None
    except (RuntimeError, EOFError, OSError, IndexError, KeyError):
        raise file_error(path, None, "not a checkpoint, or a damaged one", _WHAT_TO_GIVE) from None

    is_opennmt = isinstance(checkpoint, dict) and isinstance(checkpoint.get("vocab"), dict) and "opt" in checkpoint
    if not is_opennmt:
        remedy = f"{_WHAT_TO_GIVE} For other models, give their folder."
        raise file_error(path, None, "this is no OpenNMT-py checkpoint", remedy)

    if "model" not in checkpoint:
        weight_files = _weight_files(path)
        if not weight_files:
            raise file_error(
                path, None, "its weights are in a .safetensors file", "Keep that file beside the checkpoint."
            )
        checkpoint["model"] = {}
        for file in weight_files:
            checkpoint["model"].update(load_file(file))
    return checkpoint


def _read_options(checkpoint: dict[str, Any], path: Path) -> Namespace:
    """Fill in the defaults that an older checkpoint lacks, and refuse a kind of model that cannot be read here."""
    import_onmt()
    from onmt.utils.parse import ArgumentParser

    options = ArgumentParser.ckpt_model_opts(checkpoint["opt"])
    ArgumentParser.update_model_opts(options)
    has_word_features = "src_feats" in checkpoint["vocab"]
    if options.model_task != "seq2seq" or options.encoder_type not in _ENCODER_TYPES or has_word_features:
        problem = "this is not a Transformer or RNN translator of plain tokens"
        raise file_error(path, None, problem, "Write an Encoder for it, as docs/own-model.md shows.")
    return options


def _build_encoder(checkpoint: dict[str, Any], options: Namespace, path: Path) -> nn.Module:
    """Build the encoder alone, in float32 and for one device, and load its weights."""
    from onmt.inputters.inputter import dict_to_vocabs
    from onmt.model_builder import build_encoder_with_embeddings

    weights = {}
    for name, tensor in checkpoint["model"].items():
        if name.startswith("encoder."):
            weights[name.removeprefix("encoder.")] = tensor

    options.add_ffnbias = any("w_1.bias" in name for name in weights)  # The weights decide, not the option.
    options.parallel_mode = "data_parallel"  # The layers are not split between GPUs.
    options.use_ckpting = []  # Gradient checkpointing is only for training, and so is dropout.
    options.attention_dropout = [0.0]
    with warnings.catch_warnings(action="ignore"):
        encoder, _ = build_encoder_with_embeddings(options, dict_to_vocabs(checkpoint["vocab"]))
    try:
        encoder.load_state_dict(weights)
    except RuntimeError:
        raise file_error(
            path, None, "the weights do not fit the options", "Merge any LoRA or quantised layers."
        ) from None
    return encoder.float().eval()
