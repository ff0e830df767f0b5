"""What a sentence of the builtin grammar says, apart from any language.

A `Meaning` is a small tree of dataclasses, whose concepts are named by their English lemma. `sample` draws one at
random. `relation` gives the NLI label that follows from two clauses, and `sample_inferences` draws labelled pairs.

Two numbers steer the sampling. `richness` is the chance of each optional detail: an adjective, an adverb or a place.
`depth` is how many relative clauses may still be nested inside each other.

A seed must always give the same sentences, so the number and order of the random draws here must not change.
"""

from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

T = TypeVar("T")

_ANIMALS = ("dog", "horse", "wolf", "lion", "bird")
_TRADES = ("teacher", "doctor", "student", "farmer", "cook", "fisherman", "soldier", "painter", "poet")
ANIMATES = (*_ANIMALS, *_TRADES, "king", "neighbour")
PLACES = ("house", "tree", "bridge", "tower", "wall", "table", "castle", "window")
TRANSITIVES = ("follow", "love", "feed", "call", "greet", "seek", "admire", "protect", "watch", "blame")
INTRANSITIVES = ("shout", "jump", "work", "sleep", "play", "wait")
ADJECTIVES = ("small", "good", "strong", "slow", "wise", "poor", "tall", "fat")
ADVERBS = ("quietly", "calmly", "secretly", "patiently", "happily", "proudly")
PREPOSITIONS = ("behind", "under", "above")
CONJUNCTIONS = ("and", "but")

_RICHNESS_RANGE = (0.1, 0.8)  # each sentence draws its own richness, so that lengths vary widely
_CHANCE_OF_TWO_CLAUSES = 0.25
_CHANCE_OF_NEGATION = 0.2
_CHANCE_OF_FRONTING = 0.3
_VARIANTS_PER_PREMISE = 20  # tries at finding a hypothesis for each label, before another premise is drawn
_LABEL_COUNT = 3


@dataclass(frozen=True)
class Entity:
    """An animal or a person, or several: "the small wolves that sleep"."""

    noun: str
    plural: bool
    adjective: str | None = None
    relative: "Event | None" = None  # what it does, as a relative clause: always present and affirmative


@dataclass(frozen=True)
class Place:
    """Where something happens: "under the bridge"."""

    preposition: str
    noun: str
    plural: bool


@dataclass(frozen=True)
class Event:
    """What is done, without who does it: "seek the king quietly under the bridge"."""

    verb: str
    patient: Entity | None = None  # the object of a transitive verb
    adverb: str | None = None
    place: Place | None = None


@dataclass(frozen=True)
class Clause:
    """Who does what, with tense and negation: "the wolves did not seek the king"."""

    subject: Entity
    event: Event
    past: bool = False
    negated: bool = False
    fronted: str | None = None  # "adverb" or "place", if that part of the event opens the clause


@dataclass(frozen=True)
class Meaning:
    """A whole sentence: one clause, or two that a conjunction joins."""

    first: Clause
    conjunction: str | None = None
    second: Clause | None = None


def sample(rng: Random) -> Meaning:
    """Draw the meaning of one sentence."""
    richness = rng.uniform(*_RICHNESS_RANGE)
    if rng.random() < _CHANCE_OF_TWO_CLAUSES:
        first = _sample_clause(rng, richness, depth=1)
        conjunction = rng.choice(CONJUNCTIONS)
        second = _sample_clause(rng, richness, depth=1)
        return Meaning(first, conjunction, second)
    return Meaning(_sample_clause(rng, richness, depth=2))


def _flip_coin(rng: Random) -> bool:
    return rng.random() < 0.5


def _keep_with_chance(rng: Random, chance: float, value: T) -> T | None:
    return value if rng.random() < chance else None


def _sample_clause(rng: Random, richness: float, depth: int) -> Clause:
    event = _sample_event(rng, richness, depth)
    negated = rng.random() < _CHANCE_OF_NEGATION
    fronted = None if negated else _sample_fronted_part(rng, event)
    subject = _sample_entity(rng, richness, depth)
    past = _flip_coin(rng)
    return Clause(subject, event, past, negated, fronted)


def _sample_fronted_part(rng: Random, event: Event) -> str | None:
    movable_parts = [part for part in ("adverb", "place") if getattr(event, part)]
    if not movable_parts:
        return None
    return _keep_with_chance(rng, _CHANCE_OF_FRONTING, rng.choice(movable_parts))


def _sample_event(rng: Random, richness: float, depth: int) -> Event:
    verb = rng.choice(TRANSITIVES + INTRANSITIVES)
    patient = _sample_entity(rng, richness, depth) if verb in TRANSITIVES else None
    # After a relative clause, English could not show which of the two verbs an adverb or a place belongs to.
    ends_in_relative_clause = patient is not None and patient.relative is not None
    chance_of_detail = 0 if ends_in_relative_clause else richness
    adverb = _keep_with_chance(rng, chance_of_detail, rng.choice(ADVERBS))
    place = _keep_with_chance(rng, chance_of_detail, _sample_place(rng))
    return Event(verb, patient, adverb, place)


def _sample_entity(rng: Random, richness: float, depth: int) -> Entity:
    relative = None
    if depth > 0 and rng.random() < richness / 2:
        relative = _sample_event(rng, richness, depth - 1)
    noun = rng.choice(ANIMATES)
    plural = _flip_coin(rng)
    adjective = _keep_with_chance(rng, richness, rng.choice(ADJECTIVES))
    return Entity(noun, plural, adjective, relative)


def _sample_place(rng: Random) -> Place:
    return Place(preposition=rng.choice(PREPOSITIONS), noun=rng.choice(PLACES), plural=_flip_coin(rng))


def relation(premise: Clause, hypothesis: Clause) -> str:
    """The NLI label of a pair: "entailment", "neutral" or "contradiction".

    Noun phrases are definite, so their details can always be dropped. An event's details can be dropped from an
    affirmative premise: "plays calmly" entails "plays". They can be added to a negated one: "does not play" entails
    "does not play calmly". A hypothesis that keeps to these rules is entailed, or contradicted if only one of the two
    clauses is negated. Any other is neutral.
    """
    is_about_same_event = (
        hypothesis.event.verb == premise.event.verb
        and hypothesis.past == premise.past
        and _names_same_individuals(general=hypothesis.subject, specific=premise.subject)
        and _names_same_individuals(general=hypothesis.event.patient, specific=premise.event.patient)
    )
    if premise.negated:
        details_follow = _adds_no_detail(general=premise.event, specific=hypothesis.event)
    else:
        details_follow = _adds_no_detail(general=hypothesis.event, specific=premise.event)

    if not (is_about_same_event and details_follow):
        return "neutral"
    return "entailment" if premise.negated == hypothesis.negated else "contradiction"


def _names_same_individuals(general: Entity | None, specific: Entity | None) -> bool:
    """Whether `general` names the same individuals as `specific`, in no more detail."""
    if general is None or specific is None:
        return general is None and specific is None
    return (
        general.noun == specific.noun
        and general.plural == specific.plural
        and general.adjective in (None, specific.adjective)
        and general.relative in (None, specific.relative)
    )


def _adds_no_detail(general: Event, specific: Event) -> bool:
    """Whether the adverb and the place of `general` are each absent, or the same as in `specific`."""
    return general.adverb in (None, specific.adverb) and general.place in (None, specific.place)


def sample_inferences(rng: Random, richness: float) -> tuple[Clause, dict[str, Clause]]:
    """Draw a premise, and one hypothesis for each of the three labels."""
    while True:
        premise = replace(_sample_clause(rng, richness, depth=0), fronted=None)
        hypothesis_by_label = {}
        for _ in range(_VARIANTS_PER_PREMISE):
            variant = _sample_variant(rng, premise)
            if variant != premise:
                hypothesis_by_label[relation(premise, variant)] = variant
        if len(hypothesis_by_label) == _LABEL_COUNT:
            return premise, hypothesis_by_label


def _sample_variant(rng: Random, premise: Clause) -> Clause:
    """A clause about the same event, in which details may be dropped or changed and the negation may be flipped."""
    event = premise.event
    # The premise's own detail is listed twice, so it is kept half of the time.
    adverb = rng.choice([None, event.adverb, event.adverb, rng.choice(ADVERBS)])
    place = rng.choice([None, event.place, event.place, _sample_place(rng)])
    patient = _maybe_drop_adjective(rng, event.patient) if event.patient else None
    subject = _maybe_drop_adjective(rng, premise.subject)
    negated = not premise.negated if _flip_coin(rng) else premise.negated
    return Clause(subject, Event(event.verb, patient, adverb, place), premise.past, negated)


def _maybe_drop_adjective(rng: Random, entity: Entity) -> Entity:
    adjective = entity.adjective if _flip_coin(rng) else None
    return replace(entity, adjective=adjective)
