"""Run a user's own copy of SentEval (Conneau and Kiela 2018) on a CPU and on a present-day Python.

`toolkit` imports the copy, and patches what it needs for the length of a `with` block. `callbacks` gives it an encoder.
`grid_search` lets SentEval's classifier stand in for ours in a sentence probe.
"""

import importlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from polyprobe.encoders.protocol import Encoder, chosen_layers
from polyprobe.errors import NotAvailable, file_error
from polyprobe.formats.files import PathLike
from polyprobe.probes.classifier import SearchResult, dropout_rates
from polyprobe.probes.classifier_network import Split, Weights
from polyprobe.probes.settings import Classifier
from polyprobe.senteval.engine import OUR_CLASSIFIER_KEYS

_DECAYS_TRIED = 4  # SentEval's SplitClassifier always picks among four weight decays of its own


def package_folder(path: PathLike) -> Path:
    """The folder of SentEval's modules. `path` is that folder, or the checkout that contains it."""
    root = Path(path).expanduser().absolute()
    for folder in (root / "senteval", root):
        if folder.name == "senteval" and (folder / "engine.py").is_file():
            return folder
    raise file_error(
        root, None, "no senteval/engine.py here", "Give a copy of the repository facebookresearch/SentEval."
    )


@contextmanager
def toolkit(path: PathLike, device: str = "auto") -> Iterator[ModuleType]:
    """Import the real SentEval from your copy of it, for use inside a `with` block.

    SentEval calls `.cuda()` throughout, and uses a function that Python has removed. Both are patched inside the
    block and restored after it, so do not keep the module.

    Args:
        path: A copy of the repository facebookresearch/SentEval, or its folder `senteval`.
        device: With `"cpu"` or `"mps"`, or if there is no GPU, `.cuda()` does nothing and SentEval runs on the CPU.

    Yields:
        The module `senteval`.

    Raises:
        InputError: If there is no copy of SentEval at `path`.
        NotAvailable: If the copy cannot be imported.

    Examples:
        With a copy in the folder `SentEval`, this prints the real toolkit's engine. Here there is none.

        >>> from polyprobe import InputError, senteval
        >>> try:
        ...     with senteval.toolkit("SentEval") as real:
        ...         print(real.engine.SE)
        ... except InputError as error:
        ...     print(error)
        /...SentEval: no senteval/engine.py here. Give a copy of the repository facebookresearch/SentEval.
    """
    with ExitStack() as patches, warnings.catch_warnings(action="ignore"):
        patches.enter_context(patch.object(sys, "path", [str(package_folder(path).parent), *sys.path]))
        patches.enter_context(patch.object(inspect, "getargspec", inspect.getfullargspec, create=True))
        # Unload before the import, so that it reads this copy, and again after the block.
        _unload_senteval()
        patches.callback(_unload_senteval)
        try:
            senteval = importlib.import_module("senteval")
        except ImportError as error:
            raise NotAvailable(f"SentEval cannot be imported ({error}); run pip install scikit-learn") from None
        if device in ("cpu", "mps") or not torch.cuda.is_available():
            _patch_for_cpu(senteval, patches)
        yield senteval


def _unload_senteval() -> None:
    for name in list(sys.modules):
        if name == "senteval" or name.startswith("senteval."):
            del sys.modules[name]


def _patch_for_cpu(senteval: ModuleType, patches: ExitStack) -> None:
    for owner in (torch.Tensor, torch.nn.Module):
        patches.enter_context(patch.object(owner, "cuda", lambda self, *_, **__: self))
    # SentEval's classifier keeps its data on the CPU if `cudaEfficient` is true. Its constructor must not unset that.
    always_true = property(fget=lambda self: True, fset=lambda self, value: None)
    patches.enter_context(patch.object(senteval.tools.classifier.MLP, "cudaEfficient", always_true, create=True))


def callbacks(encoder: Encoder, layer: int | None = None) -> tuple[Callable[..., np.ndarray], Callable[..., None]]:
    """Wrap one layer of an encoder as SentEval's `batcher` and `prepare`.

    Args:
        encoder: The model whose sentence vectors are evaluated.
        layer: The layer to take them from. By default, the top one.

    Returns:
        `batcher` and `prepare`, in the order in which `SE` takes them: write `SE(params, *callbacks(encoder))`. The
        batcher turns a list of sentences, each a list of words, into vectors `[sentence, dim]`.

    Examples:
        This encoder's sentence vector is the mean of its two word states.

        >>> from polyprobe import encoders, senteval
        >>> encoder = encoders.from_arrays([["it", "rains"]], [[[1.0, 0.0], [3.0, 2.0]]])
        >>> batcher, prepare = senteval.callbacks(encoder)
        >>> batcher({}, [["it", "rains"]]).tolist()
        [[2.0, 1.0]]
    """
    if layer is None:
        layer = max(chosen_layers(encoder, None))
    layers = chosen_layers(encoder, [layer])

    def batcher(params: Any, batch: Sequence[Sequence[str]]) -> np.ndarray:
        # Some of SentEval's transfer tasks have empty lines. Its own examples encode a full stop in their place.
        sentences = [words if words else ["."] for words in batch]
        return np.stack([encoded.vectors[0] for encoded in encoder.stream(sentences, layers)])

    def prepare(params: Any, samples: Sequence[Sequence[str]]) -> None:
        """SentEval calls this so that a model can build its vocabulary. An encoder has one already."""

    return batcher, prepare


def grid_search(
    senteval: Any, train: Sequence[Split], dev: Sequence[Split], classes: int, options: Classifier, seed: int
) -> list[SearchResult]:
    """Like `classifier.grid_search`, but each hidden size and dropout rate is fitted by the real `senteval`.

    SentEval chooses the weight decay itself, so `options.weight_decay` is not used.
    """
    return [_search_layer(senteval, *splits, classes, options, seed) for splits in zip(train, dev, strict=True)]


def _search_layer(
    senteval: Any, train: Split, dev: Split, classes: int, options: Classifier, seed: int
) -> SearchResult:
    # SentEval gets dev in the place of test as well. The real test split is then scored only once, by the winner.
    parts = {"train": train, "valid": dev, "test": dev}
    features = {name: split.features.cpu().numpy() for name, split in parts.items()}
    labels = {name: split.labels.cpu().numpy() for name, split in parts.items()}
    training = {theirs: getattr(options, ours) for theirs, ours in OUR_CLASSIFIER_KEYS.items()}
    fits = []
    for hidden in options.hidden:
        for dropout in dropout_rates(options, hidden):
            classifier = {"nhid": hidden, "dropout": dropout, **training}
            config = {"nclasses": classes, "seed": seed, "usepytorch": True, "classifier": classifier}
            mlp, dev_accuracy = _run_split_classifier(senteval, features, labels, config)
            choice = {"hidden": hidden, "dropout": dropout, "weight_decay": mlp.l2reg, "dev_accuracy": dev_accuracy}
            fits.append((choice, mlp))
    best_choice, best_mlp = max(fits, key=lambda fit: fit[0]["dev_accuracy"])
    weights = _as_our_weights(best_mlp, dev.features.device)
    return SearchResult(best_choice, weights, settings_tried=len(fits) * _DECAYS_TRIED)


def _run_split_classifier(
    senteval: Any, features: dict[str, Any], labels: dict[str, Any], config: dict[str, Any]
) -> tuple[Any, float]:
    """Run SentEval's `SplitClassifier`. Returns its final `MLP`, and its dev accuracy from 0 to 1.

    SentEval returns only accuracies, so we record each MLP that it makes. The last has the best weight decay.
    """
    validation = senteval.tools.validation
    make_mlp = validation.MLP
    mlps = []

    def make_and_record_mlp(*args: Any, **kwargs: Any) -> Any:
        mlp = make_mlp(*args, **kwargs)
        mlps.append(mlp)
        return mlp

    with patch.object(validation, "MLP", make_and_record_mlp):
        dev_percent, _ = validation.SplitClassifier(features, labels, config).run()
    return mlps[-1], float(dev_percent / 100)


def _as_our_weights(mlp: Any, device: torch.device) -> Weights:
    """The weights of SentEval's `MLP`, with the axes that `classifier_network` takes."""
    weights = []
    for layer in mlp.model:
        if isinstance(layer, torch.nn.Linear):
            weights.append(layer.weight.T[None])  # [1, in, out]
            weights.append(layer.bias[None, None])  # [1, 1, out]
    return [tensor.detach().to(device) for tensor in weights]
