"""The settings of the study across languages: many models, each probed on the words and trees of many treebanks."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from polyprobe.probes.settings import TREES, StructuralProbe, WordClassifier
from polyprobe.settings import Distinct, Section, added_later, check_distinct

Name = Annotated[str, Field(min_length=1)]


class ListedModel(Section):
    """One of several models. Two entries may be checkpoints of one model."""

    source: Name  # for `encoders.load`, or "tiny:..."
    name: Name | None = None  # as tables and figures show it
    revision: Name | None = None  # a branch, tag or commit on the hub
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"  # of the weights
    spacing: Literal["text", "words"] = "text"  # as the sentence was written, or with a space before every word
    fine_tuned_on: Name | None = added_later(None)  # one of the sets of `nli.transfer.train`, such as MultiNLI-TR

    def shown_name(self) -> str:
        if self.name:
            return self.name
        revision = f"@{self.revision}" if self.revision else ""
        dtype = "" if self.dtype == "float32" else f" in {self.dtype}"
        spacing = "" if self.spacing == "text" else ", words spaced"
        training = f" after {self.fine_tuned_on}" if self.fine_tuned_on else ""
        return f"{self.source}{revision}{training}{dtype}{spacing}"


class ListedTreebank(Section):
    """A language with CoNLL-U files of the user's own. With no file, it stands for the catalog's treebank."""

    language: Name
    train: str | None = None
    dev: str | None = None
    test: str | None = None

    def files(self) -> dict[str, str]:
        """The files that are given, by split."""
        return self.model_dump(include={"train", "dev", "test"}, exclude_none=True)


class AcrossLanguages(Section):
    """Notebook 15: every model on every treebank and task, and every probe on every other language."""

    models: list[ListedModel] = [
        ListedModel(name="mBERT", source="google-bert/bert-base-multilingual-cased"),
        ListedModel(name="XLM-R", source="FacebookAI/xlm-roberta-base"),
    ]
    treebanks: list[ListedTreebank] | None = None  # None takes all of the catalog's
    tasks: Annotated[list[Name], Distinct] = ["upos", "Case", "Number", TREES]
    layers: Annotated[list[NonNegativeInt], Distinct] | None = None  # 0 is the embeddings, and None is all
    subwords: Literal["mean", "first", "last"] = "mean"  # from subwords' states to a word's state
    sentences: PositiveInt | None = None  # the most that are used from each split
    lemmas_apart: bool = False  # as in `data.word_task`
    controls: bool = True  # whether the untrained model and the control task are probed too
    classifier: WordClassifier = WordClassifier()
    tree_probe: StructuralProbe = StructuralProbe()
    fits: PositiveInt = added_later(3)  # of a probe that depends on its seed, in the layer that dev chose

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_distinct([model.shown_name() for model in self.models])
        if self.treebanks is not None:
            check_distinct([treebank.language for treebank in self.treebanks])
        return self
