"""The settings of the second study (Budur): NLI data translated by machine, and the models trained on it.

`NLI` is the profile's section `nli`, and the other classes are its parts. Wherever a size may be None, that means all.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from polyprobe.config.marecek import Corpus, Transformer
from polyprobe.nli.settings import FineTuning, Pretraining
from polyprobe.settings import Distinct, Section, added_later, check_distinct
from polyprobe.text.languages import SOURCE

# Stand-ins for the paper's three BERTs. They are pretrained on the spot, as `Morphology.pretraining` says.
TINY_SOURCES = ("tiny:english", "tiny:multilingual", "tiny:target")

Parser = Literal["zemberek", "google", "boun", "starlang"]


class Encoder(Section):
    """A pretrained model to fine-tune (§4.1)."""

    name: str  # as tables and figures show it
    source: str  # a Hugging Face name or folder, or one of TINY_SOURCES
    revision: str | None = added_later(None)  # a branch, tag or commit on the hub
    role: Literal["english", "multilingual", "target"] | None = None  # which of the paper's models it stands for
    seeds: Annotated[list[NonNegativeInt], Distinct] | None = added_later(None)  # None takes the profile's


class PairSet(Section):
    """NLI pairs in one language: a fold of one of the catalog's data sets, or a file of the user's own."""

    data: str  # the data set's name
    language: str
    fold: str | None = None
    file: str | None = None

    def data_name(self) -> str:
        """Such as "XNLI-TR", or "XNLI" for English."""
        return self.data if self.language == SOURCE else f"{self.data}-{self.language.upper()}"

    def full_name(self) -> str:
        """Such as "XNLI-TR test"."""
        return f"{self.data_name()} {self.fold}" if self.fold else self.data_name()

    @model_validator(mode="after")
    def _check_has_pairs(self) -> Self:
        if self.fold is None and self.file is None:
            raise ValueError("give a fold of the catalog's data set, or a file")
        return self


class Transfer(Section):
    """Each model is trained once on each set of `train`, and scored on every set of `test`."""

    train: list[PairSet]  # The others are compared with the first.
    test: list[PairSet]
    fills_tables: bool = False  # whether these models stand for those of Tables 4, 6 and 8, so that no others train
    judged_model: str | None = None  # the one model on which B14 and B15 are judged; None takes the mean of all
    stored_only: bool = False  # whether a model whose scores the store lacks reads "not run", so that none is trained

    @model_validator(mode="after")
    def _check_sets(self) -> Self:
        check_distinct([pairs.data_name() for pairs in self.train])
        check_distinct([pairs.full_name() for pairs in self.test])
        training_folds = {(pairs.data, pairs.fold) for pairs in self.train if pairs.fold}
        for pairs in self.test:
            if (pairs.data, pairs.fold) in training_folds:
                raise ValueError(f"{pairs.full_name()} holds training pairs or their translations; test another fold")
        return self


class OwnTranslator(Transformer):
    """A Transformer that is trained on the catalog's `translator_text`, to translate the NLI data."""

    corpus: Corpus


class Translation(Section):
    """How English NLI pairs are translated, where the catalog has no translation (§3.2)."""

    translator: str  # "amazon", "own", a Hugging Face name or folder, or a polyprobe model's folder
    revision: str | None = added_later(None)  # a branch, tag or commit of a translator on the hub
    language_code: str | None = None  # the translator's name for the language, such as ukr_Cyrl, if not guessable
    pairs: PositiveInt | None  # translated from each fold
    beam: PositiveInt
    price: NonNegativeFloat  # Amazon's, in US dollars per million characters
    max_cost: NonNegativeFloat  # in US dollars, for all that one journal of translations holds
    concurrency: PositiveInt  # calls to Amazon at once
    min_chrf: NonNegativeFloat  # against the human translation; below it, Table 9 reads "not run"
    own: OwnTranslator | None = None

    @model_validator(mode="after")
    def _check_own_section(self) -> Self:
        if self.translator == "own" and self.own is None:
            raise ValueError("the translator 'own' needs an own section, as in quick.yaml")
        return self


class Quality(Section):
    """How people rate the translations (§3.3). A set is one premise with its three hypotheses."""

    ratings: Literal["simulated", "collected", "released"] | None  # made up, the user's raters', NLI-TR 1.1's, or none
    train_sets: PositiveInt  # drawn from a training fold
    other_sets: PositiveInt  # drawn from each other fold
    raters: PositiveInt  # in the whole team
    raters_per_set: PositiveInt

    @model_validator(mode="after")
    def _check_enough_raters(self) -> Self:
        if self.raters_per_set > self.raters:
            raise ValueError("raters_per_set may not exceed raters")
        return self


class Morphology(Section):
    """Whether stemming helps (§4.2, Table 5). Each parser's text gets a BERT of its own, pretrained and fine-tuned."""

    parsers: list[Parser]
    keep_suffixes: list[Parser]  # these also get a version of the text in which the suffixes are kept
    boun_url: Annotated[str, Field(pattern=r"^https?://")] | None  # the user's own server for the parser "boun"
    datasets: PositiveInt | None  # how many of the catalog's NLI data sets are used
    lemma_sentences: PositiveInt | None  # treebank sentences on which the stems are compared with gold lemmas
    seeds: Annotated[list[NonNegativeInt], Distinct] | None = None  # for these models; None takes the profile's
    subsets: list[Annotated[float, Field(gt=0, lt=1)]]  # shares of the training pairs that get runs of their own
    pretraining: Pretraining
    training: FineTuning

    @model_validator(mode="after")
    def _check_keep_suffixes(self) -> Self:
        if not set(self.keep_suffixes).issubset(self.parsers):
            raise ValueError("keep_suffixes must be among the parsers")
        return self


class NLI(Section):
    """All settings of the second study."""

    models: list[Encoder]
    train: PositiveInt | None  # training pairs used
    test: PositiveInt | None  # pairs scored in each other fold
    curve: PositiveInt | None  # pairs of each fold that are scored during training, for the learning curves
    english_datasets: PositiveInt | None  # how many of the catalog's data sets are also run in English (Table 8)
    training: FineTuning
    translation: Translation
    quality: Quality
    morphology: Morphology
    transfer: Transfer | None = added_later(None)

    def tables_come_from_transfer(self) -> bool:
        return self.transfer is not None and self.transfer.fills_tables

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        names = check_distinct([model.name for model in self.models])
        if self.transfer and self.transfer.judged_model not in (None, *names):
            raise ValueError(f"transfer.judged_model must be one of {', '.join(names)}")
        for model in self.models:
            if model.source.startswith("tiny:") and model.source not in TINY_SOURCES:
                raise ValueError(f"the tiny models are {', '.join(TINY_SOURCES)}")
        return self
