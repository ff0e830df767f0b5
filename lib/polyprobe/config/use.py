"""The settings of the study of what models use: minimal pairs, edits by layer, and silenced heads."""

from typing import Annotated, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from polyprobe.config.languages import AcrossLanguages, ListedModel, ListedTreebank, Name
from polyprobe.nli.settings import Pretraining
from polyprobe.settings import Distinct, Section, check_distinct

Method = Literal["causal", "pll-word-l2r", "pll", "masked-word"]


class EditedModel(ListedModel):
    """A model with settings of its own, since models differ in their depth and their kind."""

    layers: Annotated[list[NonNegativeInt], Distinct] | None = None  # that are edited; None is all
    subwords: Literal["mean", "first", "last"] = "mean"  # from subwords' states to a word's state
    method: Method | None = None  # for the treebanks' pairs; None is the model's default


class ListedPairs(Section):
    """A set of minimal pairs. With no file, it is the catalog's set of that name."""

    name: Name
    file: str | None = None


class Use(Section):
    """Notebook 16: every model on the agreement pairs of every treebank, and on every set of pairs."""

    models: list[EditedModel] = [
        EditedModel(name=model.name, source=model.source, method="masked-word") for model in AcrossLanguages().models
    ]
    treebanks: list[ListedTreebank] | None = None  # None takes all of the catalog's. The first steers the others.
    feature: Literal["Number", "Gender", "Person"] = "Number"
    values: Annotated[list[Name], Distinct] | None = ["Sing", "Plur"]  # of the feature; None takes all
    parts_of_speech: Annotated[list[Name], Distinct] | None = ["NOUN"]  # of the task's words; None takes all
    sentences: PositiveInt | None = 600  # the most that the edits and the probe get from each split
    pairs: PositiveInt = 150  # the most from each treebank, divided evenly among the values
    controls: NonNegativeInt = 3  # random edits for each edit
    heads: list[Name] = []  # the languages on whose pairs each head is silenced
    pair_sets: list[ListedPairs] = []
    sample: PositiveInt | None = None  # the most pairs from each paradigm of those sets
    pretraining: Pretraining | None = None  # of a "tiny:" model; None takes `nli.morphology.pretraining`

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_distinct([model.shown_name() for model in self.models])
        if self.treebanks is not None:
            check_distinct([treebank.language for treebank in self.treebanks])
        if self.pair_sets:
            check_distinct([pair_set.name for pair_set in self.pair_sets])
        return self
