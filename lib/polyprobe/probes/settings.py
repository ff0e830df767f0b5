"""The settings of the probes and of their tasks. Wherever a size may be None, that means all."""

from typing import Annotated, Literal, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from polyprobe.settings import Distinct, Fraction, Section, added_later

TREES = "trees"  # among the names of word tasks, it stands for the structural probe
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


class WordClassifier(Classifier):
    """The classifier of a word probe. It is linear by default, and `max_epochs` then limits the solver's iterations."""

    hidden: Annotated[list[NonNegativeInt], Distinct] = [0]
    dropout: Annotated[list[Fraction], Distinct] = [0.0]
    weight_decay: Annotated[list[NonNegativeFloat], Distinct] = [1e-3]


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


class TaskSizes(Section):
    """How many sentences a probing task may and must have."""

    train: PositiveInt | None = None  # the most that are used from each split
    dev: PositiveInt | None = None
    test: PositiveInt | None = None
    min_train: PositiveInt = 200  # with fewer, the task reads "not run"
    min_test: PositiveInt = 200  # likewise, unless `test` itself is lower
    folds: Annotated[int, Field(ge=3)] | None = 5  # cross-validates a small task built from trees; None does not
    always_fold: bool = added_later(False)  # whether a built task is cross-validated however large it is
