"""A meaning's sentence in any of the grammar's languages, with tags, features and a tree in the style of UD.

The realiser gives each word its `path`: the names of the parts that it lies in, such as (subject, relative, verb). The
last name decides the word's tag. A word depends on the head of the nearest phrase that it does not head itself. Its
features come from the part of the meaning at the same path.

These are a demonstration's annotations, and simpler than UD's. Nouns have Case and Number. The verb of a main
clause has Number and Tense, if it is not negated and its form shows the number.
"""

from typing import Any

from polyprobe.data.grammar.meaning import Clause, Meaning
from polyprobe.data.grammar.realiser import Language, Path, Word, verb_slot
from polyprobe.text.casing import capitalise

_HEAD_PARTS = ("noun", "verb")
_TAGS = {
    "article": "DET",
    "adjective": "ADJ",
    "noun": "NOUN",
    "verb": "VERB",
    "not": "PART",
    "adverb": "ADV",
    "preposition": "ADP",
    "who": "PRON",
    "conjunction": "CCONJ",
}
# The relation of a part to the head of its phrase.
_RELATIONS = {
    "first": "root",
    "second": "conj",
    "subject": "nsubj",
    "object": "obj",
    "place": "obl",
    "relative": "acl",
    "article": "det",
    "adjective": "amod",
    "not": "advmod",
    "adverb": "advmod",
    "preposition": "case",
    "who": "nsubj",
    "conjunction": "cc",
}
_NOUN_ROLES = ("subject", "object", "place")  # in the order of a language's `cases`


def conllu_lines(language: Language, meaning: Meaning, sentence_id: str) -> str:
    """One sentence of CoNLL-U, with the blank line after it."""
    words = language.words(meaning)
    # Words count from 1. A phrase's head is its noun or its verb.
    head_of_phrase = {word.path[:-1]: number for number, word in enumerate(words, 1) if word.path[-1] in _HEAD_PARTS}
    lines = [f"# sent_id = {sentence_id}"]
    for number, word in enumerate(words, start=1):
        form = capitalise(word.form, language.code) if number == 1 else word.form
        part = word.path[:-1] if word.path[-1] in _HEAD_PARTS else word.path  # the largest part that this word heads
        head = 0 if part == ("first",) else head_of_phrase.get(part[:-1], head_of_phrase["first",])
        tag = "PUNCT" if _is_punctuation(word) else _TAGS[word.path[-1]]
        relation = "punct" if _is_punctuation(word) else _RELATIONS[part[-1]]
        features = "_"
        if tag == "NOUN":
            features = _noun_features(language, meaning, part)
        elif tag == "VERB":
            features = _verb_features(language, _meaning_at(meaning, part))
        is_before_punctuation = number < len(words) and _is_punctuation(words[number])
        spacing = "SpaceAfter=No" if is_before_punctuation else "_"
        lines.append(f"{number}\t{form}\t{word.stem}\t{tag}\t_\t{features}\t{head}\t{relation}\t_\t{spacing}")
    return "\n".join(lines) + "\n\n"


def _is_punctuation(word: Word) -> bool:
    return word.form in (",", ".")


def _noun_features(language: Language, meaning: Meaning, phrase: Path) -> str:
    number = "Number=Plur" if _meaning_at(meaning, phrase).plural else "Number=Sing"
    if "cases" not in language.rules:
        return number
    case = language.rules["cases"].split()[_NOUN_ROLES.index(phrase[-1])]
    return f"Case={case}|{number}"


def _verb_features(language: Language, clause: Any) -> str:
    if not isinstance(clause, Clause) or clause.negated:
        return "_"
    singular, plural = (language.verb(clause.event.verb, verb_slot(many, clause.past)) for many in (False, True))
    if singular == plural:
        return "_"
    return f"Number={'Plur' if clause.subject.plural else 'Sing'}|Tense={'Past' if clause.past else 'Pres'}"


def _meaning_at(meaning: Meaning, path: Path) -> Any:
    """The clause, entity, event or place that the phrase at this path puts into words."""
    part: Any = meaning
    for name in path:
        if isinstance(part, Clause) and name != "subject":
            part = part.event
        part = getattr(part, "patient" if name == "object" else name)
    return part
