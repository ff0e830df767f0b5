"""The two trees of a meaning's English sentence.

The phrase tree is built first, in the Penn Treebank's style, and each phrase marks one child as its head. The
dependency tree, in the style of Universal Dependencies (UD), follows from those marks: within a phrase, the head word
of every other child depends on the head word of the head child.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from polyprobe.data.grammar.meaning import Clause, Entity, Event, Meaning, Place
from polyprobe.data.grammar.realiser import animate_slot, load_language, number_slot, verb_slot
from polyprobe.data.sentence import Sentence
from polyprobe.text.casing import capitalise

_FINITE_VERB_TAGS = ("VBZ", "VBP", "VBD", "VBD")  # by `verb_slot`


@dataclass(eq=False)  # nodes are compared by identity, since a sentence may have the same word twice
class Node:
    """A phrase, which has `children` and a `head` among them, or a leaf, which has a `word` and its UD tag `upos`."""

    label: str  # Penn's phrase label, or Penn's tag for a word
    children: list["Node"] = field(default_factory=list)
    head: "Node | None" = None
    word: str = ""
    upos: str = ""

    def leaves(self) -> list["Node"]:
        if not self.children:
            return [self]
        return [leaf for child in self.children for leaf in child.leaves()]

    def head_word(self) -> "Node":
        """The leaf that is reached by following the heads down."""
        return self.head.head_word() if self.head else self

    def dependencies(self) -> Iterator[tuple["Node", "Node"]]:
        """Yield (dependent leaf, head leaf) for every word below this node except its head word."""
        for child in self.children:
            if child is not self.head:
                yield child.head_word(), self.head_word()
            yield from child.dependencies()

    def brackets(self) -> str:
        """The tree in Penn's notation: `(NP (DT the) (NN dog))`."""
        if not self.children:
            return f"({self.label} {self.word})"
        inside = " ".join(child.brackets() for child in self.children)
        return f"({self.label} {inside})"


def trees(meaning: Meaning) -> tuple[str, Sentence]:
    """The phrase tree in brackets, and the sentence with its tags and dependency heads."""
    top = _clause(meaning.first)
    exceptions = {}  # the leaves whose head in UD does not follow from the phrase tree
    if meaning.second and meaning.conjunction:
        conjunction = _leaf("CC", "CCONJ", meaning.conjunction)
        second = _clause(meaning.second)
        top = Node("S", [top, conjunction, second], head=top)
        exceptions[conjunction] = second.head_word()  # UD hangs a conjunction on what follows it
    top.children.append(_leaf(".", "PUNCT", "."))

    leaves = top.leaves()
    leaves[0].word = capitalise(leaves[0].word, "en")
    head_of_leaf = dict(top.dependencies()) | exceptions
    number_of_leaf = {leaf: number for number, leaf in enumerate(leaves, start=1)}
    sentence = Sentence(
        words=[leaf.word for leaf in leaves],
        upos=[leaf.upos for leaf in leaves],
        heads=[number_of_leaf[head_of_leaf[leaf]] if leaf in head_of_leaf else 0 for leaf in leaves],
        xpos=[leaf.label for leaf in leaves],
    )
    return f"(ROOT {top.brackets()})", sentence


def _leaf(penn_tag: str, upos: str, word: str) -> Node:
    return Node(penn_tag, word=word, upos=upos)


def _phrase_of_one(label: str, child: Node) -> Node:
    return Node(label, [child], head=child)


def _clause(clause: Clause) -> Node:
    complements = _complements(clause.event)
    opening = [complements.pop(clause.fronted)] if clause.fronted else []
    predicate = _verb_phrase(clause.event.verb, complements, clause.subject.plural, clause.past, clause.negated)
    return Node("S", [*opening, _entity(clause.subject), predicate], head=predicate)


def _complements(event: Event) -> dict[str, Node]:
    """The phrases that follow the verb, by role and in English order."""
    complements = {}
    if event.patient:
        complements["object"] = _entity(event.patient)
    if event.adverb:
        complements["adverb"] = _phrase_of_one("ADVP", _leaf("RB", "ADV", event.adverb))
    if event.place:
        complements["place"] = _place(event.place)
    return complements


def _verb_phrase(concept: str, complements: dict[str, Node], plural: bool, past: bool, negated: bool) -> Node:
    """`(VP seeks ...)`, or when negated `(VP does not (VP seek ...))`. The main verb is the head of both."""
    english = load_language("en")
    slot = verb_slot(plural, past)
    finite_tag = _FINITE_VERB_TAGS[slot]
    verb = _leaf("VB" if negated else finite_tag, "VERB", english.verb(concept, slot, negated).form)
    phrase = Node("VP", [verb, *complements.values()], head=verb)
    if not negated:
        return phrase
    auxiliary, particle = english.negation(slot)
    children = [_leaf(finite_tag, "AUX", auxiliary.form), _leaf("RB", "PART", particle.form), phrase]
    return Node("VP", children, head=phrase)


def _entity(entity: Entity) -> Node:
    """`(NP the small wolves)`, or with a relative clause `(NP (NP the small wolves) (SBAR that sleep))`."""
    noun = load_language("en").noun("animates", entity.noun, animate_slot(entity.plural, is_object=False))
    phrase = _noun_phrase(noun.form, entity.plural, entity.adjective)
    if entity.relative is None:
        return phrase
    return Node("NP", [phrase, _relative_clause(entity.relative, entity.plural)], head=phrase)


def _relative_clause(event: Event, plural: bool) -> Node:
    pronoun = _phrase_of_one("WHNP", _leaf("WDT", "PRON", "that"))
    predicate = _verb_phrase(event.verb, _complements(event), plural, past=False, negated=False)
    clause = _phrase_of_one("S", predicate)
    return Node("SBAR", [pronoun, clause], head=clause)


def _place(place: Place) -> Node:
    """`(PP under (NP the bridge))`. In UD the noun is the head, and the preposition depends on it."""
    noun = load_language("en").noun("places", place.noun, number_slot(place.plural))
    phrase = _noun_phrase(noun.form, place.plural)
    return Node("PP", [_leaf("IN", "ADP", place.preposition), phrase], head=phrase)


def _noun_phrase(form: str, plural: bool, adjective: str | None = None) -> Node:
    modifiers = [_leaf("DT", "DET", "the")]
    if adjective:
        modifiers.append(_leaf("JJ", "ADJ", adjective))
    noun = _leaf("NNS" if plural else "NN", "NOUN", form)
    return Node("NP", [*modifiers, noun], head=noun)
