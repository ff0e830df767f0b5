"""Read and write dependency trees in CoNLL-U, and join them with phrase trees if there are any.

CoNLL-U has a line of ten fields for each word, and a blank line after each sentence. Two more kinds of line look like
words but are not. A *range*, with an id such as `2-3`, gives the one token that several words were written as: German
`im` for `in dem`. An *empty node*, with an id such as `4.1`, stands for a word that was left unsaid.

CoNLL-U Plus has any of those fields and others, in the order that its first comment, `global.columns`, gives.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import yaml

from polyprobe.data.phrase_trees import parse_tree, read_trees, spans, unescape
from polyprobe.data.sentence import Sentence, heads_of, is_tree
from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import PathLike
from polyprobe.formats.lines import in_code_page, read_lines
from polyprobe.text.written import Offsets

_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_COLUMNS_COMMENT = re.compile(r"#\s*global\.columns\s*=(.*)")
_UD_FILE_NAME = re.compile(r"([a-z]{2,3})_[a-z0-9]+-ud-")  # such as fi_tdt-ud-test.conllu
_MAX_WORDS = 2000  # in a sentence; the probes hold a matrix of all pairs of words
_RANGE_ID = re.compile(r"\d+-\d+")
_EMPTY_NODE_ID = re.compile(r"\d+\.\d+")
_ID_COMMENT = re.compile(r"#\s*sent_id\s*=\s*(\S.*?)\s*")
_HEAD_NUMBER = re.compile("[0-9]{1,6}")
_QUOTED_BY_SPREADSHEET = ('""""', '","')  # what a spreadsheet saves in place of the words " and ,
_NO_VALUE = "_"  # some treebanks have this for every word, because they may not pass their text on
_RESTORE_WORDS = (
    "Its text is licensed apart: restore the words as the treebank's README says, or remove those sentences."
)

_EXAMPLES_FILE = Path(__file__).with_name("examples.yaml")
_SPACE_BEFORE_ATTACHED_WORD = re.compile(r" (?=[.,?]|n't)")  # "do n't ." is written "don't."


class _Row(NamedTuple):
    """A line's number in its file, and the ten fields of CoNLL-U."""

    line: int
    id: str
    form: str
    lemma: str
    upos: str
    xpos: str
    features: str
    head: str
    relation: str
    enhanced_relations: str
    misc: str


def read_treebank(
    conllu: PathLike, trees: PathLike | None = None, *, encoding: str | None = None, language: str | None = None
) -> list[Sentence]:
    """Read a treebank of dependency trees, and optionally the phrase trees of the same sentences.

    Args:
        conllu: A CoNLL-U or CoNLL-U Plus file, which may be compressed. Multiword ranges and empty nodes are not words.
        trees: A file of phrase trees in Penn brackets. Tree n belongs to sentence n, and must have the same words.
        encoding: The legacy code page of the files, such as "cp1254", if they are not Unicode.
        language: The sentences' language, such as "fi". By default it is read from a file name in UD's form, such as
            `fi_tdt-ud-test.conllu`, and is otherwise None.

    Returns:
        The sentences in the file's order. Their `spans` are None without `trees`. Each one's `text` is as it was
        written, going by its multiword ranges and its `SpaceAfter=No` marks. Its `id` is that of its comment
        `sent_id`, or None. Its `heads` are None if the file has none for it.

    Raises:
        InputError: If a line is not CoNLL-U, if a sentence's heads do not form a tree, or if the two files differ in
            their sentences.

    Examples:
        >>> from pathlib import Path
        >>> from polyprobe import data
        >>> lines = "1 Dogs dog NOUN NNS _ 2 nsubj _ _\\n2 bark bark VERB VBP _ 0 root _ _\\n"
        >>> _ = Path("dogs.conllu").write_text(lines.replace(" ", "\\t"))
        >>> _ = Path("dogs.ptb").write_text("(S (NP (NNS Dogs)) (VP (VBP bark)))")
        >>> [sentence] = data.read_treebank("dogs.conllu", "dogs.ptb")
        >>> sentence.words, sentence.heads, sentence.spans
        (['Dogs', 'bark'], [2, 0], frozenset({(0, 1)}))
    """
    lines = read_lines(in_code_page(conllu, encoding))
    ud_name = _UD_FILE_NAME.match(Path(conllu).name)
    if language is None and ud_name:
        language = ud_name[1]
    sentences = list(parse_conllu(lines, conllu, language))
    if not sentences:
        raise file_error(conllu, None, "no sentences", "Give a CoNLL-U file.")
    if all(set(sentence.words) == {_NO_VALUE} for sentence in sentences):
        raise file_error(conllu, None, f"every word is {_NO_VALUE}", _RESTORE_WORDS)
    if trees is None:
        return sentences
    return _add_phrase_trees(sentences, conllu, trees, encoding)


def _add_phrase_trees(
    sentences: list[Sentence], conllu: PathLike, trees: PathLike, encoding: str | None
) -> list[Sentence]:
    phrase_trees = list(read_trees(in_code_page(trees, encoding)))
    # The words are compared before the counts, since the first mismatch shows where a tree is missing.
    sentences_with_spans = []
    for number, (line, tree) in enumerate(phrase_trees[: len(sentences)], start=1):
        sentence = sentences[number - 1]
        if tree.leaves() != [unescape(word) for word in sentence.words]:
            problem = f"this tree's words are not those of sentence {number} in {conllu}"
            remedy = "Give both files the same sentences, split alike and in the same order."
            raise file_error(trees, line, problem, remedy)
        sentences_with_spans.append(replace(sentence, spans=spans(tree)))
    if len(phrase_trees) != len(sentences):
        counts = f"{conllu} has {len(sentences)} sentences but {trees} has {len(phrase_trees)} trees"
        raise InputError(f"{counts}. Give one tree for each sentence.")
    return sentences_with_spans


def parse_conllu(lines: Iterable[tuple[int, str]], path: PathLike, language: str | None = None) -> Iterator[Sentence]:
    """Yield the sentences in (line number, text) lines of CoNLL-U. `path` names their source in error messages."""
    word_rows: list[_Row] = []
    range_rows: list[_Row] = []
    sentence_id = None
    columns: Sequence[str] = _COLUMNS
    for number, line in lines:
        if line.startswith("#"):
            id_comment = _ID_COMMENT.fullmatch(line)
            if id_comment:
                sentence_id = id_comment[1]
            columns_comment = _COLUMNS_COMMENT.fullmatch(line)
            if columns_comment:
                columns = _checked_columns(columns_comment[1].upper().split(), path, number)
            continue
        if not line.strip():
            if word_rows:
                yield _build_sentence(sentence_id, language, word_rows, range_rows, path)
                sentence_id = None
            word_rows = []
            range_rows = []
            continue

        row = _parse_row(number, line, columns, path)
        if _RANGE_ID.fullmatch(row.id):
            range_rows.append(row)
        elif not _EMPTY_NODE_ID.fullmatch(row.id):
            word_rows.append(row)
        if len(word_rows) > _MAX_WORDS:
            problem = f"the sentence has over {_MAX_WORDS:,} words"
            raise file_error(path, word_rows[0].line, problem, "Split or remove it.")
    if word_rows:  # the file has no blank line after its last sentence
        yield _build_sentence(sentence_id, language, word_rows, range_rows, path)


def _checked_columns(columns: list[str], path: PathLike, number: int) -> list[str]:
    if not {"ID", "FORM"} <= set(columns) or len(set(columns)) < len(columns):
        raise file_error(path, number, f"the columns are {' '.join(columns)}", "Name ID and FORM, and none twice.")
    return columns


def _parse_row(number: int, line: str, columns: Sequence[str], path: PathLike) -> _Row:
    fields = [field.strip(" ") for field in line.rstrip("\t ").split("\t")]
    if len(fields) != len(columns):
        remedy = f"A CoNLL-U word has {len(columns)}, separated by tabs."
        raise file_error(path, number, f"{len(fields)} fields", remedy)
    if columns != _COLUMNS:
        by_column = dict(zip(columns, fields, strict=True))
        fields = [by_column.get(column, _NO_VALUE) for column in _COLUMNS]
    return _Row(number, *fields)


def _build_sentence(
    sentence_id: str | None, language: str | None, word_rows: Sequence[_Row], range_rows: Sequence[_Row], path: PathLike
) -> Sentence:
    _check_word_rows(word_rows, path)
    words = [row.form for row in word_rows]
    upos = [row.upos.upper() for row in word_rows]
    heads = _parse_heads(word_rows, path)

    first_line = word_rows[0].line
    if heads is not None and not is_tree(heads):
        raise file_error(path, first_line, "the heads do not form a tree", "Give the sentence one root and no cycle.")
    # One underscore, or a row of them that is tagged as punctuation, can be real text.
    if len(words) > 1 and set(words) == {_NO_VALUE} and not set(upos) <= {"PUNCT", "SYM"}:
        raise file_error(path, first_line, f"every word of this sentence is {_NO_VALUE}", _RESTORE_WORDS)

    text, offsets = _rebuild_text(_written_tokens(word_rows, range_rows, path))
    return Sentence(
        words,
        upos,
        heads,
        xpos=[row.xpos for row in word_rows],
        lemmas=[row.lemma for row in word_rows],
        text=text,
        offsets=offsets,
        id=sentence_id,
        deprels=[row.relation for row in word_rows],
        feats=[_parse_features(row.features) for row in word_rows],
        language=language,
    )


def _parse_heads(rows: Sequence[_Row], path: PathLike) -> list[int] | None:
    """None for a sentence that was tagged, and not parsed."""
    if all(row.head == _NO_VALUE for row in rows):
        return None
    for row in rows:
        if not _HEAD_NUMBER.fullmatch(row.head) or int(row.head) > len(rows):
            raise file_error(path, row.line, f"the head is {row.head!r}", f"Give a number from 0 to {len(rows)}.")
    return [int(row.head) for row in rows]


def _parse_features(field: str) -> dict[str, str]:
    """From `Case=Ine|Number=Sing` to a mapping. Older treebanks list bare names, which get the value Yes."""
    features = {}
    for item in field.split("|"):
        name, _, value = item.partition("=")
        if name not in ("", _NO_VALUE):
            features[name] = value or "Yes"
    return features


def _check_word_rows(rows: Sequence[_Row], path: PathLike) -> None:
    for expected_id, row in enumerate(rows, start=1):
        if row.id != str(expected_id):
            remedy = "Number words from 1, and put a blank line between sentences."
            raise file_error(path, row.line, f"word id {row.id!r} where {expected_id} was due", remedy)
        if not row.form.strip():
            raise file_error(path, row.line, "the word is empty", "Fill in its form.")
        if row.form in _QUOTED_BY_SPREADSHEET:
            remedy = "A spreadsheet has quoted it. Use the original file."
            raise file_error(path, row.line, f"the word is {row.form}", remedy)


def _written_tokens(
    word_rows: Sequence[_Row], range_rows: Sequence[_Row], path: PathLike
) -> Iterator[tuple[_Row, list[str]]]:
    """Yield the row of each token as it was written, with the words that it stands for.

    A token is a range, or a word that no range covers. A range that has no form is ignored.
    """
    range_by_first_word = {}
    for row in range_rows:
        first, last = map(int, row.id.split("-"))
        if not 1 <= first <= last <= len(word_rows):
            problem = f"the range {row.id} is not among the words"
            raise file_error(path, row.line, problem, "Mend the line or remove it.")
        if row.form not in ("", _NO_VALUE):
            covered_words = [word_row.form for word_row in word_rows[first - 1 : last]]
            range_by_first_word[first] = (row, covered_words)

    word_id = 1
    while word_id <= len(word_rows):
        word_row = word_rows[word_id - 1]
        row, words = range_by_first_word.get(word_id, (word_row, [word_row.form]))
        yield row, words
        word_id += len(words)


def _rebuild_text(tokens: Iterable[tuple[_Row, list[str]]]) -> tuple[str, Offsets]:
    """The sentence as it was written, and each word's (start, end) in it.

    Turkish `gelmişti` is spelled by its words `gelmiş` and `ti`, so each gets its part. German `im` is not spelled by
    `in` and `dem`, so each gets all of it.
    """
    text = ""
    offsets: Offsets = []
    for token, words in tokens:
        if "".join(words) == token.form:
            for word in words:
                offsets.append((len(text), len(text) + len(word)))
                text += word
        else:
            offsets += [(len(text), len(text) + len(token.form))] * len(words)
            text += token.form
        if "SpaceAfter=No" not in token.misc.split("|"):
            text += " "
    return text.rstrip(" "), offsets


def as_conllu(sentence: Sentence) -> str:
    """The sentence's lines in CoNLL-U, with words, tags and heads only. Every relation is `root` or `dep`."""
    xpos_tags = sentence.xpos or [_NO_VALUE] * len(sentence.words)
    rows = zip(sentence.words, sentence.upos, xpos_tags, heads_of(sentence), strict=True)
    lines = []
    for word_id, (word, upos, xpos, head) in enumerate(rows, start=1):
        relation = "root" if head == 0 else "dep"
        lines.append(f"{word_id}\t{word}\t_\t{upos}\t{xpos}\t_\t{head}\t{relation}\t_\t_\n")
    return "".join(lines) + "\n"


def examples() -> list[Sentence]:
    """Get twelve English sentences of our own, each with a dependency tree and a phrase tree.

    Their trees are model-labelled, so they are illustrations and not a test set.

    Returns:
        The sentences. Their phrases follow the Penn Treebank, and their tags and heads Universal Dependencies.

    Examples:
        >>> from polyprobe import data
        >>> sentence = data.examples()[1]
        >>> sentence.text
        'Swallows return in April.'
        >>> sentence.heads
        [2, 0, 4, 2, 2]
    """
    sentences = []
    for entry in yaml.safe_load(_EXAMPLES_FILE.read_text("utf-8")):
        tree = parse_tree(entry["tree"])
        words = tree.leaves()
        tags = [tag for _, tag in tree.pos()]
        text = _SPACE_BEFORE_ATTACHED_WORD.sub("", " ".join(words))
        sentences.append(Sentence(words, tags, entry["heads"], spans(tree), text=text))
    return sentences
