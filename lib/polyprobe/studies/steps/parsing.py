"""Trees from parsers, as in Mareček §4.2: UDPipe for dependencies, and Stanza for phrases."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from polyprobe.data import Sentence
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import Study
from polyprobe.probes.parsers import parse_dependencies, parse_phrases, train_udpipe
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps.corpus import main_corpus_job, read_split
from polyprobe.studies.steps.treebanks import dependency_job, read_sentences, write_sentences
from polyprobe.text.languages import SOURCE
from polyprobe.text.moses import tokenise
from polyprobe.text.written import Written, find_offsets

_UDPIPE_FILE = "model.udpipe"


def _train_udpipe(workspace: Workspace, treebank: Path, iterations: int) -> None:
    train_udpipe(read_sentences(treebank), iterations, workspace.folder / _UDPIPE_FILE)


def udpipe_file(model: Path) -> Path:
    """`model` is a UDPipe file, or the folder of the job that trained one."""
    return model / _UDPIPE_FILE if model.is_dir() else model


def _parse_test_set(workspace: Workspace, corpus: Path, model: Path, size: int | None) -> None:
    sentences = []
    for text in read_split(corpus, "test")[SOURCE][:size]:
        words = tokenise(text, SOURCE)
        if words:
            offsets = find_offsets(words, text)
            sentences.append(Written(words, text, offsets) if offsets else words)
    write_sentences(workspace.folder, parse_dependencies(udpipe_file(model), sentences))


def _add_phrases(workspace: Workspace, parsed: Path) -> None:
    sentences = read_sentences(parsed)
    all_spans = parse_phrases([sentence.words for sentence in sentences])
    with_phrases = [replace(sentence, spans=spans) for sentence, spans in zip(sentences, all_spans, strict=True)]
    write_sentences(workspace.folder, with_phrases)


UDPIPE = Step("udpipe", version=1, run=_train_udpipe)
DEPENDENCY_PARSES = Step("parsed", version=2, run=_parse_test_set)
PHRASE_PARSES = Step("phrases", version=1, run=_add_phrases)


def udpipe_model(study: Study) -> Path | Job:
    """The catalog's UDPipe model, or else the job that trains one on the catalog's treebank."""
    if study.catalog.udpipe_model:
        return study.files.one(study.catalog.udpipe_model)
    settings = study.profile.syntax.udpipe
    treebank = dependency_job(study, "train", settings.sentences)
    return UDPIPE.job("UDPipe", treebank=treebank, iterations=settings.iterations)


def udpipe_name(study: Study) -> str:
    if study.catalog.udpipe_model:
        return f"UDPipe ({study.catalog.udpipe_model})"
    return f"UDPipe (trained on {study.dataset('dependency_treebank').name})"


def dependency_parses_job(study: Study) -> Job:
    """The English side of the translators' test set, with UDPipe's dependency trees."""
    corpus = main_corpus_job(study)
    size = study.profile.syntax.sentences
    return DEPENDENCY_PARSES.job("test set", corpus=corpus, model=udpipe_model(study), size=size)


def phrase_parses_job(study: Study) -> Job:
    """The same sentences with Stanza's phrases too."""
    if study.profile.syntax.phrase_parser is None:
        raise NotAvailable("syntax.phrase_parser is null")
    return PHRASE_PARSES.job("Stanza on the test set", parsed=dependency_parses_job(study))


class Parser:
    """Parses typed sentences. After a call, `description` names the parsers that were used, for a caption."""

    def __init__(self, study: Study) -> None:
        self.description = "a parser"
        self._study = study

    def __call__(self, words: list[str]) -> Sentence:
        [sentence] = parse_dependencies(self._udpipe_file(), [words])
        parser_names = udpipe_name(self._study)
        if self._study.profile.syntax.phrase_parser:
            with suppress(NotAvailable):  # without Stanza, the sentence has dependencies only
                [spans] = parse_phrases([words])
                sentence = replace(sentence, spans=spans)
                parser_names += " and Stanza"
        self.description = f"parsed by {parser_names}, so it may be wrong"
        return sentence

    def _udpipe_file(self) -> Path:
        model = udpipe_model(self._study)
        if not isinstance(model, Job):
            return model
        if not (self._study.store.manifest(model) or {}).get("files"):
            raise NotAvailable("no parser is trained yet; run notebook 05, or give the catalog a udpipe_model")
        return self._study.store.folder(model) / _UDPIPE_FILE


def parser(study: Study) -> Callable[[list[str]], Sentence]:
    """The study's parsers, for sentences that are typed into an explorer.

    Args:
        study: From `studies.load`.

    Returns:
        A function from a list of words to a `data.Sentence` with their tree. It trains nothing: if the catalog has no
        `udpipe_model` and none has been trained yet, it raises NotAvailable.

    Examples:
        >>> from polyprobe import studies
        >>> study = studies.load("quick")
        >>> sources = studies.tree_sources(study)  # trains UDPipe, if it is missing
        >>> parse = studies.parser(study)
        >>> parse(["The", "dog", "sleeps", "."]).words
        ['The', 'dog', 'sleeps', '.']
    """
    return Parser(study)
