"""Put a meaning into words, in any language that has a file in `languages/`.

A language's file has its word order and its lexicon. Under `order`, each kind of phrase has a template that lists its
parts, such as `article adjective noun relative`. Anything else in a template, such as a comma, is written as it stands.

A lexicon entry is a stem and then its forms, as in `wolf - - wolves wolves`. A form that starts with `-` is an ending
for the stem, and `_` is a space. A noun's entry starts with its gender. A *slot* is a place in the list of forms:

    animate nouns, and their articles and adjectives   subject, object, plural subject, plural object
    places, their articles, and relative pronouns      singular, plural (a place is in its preposition's case)
    verbs and `not`                                    present, plural present, past, plural past
    verbs may go on with                               the same four when negated, then the relative participle

An entry with no forms takes the language's `endings` for its kind. If there are none, the stem never changes.

A language whose nouns have case lists `cases`: that of a subject, of an object and of a place.
"""

from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import yaml

from polyprobe.data.grammar.meaning import Clause, Entity, Event, Meaning, Place
from polyprobe.text.casing import capitalise

LANGUAGES = ("en", "cs", "de", "el", "fi", "it", "tr")

_AFFIRMATIVE_VERB_SLOTS = 4  # the negated forms, if a verb has them, come after this many
_PARTICIPLE_SLOT = 8


Path = tuple[str, ...]


class Word(NamedTuple):
    form: str
    stem: str
    path: Path = ()  # the parts of the sentence that it lies in, from the outermost


def _within(part: str, words: list[Word]) -> list[Word]:
    """The same words, marked as lying in this part."""
    return [word._replace(path=(part, *word.path)) for word in words]


def animate_slot(plural: bool, is_object: bool) -> int:
    return (2 if plural else 0) + (1 if is_object else 0)


def number_slot(plural: bool) -> int:
    return 1 if plural else 0


def verb_slot(plural: bool, past: bool) -> int:
    return (2 if past else 0) + number_slot(plural)


def _uninflected_words(text: str) -> list[Word]:
    """The words of a fixed expression such as `do_not`. Each is its own stem."""
    return [Word(word, stem=word) for word in text.replace("_", " ").split()]


def _stem_and_forms(entry: str, default_endings: str) -> tuple[str, list[str]]:
    stem, *forms = entry.split()
    return stem, forms or default_endings.split()


def _inflect(entry: str, slot: int, default_endings: str) -> Word:
    """The word in one slot of a lexicon entry."""
    stem, forms = _stem_and_forms(entry, default_endings)
    if not forms:
        return Word(stem, stem)
    form = forms[slot]
    if form.startswith("-"):
        return Word(stem + form.removeprefix("-"), stem)
    return Word(form, stem)


def _drop_doubled_punctuation(words: list[Word]) -> list[Word]:
    """Drop the comma that closes a relative clause wherever another comma or the full stop follows it."""
    result: list[Word] = []
    for word in words:
        if word.form in (",", ".") and result and result[-1].form == ",":
            result.pop()
        result.append(word)
    return result


class Language:
    """One language's rules, as read from its file. `text` and `words` put a whole meaning into that language."""

    def __init__(self, code: str, rules: dict[str, Any]) -> None:
        self.code = code
        self.rules = rules

    def text(self, meaning: Meaning) -> str:
        """The sentence as it is written, with a capital and with no space before punctuation."""
        spaced = " ".join(word.form for word in self.words(meaning))
        return capitalise(spaced.replace(" ,", ",").replace(" .", "."), self.code)

    def words(self, meaning: Meaning) -> list[Word]:
        """The words and punctuation marks of the sentence, each with its stem. The first is not capitalised."""
        words = _within("first", self._clause(meaning.first))
        if meaning.second:
            conjunction = _within("conjunction", self._fixed_expression(meaning.conjunction))
            words += _within("second", conjunction + self._clause(meaning.second))
        words += _within(".", _uninflected_words("."))
        return _drop_doubled_punctuation(words)

    # Single words, from the lexicon. A noun's `kind` is "animates" or "places".

    def noun(self, kind: str, concept: str, slot: int) -> Word:
        _gender, entry = self.rules[kind][concept].split(maxsplit=1)
        return _inflect(entry, slot, self.rules["endings"].get(kind, ""))

    def verb(self, concept: str, slot: int, negated: bool = False) -> Word:
        """The verb alone. A language negates it by forms of its own, by a prefix, or only by a `negation` word."""
        entry = self.rules["verbs"][concept]
        endings = self.rules["endings"].get("verbs", "")
        if not negated:
            return _inflect(entry, slot, endings)
        _stem, forms = _stem_and_forms(entry, endings)
        has_negated_forms = len(forms) >= 2 * _AFFIRMATIVE_VERB_SLOTS
        if has_negated_forms:
            slot += _AFFIRMATIVE_VERB_SLOTS
        verb = _inflect(entry, slot, endings)
        return Word(self.rules.get("negative_prefix", "") + verb.form, verb.stem)

    def negation(self, slot: int) -> list[Word]:
        """The words that negate a verb in this slot, such as "did not". Some languages have none."""
        if "not" not in self.rules:
            return []
        return _uninflected_words(self.rules["not"].split()[slot])

    def _gender(self, kind: str, concept: str) -> str:
        return self.rules[kind][concept].split()[0]

    def _article(self, kind: str, gender: str, slot: int) -> list[Word]:
        """The definite article, or nothing in a language that has none."""
        articles = self.rules.get("articles", {}).get(kind, {}).get(gender)
        if not articles:
            return []
        return _uninflected_words(articles.split()[slot])

    def _adjective(self, concept: str, gender: str, slot: int) -> Word:
        endings = self.rules["endings"].get("adjectives", {}).get(gender, "")
        return _inflect(self.rules["adjectives"][concept], slot, endings)

    def _fixed_expression(self, concept: str | None) -> list[Word]:
        """An adverb, a preposition or a conjunction, which may be several words. No concept gives no words."""
        if concept is None:
            return []
        return _uninflected_words(self.rules["words"][concept])

    # Phrases. Each collects the words of its parts, and `_arrange` puts those in the language's order.

    def _arrange(self, template: str, parts: dict[str, list[Word]]) -> list[Word]:
        words = []
        for name in self.rules["order"][template].split():
            part = parts[name] if name in parts else _uninflected_words(name)
            words += _within(name, part)
        return words

    def _clause(self, clause: Clause) -> list[Word]:
        slot = verb_slot(clause.subject.plural, clause.past)
        parts = {
            "subject": self._entity(clause.subject, is_object=False),
            "verb": [self.verb(clause.event.verb, slot, clause.negated)],
            "not": self.negation(slot) if clause.negated else [],
            **self._complements(clause.event),
        }
        if not clause.fronted:
            return self._arrange("clause", parts)
        opening = _within(clause.fronted, parts[clause.fronted])
        parts[clause.fronted] = []
        return opening + self._arrange("after_fronted", parts)

    def _complements(self, event: Event) -> dict[str, list[Word]]:
        return {
            "object": self._entity(event.patient, is_object=True) if event.patient else [],
            "adverb": self._fixed_expression(event.adverb),
            "place": self._place(event.place) if event.place else [],
        }

    def _entity(self, entity: Entity, is_object: bool) -> list[Word]:
        slot = animate_slot(entity.plural, is_object)
        gender = self._gender("animates", entity.noun)
        parts = {
            "article": self._article("animates", gender, slot),
            "adjective": [self._adjective(entity.adjective, gender, slot)] if entity.adjective else [],
            "noun": [self.noun("animates", entity.noun, slot)],
            "relative": self._relative_clause(entity.relative, gender, entity.plural) if entity.relative else [],
        }
        return self._arrange("entity", parts)

    def _relative_clause(self, event: Event, gender: str, plural: bool) -> list[Word]:
        """A relative pronoun with a verb in the present, or a participle in a language that has no such pronoun."""
        pronouns = self.rules.get("who", {}).get(gender)
        if pronouns:
            pronoun = _uninflected_words(pronouns.split()[number_slot(plural)])
            verb = self.verb(event.verb, verb_slot(plural, past=False))
        else:
            pronoun = []
            verb = self.verb(event.verb, _PARTICIPLE_SLOT)
        return self._arrange("relative", {"who": pronoun, "verb": [verb], **self._complements(event)})

    def _place(self, place: Place) -> list[Word]:
        slot = number_slot(place.plural)
        gender = self._gender("places", place.noun)
        parts = {
            "preposition": self._fixed_expression(place.preposition),
            "article": self._article("places", gender, slot),
            "noun": [self.noun("places", place.noun, slot)],
        }
        return self._arrange("place", parts)


@cache
def load_language(code: str) -> Language:
    """The language with this code, which is one of `LANGUAGES`."""
    file = resources.files(__package__) / "languages" / f"{code}.yaml"
    return Language(code, yaml.safe_load(file.read_text(encoding="utf-8")))
