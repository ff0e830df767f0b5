"""Make minimal pairs from a treebank, by giving a verb the form that does not agree with its subject.

1. Find each subject whose clause has exactly one verb with the feature.
2. Measure how often the two agree. Where they often do not, the changed sentence would not be bad.
3. Swap the verb for a form that the treebank has for the same lemma and features, but for the other value.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from polyprobe.checks import check_choice
from polyprobe.data.sentence import Sentence, checked_sentences, checked_trees, heads_of, words_with_text
from polyprobe.errors import InputError, warn
from polyprobe.text.casing import capitalise, lower
from polyprobe.text.words import is_letters

_SUBJECT_TAG = {"Number": "NOUN", "Gender": "NOUN", "Person": "PRON"}  # by feature
_SUBJECT_RELATIONS = ("nsubj", "nsubj:pass", "nsubj:cop")
_VERB_TAGS = ("VERB", "AUX")
_COLUMNS = ["good", "bad", "paradigm", "value", "subject", "subject_start", "subject_end"]
_COLUMNS += ["good_word", "bad_word", "bad_value", "sentence_id", "language"]

_LEAST_AGREEMENT = 2 / 3  # Below this share, agreement is optional.
_RARE_VALUE = 0.05  # A value with a smaller share of the subjects does not decide that for the others.
_STRAY_LABEL = 0.1  # A form does not have a value that a smaller share of its occurrences is labelled with.


class _Clause(NamedTuple):
    """A subject and its verb, by their places in the sentence from 0."""

    sentence: Sentence
    subject: int
    verb: int


def agreement_pairs(
    sentences: Sequence[Sentence], feature: str = "Number", lexicon: Sequence[Sentence] | None = None
) -> pd.DataFrame:
    """Make a pair from each clause of a treebank in which the verb has to agree with its subject.

    The good sentence is the treebank's. The bad one has another form of that verb or auxiliary, and is otherwise
    written alike. Subjects are nouns, and for Person pronouns. A clause is skipped if its subject is coordinated or
    counted, if the subject's or the verb's form could have either value, or if the verb is part of a contraction.

    Args:
        sentences: A treebank with trees, lemmas and features, as from `read_treebank`.
        feature: "Number", "Gender" or "Person".
        lexicon: More sentences to take word forms from, such as the treebank's train split.

    Returns:
        A row for each pair: `good`, `bad`, the `paradigm`, and the subject's `value`, such as "Plur". The `subject`,
        with its determiners and adjectives, is `good[subject_start:subject_end]`. The other columns are the
        `good_word`, the `bad_word` with its `bad_value`, the `sentence_id` and the `language`.

        `attrs["agreement"]` gives each value's share of subjects whose verb agrees. If one is below two thirds, as for
        Turkish plurals, there are no rows, and a warning says why. Most subjects are singular, so `behaviour` gives
        each value the same weight.

    Raises:
        InputError: If no subject of the treebank has the feature together with its verb.

    Examples:
        >>> from polyprobe import data
        >>> def clause(noun, verb, number):
        ...     feats = [{"Number": number}, {"Number": number, "VerbForm": "Fin"}]
        ...     tree = {"heads": [2, 0], "deprels": ["nsubj", "root"], "lemmas": ["owl", "hoot"], "feats": feats}
        ...     return data.Sentence([noun, verb], ["NOUN", "VERB"], **tree)
        >>> pairs = data.agreement_pairs([clause("Owls", "hoot", "Plur")], lexicon=[clause("Owl", "hoots", "Sing")])
        >>> pairs[["good", "bad", "value", "subject"]]
                good         bad value subject
        0  Owls hoot  Owls hoots  Plur    Owls
    """
    check_choice(feature, _SUBJECT_TAG, "feature")
    trees = checked_trees(sentences, "sentences")
    all_sentences = trees + ([] if lexicon is None else checked_sentences(lexicon, "lexicon"))
    clauses = [clause for sentence in trees for clause in _clauses(sentence, feature)]
    if not clauses:
        raise InputError(
            f"No subject of this treebank has {feature} together with its verb. Give another feature, or a treebank "
            "with relations, lemmas and features, in a language whose verbs agree in it."
        )

    evidence = clauses + [clause for more in all_sentences[len(trees) :] for clause in _clauses(more, feature)]
    agreement = _agreement(evidence, feature)
    optional = agreement[(agreement["mean"] < _LEAST_AGREEMENT) & (agreement["size"] >= _RARE_VALUE * len(evidence))]
    required = set(agreement.index[agreement["mean"] >= _LEAST_AGREEMENT]) if optional.empty else set()
    forms = _Forms(all_sentences, feature)
    rows = [row for clause in clauses for row in _pair(clause, feature, forms) if row["value"] in required]

    if not optional.empty:
        value = optional.index[0]
        warn(
            f"There are no pairs: agreement in {feature} is optional in this treebank. Only "
            f"{optional['mean'][value]:.0%} of its {optional['size'][value]} {value} subjects have a {value} verb."
        )
    elif not rows:
        warn("There are no pairs: no verb has a form for another value. Give more sentences as `lexicon`.")
    pairs = pd.DataFrame(rows, columns=_COLUMNS).drop_duplicates(["good", "bad"], ignore_index=True)
    pairs.attrs["agreement"] = agreement["mean"].to_dict()
    return pairs


def _features(sentence: Sentence, word: int) -> dict[str, str]:
    return sentence.feats[word] if sentence.feats else {}


def _dependents(sentence: Sentence, head: int, relations: Iterable[str]) -> list[int]:
    """Those with one of these relations, or with a subtype of one."""
    words = enumerate(zip(heads_of(sentence), sentence.deprels or [], strict=False))
    return [word for word, (own, relation) in words if own == head + 1 and relation.partition(":")[0] in relations]


def _clauses(sentence: Sentence, feature: str) -> Iterator[_Clause]:
    if sentence.heads is None or not sentence.lemmas:
        return
    for subject, relation in enumerate(sentence.deprels or []):
        features = _features(sentence, subject)
        is_subject = relation in _SUBJECT_RELATIONS and sentence.upos[subject] == _SUBJECT_TAG[feature]
        has_one_value = feature in features and "," not in features[feature]
        is_nominative = features.get("Case") in (None, "Nom", "Erg", "Abs")
        if not (is_subject and has_one_value and is_nominative) or _dependents(sentence, subject, ["conj", "nummod"]):
            continue
        predicate = sentence.heads[subject] - 1
        candidates = [predicate, *_dependents(sentence, predicate, ["aux", "cop"])]
        verbs = [word for word in candidates if _can_agree(sentence, word, feature)]
        if len(verbs) == 1 and len(_dependents(sentence, predicate, ["nsubj"])) == 1:
            yield _Clause(sentence, subject, verbs[0])


def _can_agree(sentence: Sentence, word: int, feature: str) -> bool:
    """A verb agrees if it is finite. In gender, participles do too."""
    features = _features(sentence, word)
    is_finite = features.get("VerbForm") == "Fin" or ("VerbForm" not in features and "Case" not in features)
    return sentence.upos[word] in _VERB_TAGS and feature in features and (is_finite or feature == "Gender")


def _agreement(clauses: list[_Clause], feature: str) -> pd.DataFrame:
    """For each value of the subject, the `size` of its group, and the `mean` of whether the verb agrees."""
    values = [_features(sentence, subject)[feature] for sentence, subject, _ in clauses]
    of_verbs = [_features(sentence, verb)[feature].split(",") for sentence, _, verb in clauses]
    agrees = pd.Series([value in of_verb for value, of_verb in zip(values, of_verbs, strict=True)])
    return agrees.groupby(values).agg(["mean", "size"])


class _Forms:
    """The forms of each word in lower case. A *word* here is a lemma with its tag and all features but one."""

    def __init__(self, sentences: Iterable[Sentence], feature: str) -> None:
        self._feature = feature
        self._counts: dict[object, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for sentence in sentences:
            for word in range(len(sentence.words) if sentence.lemmas else 0):
                if feature in _features(sentence, word):
                    counts = self._counts[self._key(sentence, word)][_lower(sentence, word)]
                    counts.update(_features(sentence, word)[feature].split(","))

    def _key(self, sentence: Sentence, word: int) -> object:
        others = frozenset(item for item in _features(sentence, word).items() if item[0] != self._feature)
        return (sentence.lemmas or [])[word], sentence.upos[word], others

    def values(self, sentence: Sentence, word: int, form: str | None = None) -> set[str]:
        """The values that a form of this word can have. By default, the form is the one in the sentence."""
        counts = self._counts[self._key(sentence, word)][form or _lower(sentence, word)]
        return {value for value, count in counts.items() if count >= _STRAY_LABEL * counts.total()}

    def without(self, sentence: Sentence, word: int, value: str) -> tuple[str, str] | None:
        """The commonest form of this word that cannot have the value, and its own value."""
        counts = self._counts[self._key(sentence, word)]
        forms = [form for form in counts if is_letters(form) and value not in self.values(sentence, word, form)]
        if not forms:
            return None
        form = max(forms, key=lambda form: counts[form].total())
        return form, counts[form].most_common(1)[0][0]


def _lower(sentence: Sentence, word: int) -> str:
    return lower(sentence.words[word], sentence.language or "en")


def _pair(clause: _Clause, feature: str, forms: _Forms) -> Iterator[dict[str, Any]]:
    """Yield the clause's pair, if it has one."""
    sentence, subject, verb = clause
    value = _features(sentence, subject)[feature]
    is_clear = all(forms.values(sentence, word) == {value} for word in (subject, verb))
    agrees = _features(sentence, verb)[feature] == value
    other = forms.without(sentence, verb, value)
    written = words_with_text(sentence)
    is_own_token = written.offsets.count(written.offsets[verb]) == 1 and is_letters(written[verb])
    phrase = [subject, *_dependents(sentence, subject, ["det", "amod"])]
    if not (is_clear and agrees and other and is_own_token) or min(phrase) < verb < max(phrase):
        return
    if "Typo" in _features(sentence, verb) or "Typo" in _features(sentence, subject):
        return

    bad_form, bad_value = other
    bad_word = _in_case_of(written[verb], bad_form, sentence.language or "en")
    verb_start, verb_end = written.offsets[verb]
    subject_start = written.offsets[min(phrase)][0]
    subject_end = written.offsets[max(phrase)][1]
    yield {
        "good": written.text,
        "bad": written.text[:verb_start] + bad_word + written.text[verb_end:],
        "paradigm": f"subject-verb {feature}",
        "value": value,
        "subject": written.text[subject_start:subject_end],
        "subject_start": subject_start,
        "subject_end": subject_end,
        "good_word": written[verb],
        "bad_word": bad_word,
        "bad_value": bad_value,
        "sentence_id": sentence.id,
        "language": sentence.language,
    }


def _in_case_of(model: str, form: str, language: str) -> str:
    if len(model) > 1 and model.isupper():
        return "".join(capitalise(letter, language) for letter in form)
    return capitalise(form, language) if model[0].isupper() else form
