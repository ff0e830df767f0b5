"""The checks of the decoders, the encoders and the probes. Each goes through the functions that a user calls."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from polyprobe import behaviour, data, encoders, probes
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.nli.backends.hub import HubModel
from polyprobe.nli.finetuning import predict
from polyprobe.nmt import Translator
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TranslationRecipe
from polyprobe.runs.job import Workspace
from polyprobe.selfcheck import _samples
from polyprobe.selfcheck._comparing import Check, Measures, Run
from polyprobe.selfcheck._samples import BRIDGE, TRANSFORMER
from polyprobe.text.languages import SOURCE
from polyprobe.training.device import pick_device
from polyprobe.training.loop import fit

_FLOAT32 = 1e-4
_TF32 = 0.01  # for the bridge: cuDNN runs a float32 GRU with 10 of the 23 bits of each factor's fraction
_BFLOAT16 = 0.03
_DECISIONS = 0.1  # Rounding can tip a near tie, and so change a translation or a prediction.

_DECODED_SENTENCES = 12
_TASK_ROWS = 200  # in each split
# Short training. Dropout is left to a check of its own, since a device may draw other noise than the CPU.
_CLASSIFIER: dict[str, Any] = {"hidden": [0, 20], "dropout": [0.0], "weight_decay": [1e-4, 1e-2], "max_epochs": 8}


@cache
def _trained_translator(architecture: str) -> Translator:
    """Train on the CPU for just so long that the translations depend on their sources."""
    translator = _samples.new_translator(architecture)
    recipe = TranslationRecipe(updates=15, evaluations=1, learning_rate=0.02, warmup=0.1, batch_tokens=500)
    corpus = _samples.subword_corpus()
    objective = Translation(translator, corpus, corpus, recipe)
    with TemporaryDirectory() as folder:
        fit(translator.model, objective, recipe, 1, Workspace(Path(folder), "cpu", lambda share: None))
    return translator


def _save_translator(architecture: str, folder: Path) -> None:
    _trained_translator(architecture).save(folder)


def _transformer_encoder(run: Run) -> encoders.Encoder:
    _save_translator(TRANSFORMER, run.folder)
    return encoders.load(run.folder, device=run.device)


def _decode(architecture: str, run: Run) -> Measures:
    _save_translator(architecture, run.folder)
    translator = Translator.load(run.folder, run.device)
    sentences = _samples.english()[:_DECODED_SENTENCES]
    by_beam = translator.translate(sentences, "de", beam=5)
    by_greed = translator.translate(sentences, "it", beam=1, length_penalty=0.0)
    return {"translations": by_beam + by_greed, "attention": _decoder_attention(run)}


def _decode_with_t5(run: Run) -> Measures:
    _samples.save_t5(run.folder)
    backend = HubModel(str(run.folder), "de", code=None, beam=4, device=run.device)
    first_words = sorted({words[0] for words in _samples.text()[SOURCE]})
    translations = [text for batch in backend.translate(first_words) for text in batch.values()]
    return {"translations": translations, "attention": _decoder_attention(run)}


def _decoder_attention(run: Run) -> np.ndarray:
    """Only the first step is compared, which is the same whatever translation the search has found."""
    encoder = encoders.load(run.folder, device=run.device)
    shortest = min(_samples.text()[SOURCE], key=len)
    return encoders.decoder_attention(encoder, shortest, "de").attention[:, :, 0]


def _encode(save_model: Callable[[Path], None], poolings: list[tuple[str, str]], run: Run) -> Measures:
    """`poolings` are the pairs of `pooling` and `subwords` to try."""
    save_model(run.folder)
    sentences = _samples.text()[SOURCE]
    encoded = []
    for pooling, subwords in poolings:
        encoder = encoders.load(run.folder, pooling=pooling, subwords=subwords, device=run.device)
        assert isinstance(encoder, BatchedEncoder)
        encoder.precision = run.precision
        encoded += encoder.encode(sentences)
    with_attention = encoder.encode(sentences, attention=True)
    of_untrained = encoders.untrained(encoder).encode(sentences)
    return {
        "word states": _joined([sentence.states for sentence in encoded]),
        "vectors": _joined([sentence.vectors for sentence in encoded]),
        "attention": _joined([sentence.attention for sentence in with_attention]),
        "untrained": _joined([sentence.vectors for sentence in of_untrained]),
    }


def _joined(arrays: list[Any]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays])


def _edit_and_score(run: Run) -> Measures:
    """The feature is whether a word stands first."""
    _samples.save_bert(run.folder)
    bert = encoders.load(run.folder, device=run.device)
    sentences = _samples.english()[:_DECODED_SENTENCES]
    rows = [(sentence, index, index == 0) for sentence in sentences for index in (0, 1)]
    task = pd.DataFrame(rows, columns=["sentence", "index", "label"]).assign(split="train")
    pairs = pd.DataFrame({"good": sentences, "bad": [sentence[::-1] for sentence in sentences]})
    edits = [behaviour.flip(bert, task, layer=0), behaviour.silence([(1, 2)])]
    with TemporaryDirectory() as folder:
        translator = _transformer_encoder(run._replace(folder=Path(folder))).edited(edits[1])
    return {
        "scores": behaviour.log_probability(bert.edited(edits[0]), sentences),
        "losses": behaviour.effect(bert, edits, pairs, controls=0).eval("loss + loss_change"),
        "translation scores": behaviour.log_probability(translator, sentences, sources=sentences, language="de"),
    }


def _classify_pairs(run: Run) -> Measures:
    model, tokenizer = _samples.new_classifier(run.folder)
    model.to(pick_device(run.device)).eval()
    predictions = predict(model, tokenizer, _samples.nli_pairs(), max_length=64, precision=run.precision)
    encoder = encoders.load(run.folder, device=run.device)
    premise, hypothesis = _samples.english()[:2]
    attended = encoders.pair_attention(encoder, premise, hypothesis)
    return {"confidence": predictions.confidence, "attention": attended.attention}


def _probe_sentences(changes: dict[str, Any], run: Run) -> Measures:
    """The task has three classes, whose vectors `[example, dim]` are noise around a centre for each."""
    rng = np.random.default_rng(0)
    splits = np.repeat(["train", "dev", "test"], _TASK_ROWS)
    classes = rng.integers(3, size=len(splits))
    centres = rng.normal(size=(3, 100))
    vectors = centres[classes] + 3 * rng.normal(size=(len(splits), 100))
    task = pd.DataFrame({"split": splits, "label": classes.astype(str)})
    scores = probes.sentence(vectors, task, device=run.device, **_CLASSIFIER | changes)
    return {"accuracies": scores[["train_accuracy", "dev_accuracy", "accuracy"]]}


def _probe_controls(run: Run) -> Measures:
    encoder = _transformer_encoder(run)
    sentences = _samples.english()
    labels = [sentence[0] for sentence in sentences]  # the first letter
    splits = np.repeat(["train", "dev", "test"], len(sentences))
    task = pd.DataFrame({"split": splits, "label": labels * 3, "sentence": sentences * 3})
    settings: dict[str, Any] = _CLASSIFIER | {"hidden": [0], "max_epochs": 1}
    controls = probes.controls(encoder, task, device=run.device, shuffles=2, **settings)
    codes = probes.description_length(encoder, task, layers=1, device=run.device, **settings)
    return {"accuracies": controls.accuracy, "description length": codes.bits}


def _probe_words(run: Run) -> Measures:
    encoder = _transformer_encoder(run)
    treebank = _samples.treebank()
    task = data.word_task(lambda sentence, index: min(index, 2), treebank, treebank, treebank)  # the word's place
    probe = probes.word_probe(encoder, task, device=run.device, weight_decay=0.1)
    return {"confidence": probe.predict(task).confidence}


def _probe_syntax(run: Run) -> Measures:
    encoder = _transformer_encoder(run)
    treebank = _samples.treebank()
    probe = probes.tree_probe(encoder, treebank, treebank, 1, rank=8, device=run.device, max_epochs=4)
    parse = probe.parse(treebank[0], layer=1)
    heads = probes.attention(encoder, treebank)
    return {"distances": parse.distances, "depths": parse.depths, "attention scores": heads.hit}


def _encoding_check(
    name: str, save_model: Callable[[Path], None], poolings: list[tuple[str, str]], tolerance: float
) -> Check:
    tolerances = dict.fromkeys(["word states", "vectors", "attention", "untrained"], tolerance)
    return Check(f"encode with {name}", partial(_encode, save_model, poolings), tolerances)


_TRANSFORMER_POOLINGS = [("mean", "mean"), ("max", "first"), ("last", "last")]
_BRIDGE_POOLINGS = [("mean", "mean"), ("flatten", "first")]
_BERT_ENCODING = _encoding_check("BERT", _samples.save_bert, [("cls", "mean")], _FLOAT32)
_WITH_DROPOUT = {"hidden": [20], "dropout": [0.1, 0.2]}

CHECKS = [
    Check(
        "decode with the Transformer",
        partial(_decode, TRANSFORMER),
        {"translations": _DECISIONS, "attention": _FLOAT32},
    ),
    Check("decode with the bridge", partial(_decode, BRIDGE), {"translations": 2 * _DECISIONS, "attention": _TF32}),
    Check("decode with T5", _decode_with_t5, {"translations": _DECISIONS, "attention": _FLOAT32}),
    _encoding_check("the Transformer", partial(_save_translator, TRANSFORMER), _TRANSFORMER_POOLINGS, _FLOAT32),
    _encoding_check("the bridge", partial(_save_translator, BRIDGE), _BRIDGE_POOLINGS, _TF32),
    _BERT_ENCODING,
    _BERT_ENCODING._replace(precision="bfloat16", tolerances=dict.fromkeys(_BERT_ENCODING.tolerances, _BFLOAT16)),
    Check("edit and score", _edit_and_score, dict.fromkeys(["scores", "losses", "translation scores"], 1e-3)),
    Check("classify NLI pairs", _classify_pairs, {"confidence": _FLOAT32, "attention": _FLOAT32}),
    Check("classify NLI pairs", _classify_pairs, {"confidence": _BFLOAT16, "attention": _FLOAT32}, "bfloat16"),
    Check("probe sentence vectors", partial(_probe_sentences, {}), {"accuracies": 0.02}),
    Check("probe sentence vectors with dropout", partial(_probe_sentences, _WITH_DROPOUT), {"accuracies": _DECISIONS}),
    Check("fit the probe's controls", _probe_controls, {"accuracies": 0.05, "description length": 1e-3}),
    Check("probe words", _probe_words, {"confidence": 0.05}),
    Check("probe syntax", _probe_syntax, {"distances": 0.01, "depths": 0.01, "attention scores": 0.01}),
]
