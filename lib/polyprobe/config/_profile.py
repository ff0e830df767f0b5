"""The schema of a profile. docs/settings.md explains each key."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, model_validator
from pydantic import PositiveFloat as Rate
from pydantic import PositiveInt as Count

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
SOURCE = "en"


def _distinct(values: list) -> list:
    if not values or len(set(values)) != len(values):
        raise ValueError("give at least one value, and none twice")
    return values


Distinct = AfterValidator(_distinct)
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Recipe(Section):
    """How one model is trained."""

    updates: Count | None = None
    epochs: Rate | None = None
    learning_rate: Rate
    warmup: Fraction
    schedule: Literal["linear", "inverse_sqrt"] = "linear"
    beta2: Fraction = 0.98
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: Rate = 1.0
    accumulate: Count = 1
    evaluations: Count = 10
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.updates is None) == (self.epochs is None):
            raise ValueError("set either updates or epochs, and the other to null")
        return self


class TranslationRecipe(Recipe):
    batch_tokens: Count
    label_smoothing: Fraction = 0.1


class Corpus(Section):
    max_words: Count | None
    train: Count | None
    dev: Count
    test: Count
    merges: Count
    seed: NonNegativeInt


class Scenarios(Section):
    languages: Annotated[list[str], Distinct]
    targets: Annotated[list[Count], Distinct] | None = None
    rotations: Annotated[list[str], Distinct] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if SOURCE in self.languages:
            raise ValueError(f"'{SOURCE}' is the source; list target languages only")
        if max(self.targets or [1]) > len(self.languages):
            raise ValueError(f"targets may not exceed the {len(self.languages)} listed in languages")
        if not set(self.rotations or []) <= set(self.languages):
            raise ValueError(f"rotations must be among the languages ({', '.join(self.languages)})")
        return self


class TransformerShape(Section):
    encoder_layers: Count
    decoder_layers: Count
    width: Count
    heads: Count
    feed_forward: Count
    dropout: Fraction

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even and a multiple of heads")
        return self


class Transformer(Section):
    model: TransformerShape
    training: TranslationRecipe


class BridgeShape(Section):
    encoder_layers: Count
    decoder_layers: Count
    width: Annotated[int, Field(gt=0, multiple_of=2)]
    bridge_hidden: Count
    dropout: Fraction
    penalty: Literal["norm", "squared"] = "norm"
    penalty_weight: NonNegativeFloat = 1.0


class Bridge(Section):
    heads: Annotated[list[Count], Distinct]
    model: BridgeShape
    training: TranslationRecipe


class Decoding(Section):
    beam: Count = 5
    length_penalty: NonNegativeFloat = 1.0


class Classifier(Section):
    """SentEval's classifier. The defaults are its full grid of 36 settings."""

    hidden: Annotated[list[NonNegativeInt], Distinct] = [50, 100, 200]
    dropout: Annotated[list[Fraction], Distinct] = [0.0, 0.1, 0.2]
    weight_decay: Annotated[list[NonNegativeFloat], Distinct] = [1e-5, 1e-4, 1e-3, 1e-2]
    batch_size: Count = 64
    epochs_per_check: Count = 4
    tenacity: NonNegativeInt = 5
    max_epochs: Count = 200


class TaskSizes(Section):
    train: Count | None = None
    dev: Count | None = None
    test: Count | None = None
    min_train: Count = 200
    min_test: Count = 25


class Probing(Section):
    tasks: Annotated[list[TaskName], Distinct]
    sizes: TaskSizes
    transformer_pooling: Literal["mean", "max"]
    bridge_pooling: Literal["mean", "flatten"]
    classifier: Classifier


class UDPipe(Section):
    sentences: Count | None
    iterations: Count


class Syntax(Section):
    trees: Annotated[list[Literal["treebank", "parser"]], Distinct]
    sentences: Count | None
    phrase_reading: Literal["runs", "literal"]
    dependency_reading: Literal["sharpened", "raw"]
    threshold: Fraction
    phrase_parser: Literal["stanza"] | None
    udpipe: UDPipe


class StructuralProbe(Section):
    """The defaults are Hewitt and Manning's, but for the rank and the punctuation rule."""

    rank: Count = 128
    batch_size: Count = 20
    max_epochs: Count = 40
    learning_rate: Rate = 1e-3
    punctuation: Literal["upos", "xpos", "keep"] = "upos"


class Structural(Section):
    layers: Annotated[list[NonNegativeInt], Distinct] | None
    train: Count | None
    dev: Count | None
    test: Count | None
    probe: StructuralProbe


class TinyBert(Section):
    vocabulary: Count
    layers: Count
    width: Annotated[int, Field(gt=0, multiple_of=4)]
    batch_size: Count
    training: Recipe


class FineTuning(Recipe):
    batch_size: Count
    max_length: Annotated[int, Field(ge=8)]


class NLI(Section):
    model: str
    train: Count | None
    dev: Count | None
    test: Count | None
    training: FineTuning
    tiny: TinyBert | None = None

    @model_validator(mode="after")
    def _tiny_described(self) -> Self:
        if self.model == "tiny" and self.tiny is None:
            raise ValueError("the model 'tiny' needs a tiny section, as in quick.yaml")
        return self


class Compute(Section):
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    workers: Count = 1


class Profile(Section):
    name: str
    data: str
    seeds: Annotated[list[NonNegativeInt], Distinct]
    compute: Compute
    corpus: Corpus
    scenarios: Scenarios
    transformer: Transformer
    bridge: Bridge
    decoding: Decoding
    probing: Probing
    syntax: Syntax
    structural: Structural
    nli: NLI

    @model_validator(mode="after")
    def _layers_exist(self) -> Self:
        if max(self.structural.layers or [0]) > self.transformer.model.encoder_layers:
            raise ValueError("structural.layers may not exceed transformer.model.encoder_layers")
        return self
