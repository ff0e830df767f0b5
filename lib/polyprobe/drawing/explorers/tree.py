"""The explorer of the structural probe's trees, layer by layer."""

from collections.abc import Mapping

from polyprobe.drawing.arcs import tree_spec
from polyprobe.drawing.explorers.base import Drawing, Explorer, Source, source_of
from polyprobe.drawing.explorers.controls import menu, row, set_options
from polyprobe.drawing.explorers.sentences import Parser, SentencePicker, Sentences
from polyprobe.errors import InputError
from polyprobe.probes.fitted_trees import TreeProbe


def tree_explorer(
    probes: Mapping[str, TreeProbe] | TreeProbe,
    sentences: Sentences | None = None,
    source: Source = "",
    *,
    parser: Parser | None = None,
    text: str | None = None,
) -> Explorer:
    """Explore the trees that a structural probe predicts, against the trees of the sentences.

    The reader picks or types a sentence, and chooses a model and a layer. The figure is that of `tree_arcs`: the given
    tree in black above the words, the probe's arcs below them in green where right and red where wrong, and both
    matrices of distances. It opens at the highest layer.

    Args:
        probes: A probe from `probes.tree_probe`, or several by name, as from `studies.tree_probes`.
        sentences: A treebank to pick from, or several by name. Our own examples are always offered too. Give sentences
            that the probe was not fitted on.
        source: The line below the figure that says where the models come from, or a line for each model by its name.
        parser: A function from typed words to a `data.Sentence`, such as `studies.parser` returns, for English.
            For other languages, give parsers by their codes: `{"tr": parse}`. A typed text is parsed only by the parser
            of its language, which is guessed unless the reader sets it.
        text: The sentence to start with.

    Returns:
        The explorer. Show it as the value of a cell. Its `figure` is what it shows now, and its `save` writes that.

    Raises:
        InputError: If `probes` holds anything but fitted probes, or nothing.

    Examples:
        >>> from polyprobe import studies, views
        >>> probe = studies.your_model(studies.load("quick")).tree_probe()
        >>> explorer = views.tree_explorer(probe, text="The dogs bark.")
        >>> explorer.figure.layout.xaxis.categoryarray
        ('The', 'dogs', 'bark', '.')
    """
    probes_by_name = probes if isinstance(probes, Mapping) else {"probe": probes}
    if not probes_by_name or not all(isinstance(probe, TreeProbe) for probe in probes_by_name.values()):
        raise InputError(
            "The tree explorer needs fitted probes. Get them from probes.tree_probe or studies.tree_probes."
        )
    return TreeExplorer(probes_by_name, SentencePicker(sentences, parser, text), source)


class TreeExplorer(Explorer):
    def __init__(self, probes: Mapping[str, TreeProbe], picker: SentencePicker, source: Source) -> None:
        super().__init__("tree")
        self._probes = probes
        self._picker = picker
        self._source = source
        self._model_menu = menu("Model", list(probes))
        layers = probes[self._model_menu.value].layers
        self._layer_menu = menu("Layer", layers)
        self._layer_menu.value = max(layers)
        self._start(
            controls=[*picker.controls, self._model_menu, self._layer_menu],
            rows=[picker.box, row(self._model_menu, self._layer_menu), self._message, self._plot],
        )

    def _draw(self) -> Drawing:
        model = self._model_menu.value
        probe = self._probes[model]
        set_options(self._layer_menu, probe.layers)
        sentence = self._picker.chosen()
        layer = self._layer_menu.value
        parse = probe.parse(sentence.words, layer)
        source = source_of(self._source, [model])
        notes = [sentence.note, f"The probe: {source}" if source else ""]
        spec = tree_spec(parse, sentence.tree_or_words, f"{model}, layer {layer}", notes)
        return Drawing(spec, zoom_key=tuple(sentence.words), message=sentence.note)
