"""The sentence probe as an object, and opening a saved probe of any kind."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from polyprobe.config.loading import validate_options
from polyprobe.config.marecek import Classifier
from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers
from polyprobe.errors import InputError
from polyprobe.formats.files import PathLike
from polyprobe.probes.classifier import grid_search
from polyprobe.probes.features import sentence_vectors
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.probes.label_probe import LabelProbe, RowFacts, Vectors
from polyprobe.probes.rounds import refuse_word_task
from polyprobe.probes.saved_probes import read_probe, warn_of_other_encoder
from polyprobe.probes.word_probing import WordProbe


class SentenceProbe(LabelProbe):
    kind = "sentence"
    _search = staticmethod(grid_search)

    @staticmethod
    def _vectors(encoder: Encoder, rows: pd.DataFrame, layers: Sequence[int]) -> tuple[Vectors, RowFacts]:
        if not all(isinstance(text, str) and text.strip() for text in rows.sentence):
            raise InputError("Each sentence of a task is one string, with spaces between its words. Mend the others.")
        refuse_word_task(rows)
        vectors = sentence_vectors(encoder, [text.split() for text in rows.sentence], layers)  # [layer, row, width]
        return lambda layer: vectors[layers.index(layer)].copy(), {}


def sentence_probe(
    encoder: Encoder,
    task: pd.DataFrame,
    layers: Layers = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> LabelProbe:
    """Fit the same probes as `sentence`, to score them on this task or on others.

    Args:
        encoder: The model to probe.
        task: A table with the columns `split`, `label` and `sentence`. Only its train and dev rows are read. It is
            not cross-validated, even if it has folds.
        layers: One layer or several. By default, all of them.
        seed: Fixes the classifier's initial weights, batches and dropout.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: As for `sentence`.

    Returns:
        The probe, with the methods `score`, `predict` and `save`, and its `best_layer` on dev.

    Raises:
        InputError: If the task lacks a column or a split, or has one class.

    Examples:
        >>> from polyprobe import probes, studies
        >>> study = studies.load("quick")
        >>> task = studies.probing_task(study, "Tense")
        >>> probe = probes.sentence_probe(studies.your_model(study).encoder, task, layers=[1, 2], hidden=[0])
        >>> probe.score(task)[["layer", "examples"]]
           layer  examples
        0      1       200
        1      2       200
    """
    return SentenceProbe.fit(encoder, task, layers, validate_options(Classifier, classifier), seed, device)


def load(folder: PathLike, encoder: Encoder) -> LabelProbe | TreeProbe:
    """Open a word, sentence or tree probe that its `save` wrote. Nothing is unpickled.

    Args:
        folder: The folder that `save` was given.
        encoder: The model that the probe was fitted to, loaded with the same options. Another name, option,
            checkpoint or tokenizer gives a warning, and another width is an error when the probe is used.

    Returns:
        The probe.

    Raises:
        InputError: If the folder has no probe or a damaged one, or the encoder lacks one of its layers.

    Examples:
        >>> from polyprobe import data, probes, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> sentences = data.examples()
        >>> probes.word_probe(bert, data.word_task("upos", sentences[:8], sentences[8:]), layers=2).save("tagger")
        >>> probes.load("tagger", bert).layers
        (2,)
    """
    arrays, record = read_probe(folder)
    kinds: dict[str, Any] = {"word": WordProbe, "sentence": SentenceProbe, "tree": TreeProbe}
    probe = kinds[record.get("kind", "tree")].from_saved(arrays, record, encoder)
    if not set(probe.layers) <= set(chosen_layers(encoder, None)):
        raise InputError(
            f"The probe has the layers {list(probe.layers)}, but this model has {list(encoder.layers)}. Load the probe "
            "with the model that it was fitted to."
        )
    warn_of_other_encoder(record.get("encoder", {}), encoder)
    return probe
