"""The settings of the first study (Mareček): translators from English into several languages, and their probes.

Each class is one section of a profile. Wherever a size may be None, that means all.
"""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from polyprobe.config.sections import SOURCE, Distinct, Fraction, Section, TranslationRecipe, added_later

# SentEval's ten probing tasks (§4.1).
TaskName = Literal[
    "Length",
    "WordContent",
    "Depth",
    "TopConstituents",
    "BigramShift",
    "Tense",
    "SubjectNumber",
    "ObjectNumber",
    "SemanticOddManOut",
    "CoordinationInversion",
]
TASKS: tuple[TaskName, ...] = get_args(TaskName)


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


class TransformerShape(Section):
    """The size of a Transformer translator."""

    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    width: PositiveInt  # of the embeddings and of each layer's states
    heads: PositiveInt  # attention heads in each layer
    feed_forward: PositiveInt  # the inner width of each feed-forward block
    dropout: Fraction

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        # The heads share the width equally, and positions are encoded by pairs of a sine and a cosine.
        if self.width % self.heads != 0 or self.width % 2 != 0:
            raise ValueError("width must be even and a multiple of heads")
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


class BridgeShape(Section):
    """The size of a recurrent translator with an attention bridge, apart from the bridge's number of heads."""

    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    width: Annotated[int, Field(gt=0, multiple_of=2)]  # of both directions of the encoder together
    bridge_hidden: PositiveInt  # the inner width of the network that scores each token for each head
    dropout: Fraction
    # The loss that pushes the heads apart: the Frobenius norm of A Aᵀ - I for the attention A, or its square.
    penalty: Literal["norm", "squared"] = "norm"
    penalty_weight: NonNegativeFloat = 1.0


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


# bfloat16 speeds up a probe's large matrix products on a CPU that has it, and moves results by more than rounding.
ProbePrecision = Literal["float32", "bfloat16"]


class Classifier(Section):
    """SentEval's classifier, which is fitted for each combination of `hidden`, `dropout` and `weight_decay`.

    The defaults are SentEval's, with its full grid of 36 settings, except that SentEval does not scale its features.
    """

    hidden: Annotated[list[NonNegativeInt], Distinct] = [50, 100, 200]  # hidden units; 0 is logistic regression
    dropout: Annotated[list[Fraction], Distinct] = [0.0, 0.1, 0.2]
    weight_decay: Annotated[list[NonNegativeFloat], Distinct] = [1e-5, 1e-4, 1e-3, 1e-2]
    batch_size: PositiveInt = 64
    epochs_per_check: PositiveInt = 4  # between two checks of the accuracy on dev
    tenacity: NonNegativeInt = 5  # how many checks may bring no gain before training stops
    max_epochs: PositiveInt = 200
    scale: Literal["standard", "none"] = "standard"  # standard gives each feature mean 0 and spread 1 on train
    precision: ProbePrecision = added_later("float32")


class TaskSizes(Section):
    """How many sentences a probing task may and must have."""

    train: PositiveInt | None = None  # the most that are used from each split
    dev: PositiveInt | None = None
    test: PositiveInt | None = None
    min_train: PositiveInt = 200  # with fewer, the task reads "not run"
    min_test: PositiveInt = 200  # likewise, unless `test` itself is lower
    folds: Annotated[int, Field(ge=3)] | None = 5  # cross-validates a small task built from trees; None does not
    always_fold: bool = added_later(False)  # whether a built task is cross-validated however large it is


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

    Arm A has one target and arm B has all, at equal epochs. Arm C has one target, and as many updates as B.
    """

    primary: Annotated[list[TaskName], Distinct]  # the one primary measure is the plain mean of these tasks
    sentence_groups: Annotated[int, Field(ge=10)] = 20  # an interval leaves out each group of test sentences in turn
    gate_language: str  # the models of arm A that translate into it must reach, on average, the next two
    transformer_bleu: NonNegativeFloat
    bridge_bleu: NonNegativeFloat
    # Patterns for the names of any models that were added after results had been seen, such as "bridge-10 * seed 4*".
    added_models: list[str] = added_later([])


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


class StructuralProbe(Section):
    """Hewitt and Manning's probe. The defaults are theirs, but for the rank, the punctuation rule and the scale."""

    rank: PositiveInt = 128  # the number of dimensions into which the probe projects a word's state
    batch_size: PositiveInt = 20  # sentences
    max_epochs: PositiveInt = 40
    learning_rate: PositiveFloat = 1e-3
    # Punctuation is left out of the scores. It is found by its UPOS tag, or by the reference code's XPOS tags.
    punctuation: Literal["upos", "xpos", "keep"] = "upos"
    scale: Literal["standard", "none"] = "standard"  # standard brings the states of all models to one typical length
    precision: ProbePrecision = added_later("float32")


class Structural(Section):
    """Which layers get a structural probe, and on how much of the treebank."""

    layers: Annotated[list[NonNegativeInt], Distinct] | None  # 0 is the embeddings
    train: PositiveInt | None  # sentences from each split
    dev: PositiveInt | None
    test: PositiveInt | None
    probe: StructuralProbe
