"""Open a saved probe of any kind."""

from typing import Any

from polyprobe.encoders.protocol import Encoder
from polyprobe.errors import InputError
from polyprobe.formats.files import PathLike
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.probes.label_probe import LabelProbe, SentenceProbe, WordProbe
from polyprobe.probes.saved_probes import read_probe, warn_of_other_encoder
from polyprobe.probes.states import States, states_of


def load(folder: PathLike, encoder: Encoder | States) -> LabelProbe | TreeProbe:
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
    weights, record = read_probe(folder)
    states, available = states_of(encoder, None)
    if not set(weights) <= set(available):
        raise InputError(
            f"The probe has the layers {list(weights)}, but this model has {list(available)}. Load the probe with the "
            "model that it was fitted to."
        )
    warn_of_other_encoder(record.get("encoder", {}), states.description)
    kinds: dict[str, Any] = {kind.kind: kind for kind in (WordProbe, SentenceProbe, TreeProbe)}
    return kinds[record["kind"]](encoder, weights, record)
