"""The settings of the first study (Mareček): translators from English into several languages, and their probes.

Each class is one section of a profile. Wherever a size may be None, that means all.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from polyprobe.nmt.settings import BridgeShape, TransformerShape, TranslationRecipe
from polyprobe.probes.settings import Classifier, StructuralProbe, TaskName, TaskSizes
from polyprobe.settings import Distinct, Fraction, Section, added_later
from polyprobe.text.languages import SOURCE


class Corpus(Section):
    """How the parallel text is filtered, split and cut into subwords (§3)."""

    max_words: PositiveInt | None  # the longest English sentence kept, in words between spaces
    train: PositiveInt | None  # rows in each split
    dev: PositiveInt
    test: PositiveInt
    merges: PositiveInt  # of the one BPE that all languages share
    seed: NonNegativeInt  # for all splitting and sampling of data, so that the profile's `seeds` vary only the models


class Scenarios(Section):
    """Which sets of target languages get a translator (Table 1).

    The languages stand in a circle, and a scenario is a run of neighbours in it.
    """

    languages: Annotated[list[str], Distinct]  # the targets, in the order of the circle
    targets: Annotated[list[PositiveInt], Distinct] | None = None  # how many targets a scenario may have
    rotations: Annotated[list[str], Distinct] | None = None  # the languages with which a scenario may start
    repeats: list[NonNegativeInt] = []  # further seeds for the only scenario that has all the languages

    @model_validator(mode="after")
    def _check_against_languages(self) -> Self:
        if SOURCE in self.languages:
            raise ValueError(f"'{SOURCE}' is the source; list target languages only")
        if self.targets is not None and max(self.targets) > len(self.languages):
            raise ValueError(f"targets may not exceed the {len(self.languages)} listed in languages")
        if self.rotations is not None and not set(self.rotations).issubset(self.languages):
            raise ValueError(f"rotations must be among the languages ({', '.join(self.languages)})")
        return self


class Transformer(Section):
    """A Transformer translator and its training."""

    model: TransformerShape
    training: TranslationRecipe
    trainer: Literal["polyprobe", "opennmt"] = "polyprobe"  # our training loop, or OpenNMT-py's as in the paper
    encode_once: bool = False  # a batch holds each sentence with all its targets, which then share one encoding

    @model_validator(mode="after")
    def _check_trainer(self) -> Self:
        if self.encode_once and self.trainer != "polyprobe":
            raise ValueError("encode_once needs the trainer polyprobe")
        return self


class Bridge(Section):
    """The attention-bridge translators and their training (§3.2). A bridge's size is its number of heads."""

    heads: Annotated[list[PositiveInt], Distinct]  # the sizes; each is a model of its own
    # The sizes that get every scenario, the repeats and the controls. Any other size gets only two scenarios: the
    # first with the fewest targets, and the first with the most.
    every_scenario: Annotated[list[PositiveInt], Distinct] | None = None
    seeds: Annotated[list[NonNegativeInt], Distinct] | None = added_later(None)  # None takes the profile's
    model: BridgeShape
    training: TranslationRecipe

    def main_sizes(self) -> list[int]:
        """Return the sizes that get every scenario. If `every_scenario` names none of `heads`, the first serves."""
        if self.every_scenario is None:
            return list(self.heads)
        sizes = [size for size in self.heads if size in self.every_scenario]
        return sizes if sizes else [self.heads[0]]


class Decoding(Section):
    """Beam search, in which a translation scores log p / length ** length_penalty."""

    beam: PositiveInt = 5
    length_penalty: NonNegativeFloat = 1.0


class Probing(Section):
    """The probes of sentence vectors (§4.1)."""

    tasks: Annotated[list[TaskName], Distinct]
    sizes: TaskSizes
    transformer_pooling: Literal["mean", "max"]  # over the subwords' states
    bridge_pooling: Literal["mean", "flatten"]  # the mean of the heads' vectors, or all of them end to end
    classifier: Classifier
    senteval: str | None = None  # the path of a copy of SentEval, to fit the probes in place of our engine
    # In a balanced mean over tasks, each weighs the inverse of its spread over the models. In a plain one all weigh 1.
    mean: Literal["balanced", "plain"] = "balanced"


class Arms(Section):
    """A planned comparison of three arms of translators. docs/findings.md gives the design.

    Arm A has one target and arm B has all, at equal epochs. Arm C has one target, and as many updates as B. Arm M,
    the mixed one, has all targets but gives each sentence only one, and so has as much text as A.
    """

    primary: Annotated[list[TaskName], Distinct]  # the one primary measure is the plain mean of these tasks
    sentence_groups: Annotated[int, Field(ge=10)] = 20  # an interval leaves out each group of test sentences in turn
    gate_language: str  # the models of arm A that translate into it must reach, on average, the next two
    transformer_bleu: NonNegativeFloat
    bridge_bleu: NonNegativeFloat
    # Patterns for the names of any models that were added after results had been seen, such as "bridge-10 * seed 4*".
    added_models: list[str] = added_later([])
    mixed_seeds: Annotated[list[NonNegativeInt], Distinct] | None = added_later(None)  # None leaves arm M out


class UDPipe(Section):
    """How a dependency parser is trained, if the catalog gives none."""

    sentences: PositiveInt | None
    iterations: PositiveInt


class Syntax(Section):
    """How attention is compared with syntax trees (§4.2 and §4.3)."""

    # Where the trees come from: a treebank, or parsers run on the translators' test set.
    trees: Annotated[list[Literal["treebank", "parser"]], Distinct]
    sentences: PositiveInt | None  # scored from each of those sources
    # Eq. 2 as the paper's prose has it (a phrase is a run of rows that point at one column), or as it is printed.
    phrase_reading: Literal["runs", "literal"]
    dependency_reading: Literal["sharpened", "raw"]  # Eq. 5-6 on each row's largest weight alone, or on all weights
    threshold: Fraction  # the weight above which a token counts for a bridge head's phrase
    phrase_parser: Literal["stanza"] | None  # with None, the parsed test set has no phrase trees
    udpipe: UDPipe
    whole_sentence: bool = False  # whether the whole sentence counts as a phrase, as in Eq. 3 as printed
    baselines: Literal["words", "subwords"] = "words"  # the units over which the baseline trees and heads are built


class Structural(Section):
    """Which layers get a structural probe, and on how much of the treebank."""

    layers: Annotated[list[NonNegativeInt], Distinct] | None  # 0 is the embeddings
    train: PositiveInt | None  # sentences from each split
    dev: PositiveInt | None
    test: PositiveInt | None
    probe: StructuralProbe
