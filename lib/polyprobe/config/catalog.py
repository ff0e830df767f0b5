"""The schema of a catalog, which says which data files play which role. docs/data.md explains each key.

`Catalog` is the whole file, and each role in it is a `Dataset`. Paths start in the catalog's `root`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from polyprobe.config.languages import ListedTreebank
from polyprobe.probes.settings import TaskName
from polyprobe.settings import Section, added_later
from polyprobe.text.languages import SOURCE

_NOT_FILES = {"name", "credit", "licence", "language", "build", "trained_on"}  # among the keys of a data set


class Download(Section):
    """A file that is fetched when something in its folder is first needed."""

    url: Annotated[str, Field(pattern=r"^https?://")]
    folder: str  # where it is put, or unpacked if it is an archive
    # The file's SHA-256, or the id that git gives it as a blob.
    checksum: Annotated[str, Field(pattern=r"^(sha256:[0-9a-f]{64}|git:[0-9a-f]{40})$")] | None = None
    # Where the same file may lie, perhaps gzipped, below the folder in POLYPROBE_DATA. If it does, nothing is fetched.
    local_copy: str | None = added_later(None)


class Dataset(Section):
    """What every data set has. The report lists these for the data behind it."""

    name: str
    credit: str = ""
    licence: str = ""

    def entries(self) -> list[str]:
        """List the paths and patterns of its files."""
        return list(_strings_in(self.model_dump(exclude=_NOT_FILES)))


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


class Parallel(Dataset):
    """Parallel text. Several corpora are joined on the English sentences that they all have."""

    corpora: Annotated[list[dict[str, str]], Field(min_length=1)]  # each gives line-aligned files by language
    # The publisher's own held-out sentences, each in the form of one corpus. Without them, both are drawn at random.
    dev: dict[str, str] = added_later({})
    test: dict[str, str] = added_later({})

    @model_validator(mode="after")
    def _check_languages(self) -> Self:
        targets = []
        for corpus in self.corpora:
            if SOURCE not in corpus or len(corpus) < 2:
                raise ValueError(f"each corpus needs an '{SOURCE}' file and at least one translation")
            targets += [language for language in corpus if language != SOURCE]
        if _repeated(targets):
            raise ValueError("each target language may come from one corpus only")
        if self.dev or self.test:
            languages = {SOURCE, *targets}
            if set(self.dev) != languages or set(self.test) != languages:
                raise ValueError("dev and test go together, and each needs a file for every language of the corpora")
        return self


class Probing(Dataset):
    """One source of probing tasks, which are either ready-made or built from phrase trees."""

    files: dict[TaskName, str] = {}  # the ready-made tasks
    build: list[TaskName] = []  # the tasks to build
    trees: list[str] = []  # the files to build them from
    unseen: bool = added_later(False)  # whether to leave out the trees whose sentence is in `Catalog.parallel`

    @model_validator(mode="after")
    def _check_trees(self) -> Self:
        if bool(self.build) != bool(self.trees):
            raise ValueError("build and trees go together")
        if self.unseen and self.files:
            raise ValueError("unseen applies to tasks that are built, so give the files in a source of their own")
        return self


class PhraseTreebank(Dataset):
    """Sentences with both kinds of tree. The two lists hold files or globs, which pair up in sorted order."""

    conllu: list[str] = []  # dependency trees; without them, the study's UDPipe parser supplies those
    trees: Annotated[list[str], Field(min_length=1)]  # the same sentences' phrase trees, in Penn brackets
    unseen: bool = added_later(False)  # as in `Probing`, and only without `conllu`

    @model_validator(mode="after")
    def _check_paired(self) -> Self:
        if self.conllu and len(self.conllu) != len(self.trees):
            raise ValueError("give one entry in trees for each entry in conllu")
        if self.conllu and self.unseen:
            raise ValueError("unseen applies only to a treebank without conllu")
        return self


class DependencyTreebank(Dataset):
    """One CoNLL-U file for each split."""

    train: str
    dev: str
    test: str


class LanguageTreebank(Dataset, ListedTreebank):
    """One language's CoNLL-U files, for the study across languages. Missing splits are cut from the others."""

    @model_validator(mode="after")
    def _check_has_file(self) -> Self:
        if not self.files():
            raise ValueError("give a train, dev or test file")
        return self


class Inferences(Dataset):
    """An NLI data set, as files by fold. The fold `train` is for training, and any others are scored."""

    english: dict[str, str] = {}
    translated: dict[str, str] = {}  # in the same row order; if empty, the profile's translator makes them

    def stand_in_fold(self) -> str | None:
        """Return the fold that lends pairs for training because there is no `train`: the first. None if there is."""
        folds = list(self.translated if self.translated else self.english)
        return None if "train" in folds else folds[0]

    @model_validator(mode="after")
    def _check_folds(self) -> Self:
        folds = [*self.english, *self.translated]
        has_side_with_only_train = list(self.english) == ["train"] or list(self.translated) == ["train"]
        if not folds or has_side_with_only_train:
            raise ValueError("give english or translated files, each with a fold other than train")
        if not all(re.fullmatch(r"[\w-]+", fold) for fold in folds):
            raise ValueError("name folds with letters, digits, - and _")
        return self


class HumanTest(Inferences):
    """Test folds that people translated, such as XNLI's."""

    trained_on: str  # the name of the data set in `Catalog.nli` on which the models are trained
    other_translation: str | None = None  # a second machine translation of that data set's training pairs
    paired: bool = True  # whether the second translation holds the same pairs as the first


class Text(Dataset):
    """A data set that is just a list of files."""

    files: Annotated[list[str], Field(min_length=1)]


class Grammar(Section):
    """Has the builtin grammar generate the catalog's files. Results on them are marked as demonstrations."""

    seed: NonNegativeInt
    sentences: PositiveInt
    translated_trees: NonNegativeInt = added_later(0)  # sentences in the treebank of each language


class Catalog(Section):
    """All data of a run. An experiment whose role is left out reads "not run"."""

    name: str
    note: str = ""  # what a reader of the report should know about this data
    root: str = "."  # where paths start, relative to the catalog's file
    root_variable: str | None = None  # an environment variable that overrules `root` when it is set
    encodings: dict[str, str] = {}  # code pages of files not in UTF-8, by path or pattern: {"old/*": "cp1254"}
    # The SHA-256 of files, by entry. With it, imported scores are found even if the file itself is not here.
    checksums: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]] = added_later({})
    grammar: Grammar | None = None
    downloads: list[Download] = []

    # The roles of the first study.
    parallel: Parallel | None = None  # what the translators are trained and tested on
    second_test: Parallel | None = None  # a further test set, such as one from another domain
    probing: list[Probing] = []
    phrase_treebank: PhraseTreebank | None = None
    dependency_treebank: DependencyTreebank | None = None
    udpipe_model: str | None = None  # a UDPipe 1 model; without one, a parser is trained on the dependency treebank

    # The roles of the second study.
    nli_language: str = "tr"  # the language of the translated pairs
    nli: list[Inferences] = []
    human_test: HumanTest | None = None
    translator_text: Parallel | None = None  # what the translator "own" is trained on
    pretraining_text: Text | None = None  # one sentence a line
    lemmas: Text | None = None  # CoNLL-U with gold lemmas, against which the stemmers are scored

    # The roles of the study across languages, and of the study of what models use.
    treebanks: list[LanguageTreebank] = added_later([])
    minimal_pairs: list[Text] = added_later([])

    def datasets(self) -> list[Dataset]:
        """List the data sets of all roles."""
        found = []
        for _, value in self:
            found += [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, Dataset)]
        return found

    def is_generated(self, entry: str) -> bool:
        """Tell whether the grammar makes this file. A user's own file is named by an absolute path beside those."""
        return self.grammar is not None and not Path(entry).expanduser().is_absolute()

    @model_validator(mode="after")
    def _check_one_treebank_per_language(self) -> Self:
        if _repeated([treebank.language for treebank in self.treebanks]):
            raise ValueError("give each of the treebanks a language of its own, such as fi and fi-spoken")
        return self

    @model_validator(mode="after")
    def _check_held_out_files(self) -> Self:
        if self.second_test is not None and self.second_test.dev:
            raise ValueError("second_test is a test set as a whole, so give it corpora alone")
        return self

    @model_validator(mode="after")
    def _check_nli_names(self) -> Self:
        names = [dataset.name for dataset in self.nli]
        if _repeated(names):
            raise ValueError("give each nli data set a name of its own")
        test = self.human_test
        if test is not None and (test.trained_on not in names or not test.translated):
            raise ValueError(f"human_test needs translated files, and trained_on must be one of: {', '.join(names)}")
        return self

    @model_validator(mode="after")
    def _check_one_source_per_task(self) -> Self:
        tasks: list[str] = []
        for source in self.probing:
            tasks += [*source.files, *source.build]
        repeated_tasks = _repeated(tasks)
        if repeated_tasks:
            raise ValueError(f"probing names more than one source for {', '.join(repeated_tasks)}")
        return self


def _repeated(names: list[str]) -> list[str]:
    """Return the names that occur more than once, sorted."""
    return sorted({name for name in names if names.count(name) > 1})
