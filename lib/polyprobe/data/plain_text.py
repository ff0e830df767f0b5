"""Read a file of one sentence a line.

Any text file has lines, so XML, JSON, CoNLL-U or subtitles would pass for sentences and be trained on. The first lines
of a file are therefore checked, and those formats are refused.
"""

import re
from collections.abc import Iterator
from itertools import islice

from polyprobe.errors import file_error
from polyprobe.formats.files import PathLike
from polyprobe.formats.lines import ENCODING_REMEDY, NOT_TEXT, InCodePage, read_lines

_LINES_TO_CHECK = 20  # the first ones that are not empty
_LINES_PER_BAD_LINE = 1000  # where bad lines are commoner than this, the file is in another encoding
_SAVE_SENTENCES_ALONE = "Save its sentences alone, one a line, in a file for each language."

_LONE_TAG = r"<[?!/]?[A-Za-z][^<>]*>"  # <doc id="1">
_WHOLE_ELEMENT = r"<([A-Za-z][\w:-]*)[^<>]*>.*</\1>"  # <seg>It snows.</seg>
_MARKUP_LINE = re.compile(f"{_LONE_TAG}|{_WHOLE_ELEMENT}")
_MARKUP_BY_TAG = {
    "tmx": "a TMX translation memory",
    "xliff": "XLIFF",
    "html": "HTML",
    "srcset": "a WMT test set in SGML",
    "refset": "a WMT test set in SGML",
    "tstset": "a WMT test set in SGML",
}
_KNOWN_TAG = re.compile(rf"<({'|'.join(_MARKUP_BY_TAG)})\b", re.IGNORECASE)

_JSON_LINE = r'\[?\s*\{\s*"[^"]+"\s*:.*'  # {"key": ...
_CONLLU_LINE = r"\d+(\t[^\t]+){9}"  # a number and nine more fields
_SUBTITLE_LINE = r"[\d:]+[.,]\d+ --> [\d:]+[.,]\d+.*"  # 00:01:02,500 --> 00:01:04,000
# Each format's name, a pattern for a line that only this format has, and the remedy.
_OTHER_FORMATS = (
    ("JSON", _JSON_LINE, "Give this file for each of its languages, or save one sentence a line."),
    ("CoNLL-U", _CONLLU_LINE, "Read it with data.read_treebank, or save one sentence a line."),
    ("subtitles with their times", _SUBTITLE_LINE, _SAVE_SENTENCES_ALONE),
)
# A file is in a format if this share of its lines is typical of it. Subtitles have times on every third or fourth line.
_SHARE_OF_TYPICAL_LINES = 1 / 5


def read_plain_text(path: PathLike) -> Iterator[str]:
    """Check at once that the file holds plain sentences, and then stream all its lines, the empty ones too."""
    refuse_markup(path)
    _refuse_other_formats(path)
    return (line for _, line in read_lines(path))


def read_crawled_text(path: PathLike, skipped: list[int]) -> Iterator[str]:
    """As `read_plain_text`, but a line with a byte that is not text is left out, and its number is added to `skipped`.

    Text from the web may have such a byte among millions of lines. This is not for parallel text, whose lines would
    get out of step.
    """
    with_bad_bytes = InCodePage(path, "utf-8", keep_bad_bytes=True)
    for number, line in enumerate(read_plain_text(with_bad_bytes), start=1):
        if NOT_TEXT.search(line) is None:
            yield line
            continue
        skipped.append(number)
        if len(skipped) > 1 + number / _LINES_PER_BAD_LINE:
            problem = f"this is not UTF-8 text ({len(skipped)} of the first {number:,} lines have stray bytes)"
            raise file_error(path, skipped[0], problem, ENCODING_REMEDY)


def _read_top_lines(path: PathLike) -> list[tuple[int, str]]:
    nonempty_lines = ((number, line.strip()) for number, line in read_lines(path) if line.strip())
    return list(islice(nonempty_lines, _LINES_TO_CHECK))


def refuse_markup(path: PathLike) -> None:
    """Raise an InputError if the file is XML, SGML or HTML."""
    top_lines = _read_top_lines(path)
    lines = [line for _, line in top_lines]
    if not _is_markup(lines):
        return
    known_tag = _KNOWN_TAG.search(" ".join(lines))
    name = _MARKUP_BY_TAG[known_tag[1].lower()] if known_tag else "XML or SGML markup"
    first_line_number, _ = top_lines[0]
    raise file_error(path, first_line_number, f"this is {name}, not plain sentences", _SAVE_SENTENCES_ALONE)


def _is_markup(lines: list[str]) -> bool:
    """Whether a file declares itself as markup, or opens with a tag and goes on so.

    One tag alone proves nothing, since a sentence may well hold one, such as <unk>.
    """
    text = " ".join(lines)
    if text.startswith(("<?xml", "<!DOCTYPE")):
        return True
    if text.startswith("<") and _KNOWN_TAG.search(text):
        return True
    if len(lines) < 2 or not _MARKUP_LINE.fullmatch(lines[0]):
        return False
    has_closing_tag = "</" in text
    tagged_lines = [line for line in lines if line.startswith("<") and line.endswith(">")]
    return has_closing_tag or len(tagged_lines) > len(lines) / 2


def _refuse_other_formats(path: PathLike) -> None:
    top_lines = _read_top_lines(path)
    for name, typical_line, remedy in _OTHER_FORMATS:
        typical_numbers = [number for number, line in top_lines if re.fullmatch(typical_line, line)]
        if typical_numbers and len(typical_numbers) / len(top_lines) >= _SHARE_OF_TYPICAL_LINES:
            raise file_error(path, typical_numbers[0], f"this is {name}, not plain sentences", remedy)
