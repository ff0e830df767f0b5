"""One head, with what is drawn over its weights: the tree's phrases and edges, and the phrases that the head gives.

Positions are counted in two ways. A figure's rows and columns include special tokens such as [CLS]. The phrases of a
head and the `Alignment` count from the sentence's first subword, as scoring does, so `alignment.inside.start` is added
to them before they are drawn.
"""

from dataclasses import dataclass, field

import numpy as np

from polyprobe.data.phrase_trees import Span
from polyprobe.drawing._heads import BETWEEN, BRIDGE, SELF, Heads
from polyprobe.drawing.layout import Box
from polyprobe.encoders.alignment import SPECIAL
from polyprobe.errors import InputError
from polyprobe.probes import attention_phrases, bridge_phrases, sharpen
from polyprobe.probes.gold_trees import Alignment, span_matrix, subword_edges

# How a phrase that a head gives lies to the tree. These are also the names in the legend.
MATCHES = "extracted: matches"
CROSSES = "extracted: crosses"
NEITHER = "extracted: neither"
UNJUDGED = "extracted phrase"


@dataclass(frozen=True)
class ShownHead:
    """All that the heat map of one head shows."""

    heads: Heads  # those that it was picked from, which have the labels
    title: str
    weights: np.ndarray  # [row, column]
    tree_phrases: list[Span] = field(default_factory=list)  # each as its first and last column
    tree_edges: list[tuple[int, int]] = field(default_factory=list)  # each as the columns of a dependent and its head
    extracted: dict[str, list[Box]] = field(default_factory=dict)  # the head's own phrases, by `judge_phrase`

    @property
    def has_overlays(self) -> bool:
        return bool(self.tree_phrases or self.tree_edges or self.extracted)


def pick_head(
    heads: Heads, layer: int, head: int, *, name: str = "", sharpened: bool = False, threshold: float = 0.1
) -> ShownHead:
    """The head with this number, from 1, in this layer. `name` is the model's, for the title.

    `sharpened` applies Mareček's Eq. 1, except to a bridge. `threshold` is the weight that a token must pass to be in a
    bridge head's phrase. As in scoring, sharpening and phrases pass over special tokens.
    """
    if layer not in heads.layers or not 1 <= head <= heads.heads_per_layer:
        raise InputError(
            f"There is no head {head} in layer {layer}. "
            f"Layers are {list(heads.layers)}; heads 1 to {heads.heads_per_layer}."
        )
    description = f"threshold {threshold:g}" if heads.kind == BRIDGE else f"layer {layer}, head {head}"
    is_sharpened = sharpened and heads.kind != BRIDGE
    if is_sharpened:
        description += ", sharpened"
    title = f"{name}: {description}" if name else description.capitalize()

    weights = heads.weights[heads.layers.index(layer), head - 1]
    shown_weights = weights
    if is_sharpened:
        is_special = np.array(heads.columns.word_ids) == SPECIAL
        shown_weights = sharpen(np.where(is_special, 0, weights))
    if heads.kind == BETWEEN:
        return ShownHead(heads, title, shown_weights)

    alignment = heads.alignment
    boxes = _bridge_boxes(weights, threshold) if heads.kind == BRIDGE else _self_attention_boxes(weights, alignment)
    tree = heads.tree
    if tree is None:
        return ShownHead(heads, title, shown_weights, extracted=_group_by_judgement(boxes, gold=None))
    gold = None if tree.spans is None else span_matrix(tree.spans, alignment)
    phrases = [(alignment.first[first], alignment.last[last]) for first, last in sorted(tree.spans or [])]
    edges = subword_edges(tree.heads or [], alignment) if heads.kind == SELF else []
    return ShownHead(
        heads,
        title,
        shown_weights,
        tree_phrases=_as_columns(phrases, alignment),
        tree_edges=_as_columns(edges, alignment),
        extracted=_group_by_judgement(boxes, gold),
    )


def _as_columns(subword_pairs: list[tuple[int, int]], alignment: Alignment) -> list[tuple[int, int]]:
    offset = alignment.inside.start
    return [(offset + int(one), offset + int(other)) for one, other in subword_pairs]


def _bridge_boxes(weights: np.ndarray, threshold: float) -> list[tuple[Span, Box]]:
    """Each bridge head's phrase (Mareček §4.3), with the cells that it covers in that head's row."""
    boxes = []
    for row, head_weights in enumerate(weights):
        for first, last in bridge_phrases([head_weights], threshold):
            boxes.append(((first, last), Box(top=row, bottom=row, left=first, right=last)))
    return boxes


def _self_attention_boxes(weights: np.ndarray, alignment: Alignment) -> list[tuple[Span, Box]]:
    """Each run of rows that point at one column (Mareček's Eq. 2), with the cells of that column that it covers."""
    offset = alignment.inside.start
    sentence_weights = weights[alignment.inside, alignment.inside]
    peak_columns = (offset + sentence_weights.argmax(axis=1)).tolist()
    boxes = []
    for first, last in attention_phrases(sentence_weights):
        column = peak_columns[first]
        boxes.append(((first, last), Box(top=offset + first, bottom=offset + last, left=column, right=column)))
    return boxes


def _group_by_judgement(boxes: list[tuple[Span, Box]], gold: np.ndarray | None) -> dict[str, list[Box]]:
    groups: dict[str, list[Box]] = {}
    for span, box in boxes:
        groups.setdefault(judge_phrase(span, gold), []).append(box)
    return groups


def judge_phrase(span: Span, gold: np.ndarray | None) -> str:
    """Whether a span matches a phrase of the tree, crosses one, or does neither.

    Two spans cross if they overlap and neither holds the other. `gold` is `[first, last]`, true for each phrase of the
    tree, or None if there is no phrase tree.
    """
    if gold is None:
        return UNJUDGED
    first, last = span
    if span == (0, len(gold) - 1):  # the whole sentence is in every tree, so finding it shows nothing
        return NEITHER
    if gold[first, last]:
        return MATCHES
    starts_before_and_ends_inside = gold[:first, first:last].any()
    starts_inside_and_ends_after = gold[first + 1 : last + 1, last + 1 :].any()
    if starts_before_and_ends_inside or starts_inside_and_ends_after:
        return CROSSES
    return NEITHER
