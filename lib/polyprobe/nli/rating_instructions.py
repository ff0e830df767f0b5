"""What raters are asked, in the words that the form and the sheets show."""

from polyprobe.data.nli_pairs import LABELS

SCORES = range(1, 6)
BROKEN = "broken"  # the label of a pair that is translated too badly to judge
CHOICES = (*LABELS, BROKEN)  # the labels that a rater may give

INSTRUCTIONS = (
    "Give every item a score. If it has a hypothesis, the score is for that sentence, and the item needs a label too.",
    "SCORE: how good is the translation of the English sentence?",
    "5: it says the same, and a native speaker could have written it.",
    "4: it says the same, with a small fault of grammar or style.",
    "3: the main point is there, but a detail is wrong, missing or hard to follow.",
    "2: some words are right, but the main point is changed or lost.",
    "1: it makes no sense, or has nothing to do with the English.",
    "LABEL: read only the translated pair. If the premise is true, what about the hypothesis?",
    "entailment: it must be true. From 'A girl is feeding two goats' follows 'Some animals are being fed'.",
    "neutral: it may or may not be true, as 'The goats belong to her uncle'.",
    "contradiction: it cannot be true, as 'Nobody is feeding the goats'.",
    "broken: you cannot tell what one of the two sentences means. If you can, give a label, however clumsy it is.",
    "Work alone. You may change an answer at any time, and the later one counts.",
)
SHEET_INSTRUCTIONS = (
    *INSTRUCTIONS,
    "A label's first letter is enough. Leave the other columns as they are. The file may have any name.",
)
