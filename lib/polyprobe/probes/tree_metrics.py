"""From a structural probe's distances and depths to trees, and from trees to scores (Mareček §4.4).

- `tree_distances` and `tree_depths` give the gold values that the probes learn.
- `spanning_tree` builds an undirected tree from predicted distances, as in Hewitt and Manning 2019. It gives UUAS.
- `directed_tree` also uses the predicted depths, and gives each word a head. It gives UAS.
- `compare_trees` counts what is right in each sentence and word, and `summarise` pools those counts.

UUAS, the undirected unlabelled attachment score, is the share of the gold edges that are found, in either direction.
UAS, the unlabelled attachment score, is the share of the words that get the right head.

Throughout, `heads` count words from 1 and 0 is the root, as in CoNLL-U. All other word numbers count from 0.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.checks import checked_numbers
from polyprobe.data.sentence import Sentence, depths, heads_of
from polyprobe.errors import InputError

SPEARMAN_LENGTHS = (5, 50)  # words in the shortest and longest sentences whose correlations count

_PENN_PUNCTUATION = frozenset(["''", ",", ".", ":", "``", "-LRB-", "-RRB-"])  # as in Hewitt and Manning's code
_OPEN_CLASS_TAGS = frozenset(["ADJ", "ADV", "INTJ", "NOUN", "PROPN", "VERB"])
_CLOSED_CLASS_TAGS = frozenset(["ADP", "AUX", "CCONJ", "CONJ", "DET", "NUM", "PART", "PRON", "SCONJ"])
_UD_TAGS = _OPEN_CLASS_TAGS | _CLOSED_CLASS_TAGS | {"PUNCT", "SYM", "X"}
_NO_TAG = "_"  # CoNLL-U's mark for an empty field
_MAX_TAGS_IN_MESSAGE = 12


def tree_depths(heads: Sequence[int]) -> np.ndarray:
    """[word]: the number of edges between each word and the root."""
    return np.array(depths(heads))


def tree_distances(heads: Sequence[int]) -> np.ndarray:
    """[word, word]: the number of edges on the path between two words.

    Let A(i) be word i with all its ancestors. The path has one edge for each word that is in only one of A(i) and
    A(j), so its length is |A(i)| + |A(j)| − 2 |A(i) ∩ A(j)|.
    """
    ancestors = np.eye(len(heads), dtype=np.float32)  # row i marks A(i)
    for word in np.argsort(depths(heads)):  # from the root down, so that the head's row is complete
        if heads[word] != 0:
            ancestors[word] += ancestors[heads[word] - 1]
    shared_counts = ancestors @ ancestors.T
    own_counts = shared_counts.diagonal()
    return own_counts[:, None] + own_counts - 2 * shared_counts


def spanning_tree(distances: np.ndarray) -> set[tuple[int, int]]:
    """The edges (i, j), with i < j, of a minimum spanning tree of `distances` [word, word].

    This is Kruskal's algorithm: go through the pairs from the nearest, and join each that is not yet connected. Ties go
    to the earlier pair, as in Hewitt and Manning's code. scipy's version would read a distance of 0 as a missing edge.
    """
    word_count = len(distances)
    first, second = np.triu_indices(word_count, k=1)
    nearest_first = np.argsort(distances[first, second], kind="stable")
    component_of = list(range(word_count))  # words with the same number are connected
    edges = set()
    for i, j in zip(first[nearest_first].tolist(), second[nearest_first].tolist(), strict=True):
        if component_of[i] == component_of[j]:
            continue
        edges.add((i, j))
        if len(edges) == word_count - 1:
            break
        old = component_of[i]
        new = component_of[j]
        component_of = [new if component == old else component for component in component_of]
    return edges


def directed_tree(distances: ArrayLike, depths: ArrayLike) -> list[int]:
    """Build a dependency tree from predicted distances and depths (Mareček §4.4).

    The tree is the one with the least total distance among those whose edges all run from a shallower to a deeper
    word. Such edges cannot form a cycle, so the Chu-Liu/Edmonds algorithm comes down to two rules: the shallowest word
    is the root, and every other word takes the nearest shallower word as its head.

    Args:
        distances: The distance between each two words, `[word, word]`.
        depths: Each word's depth, `[word]`. Of equally deep words, the earlier counts as shallower.

    Returns:
        Each word's head. Words count from 1, and 0 is the root.

    Raises:
        InputError: If the shapes do not match, or a value is not finite.

    Examples:
        The third word is the shallowest. The first is nearer to the second than to the third.

        >>> from polyprobe import probes
        >>> probes.directed_tree([[0, 1, 2], [1, 0, 1], [2, 1, 0]], depths=[2.1, 0.9, 0.2])
        [2, 3, 0]
    """
    distance = checked_numbers(distances, "distances")
    depth = checked_numbers(depths, "depths")
    is_finite = np.isfinite(distance).all() and np.isfinite(depth).all()
    if distance.shape != (depth.size, depth.size) or not is_finite:
        raise InputError(
            f"Give finite distances [word, word] and depths [word]; got {distance.shape} and {depth.shape}."
        )
    shallowest_first = np.argsort(depth, kind="stable")
    depth_rank = np.argsort(shallowest_first)  # [word]: 0 for the shallowest word, 1 for the next, and so on
    can_be_head = depth_rank < depth_rank[:, None]  # [word, candidate]
    nearest_candidate = np.where(can_be_head, distance, np.inf).argmin(axis=1)
    return np.where(depth_rank == 0, 0, nearest_candidate + 1).tolist()


def spearman(predicted: np.ndarray, gold: np.ndarray) -> float:
    """Spearman's ρ between two vectors or, for two matrices, the mean of ρ between their corresponding rows.

    ρ = Σ a b / √(Σ a² Σ b²), where a and b are the ranks minus their mean. A constant row counts as 0.
    scipy's `spearmanr` would give NaN there, and would need a call for each row.
    """
    predicted_ranks = _centred_ranks(predicted)
    gold_ranks = _centred_ranks(gold)
    covariance = (predicted_ranks * gold_ranks).sum(axis=-1)
    spread = np.sqrt(np.square(predicted_ranks).sum(axis=-1) * np.square(gold_ranks).sum(axis=-1))
    return float(np.mean(covariance / np.where(spread > 0, spread, 1)))


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata  # this import takes a second, so only those who need it wait for it

    mean_rank = (values.shape[-1] + 1) / 2
    return rankdata(values, axis=-1) - mean_rank


def scored_words(sentence: Sentence, punctuation: str) -> np.ndarray:
    """[word]: true for the words that count toward UUAS and root accuracy, and false for punctuation.

    `punctuation` names the rule: "upos" finds punctuation by its Universal Dependencies (UD) tag, "xpos" finds it by
    seven Penn Treebank tags, and "keep" scores every word.
    """
    if punctuation == "keep":
        return np.ones(len(sentence.words), dtype=bool)
    if punctuation == "upos":
        return np.array([tag != "PUNCT" for tag in sentence.upos])
    if sentence.xpos is None or set(sentence.xpos) == {_NO_TAG}:
        raise InputError("The punctuation rule 'xpos' needs Penn tags, which this treebank lacks. Use 'upos'.")
    return np.array([tag not in _PENN_PUNCTUATION for tag in sentence.xpos])


def check_tags(sentences: Sequence[Sentence], punctuation: str) -> None:
    """Refuse the rule `upos` for tags that are not UD's. Their punctuation would go unseen, and count toward UUAS."""
    if punctuation != "upos":
        return
    tags = {tag for sentence in sentences for tag in sentence.upos}
    unknown_tags = sorted(map(str, tags - _UD_TAGS))
    some_words_merely_lack_a_tag = unknown_tags == [_NO_TAG] and len(tags) > 1
    if unknown_tags and not some_words_merely_lack_a_tag:
        examples = ", ".join(unknown_tags[:_MAX_TAGS_IN_MESSAGE])
        raise InputError(
            f"The punctuation rule 'upos' needs UD's tags, but this treebank has {examples}. Convert "
            "them, or set `punctuation` to 'xpos' if Penn tags are in that column, or to 'keep'."
        )


def compare_trees(
    sentences: Sequence[Sentence],
    predicted_distances: Sequence[np.ndarray],
    predicted_depths: Sequence[np.ndarray],
    punctuation: str,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Compare each sentence's predicted distances [word, word] and depths [word] with its gold tree.

    Returns three tables, in which a `sentence` is its number. The first has a row per sentence, with its length and the
    columns of `_compare_sentence`. The second has a row per word: its sentence's length, its word_class and upos,
    whether it is scored, its gold head, and its predicted head. The third has a row per edge of `found_edges`.
    """
    check_tags(sentences, punctuation)
    sentence_rows = []
    word_rows = []
    edge_rows = []
    predictions = zip(sentences, predicted_distances, predicted_depths, strict=True)
    for number, (sentence, distance, depth) in enumerate(predictions):
        length = len(sentence.words)
        is_scored = scored_words(sentence, punctuation)
        edges = found_edges(sentence, distance, punctuation)
        edge_rows += [(number, *edge, is_found) for edge, is_found in edges.items()]
        counts = _compare_sentence(heads_of(sentence), distance, depth, is_scored, edges)
        sentence_rows.append({"sentence": number, "length": length, **counts})
        words = zip(sentence.upos, is_scored, heads_of(sentence), directed_tree(distance, depth), strict=True)
        for tag, scored, gold_head, predicted_head in words:
            word_rows.append((number, length, _word_class(tag), tag, scored, gold_head, predicted_head))
    return (
        pd.DataFrame(sentence_rows),
        pd.DataFrame(word_rows, columns=["sentence", "length", "word_class", "upos", "scored", "head", "predicted"]),
        pd.DataFrame(edge_rows, columns=["sentence", "index", "other_index", "is_found"]),
    )


def _compare_sentence(
    heads: Sequence[int],
    distance: np.ndarray,
    depth: np.ndarray,
    is_scored: np.ndarray,
    edges: dict[tuple[int, int], bool],
) -> dict[str, float]:
    """One sentence's counts and correlations.

    `edges` counts the gold edges, and `edges_right` those that were predicted. `root_right` is 1 if the shallowest word
    is the gold root. Edges and root are found among the scored words only, but the two correlations use all words.
    """
    if is_scored.any():
        predicted_root = int(np.where(is_scored, depth, np.inf).argmin())
        root_right = float(heads[predicted_root] == 0)
    else:  # a sentence of nothing but punctuation has no word to call the root
        root_right = np.nan
    return {
        "edges": len(edges),
        "edges_right": sum(edges.values()),
        # what joining each scored word to the next would get right
        "chain_right": sum(not is_scored[first + 1 : second].any() for first, second in edges),
        "root_right": root_right,
        "distance_spearman": spearman(distance, tree_distances(heads)),
        "depth_spearman": spearman(depth, tree_depths(heads)),
    }


def found_edges(sentence: Sentence, distance: np.ndarray, punctuation: str) -> dict[tuple[int, int], bool]:
    """For each gold edge that counts toward UUAS, as its two words, whether the predicted `distance` gives it too."""
    scored = np.flatnonzero(scored_words(sentence, punctuation)).tolist()
    scored_pairs = np.ix_(scored, scored)
    gold_edges = spanning_tree(tree_distances(heads_of(sentence))[scored_pairs])
    predicted_edges = spanning_tree(distance[scored_pairs])
    return {(scored[i], scored[j]): (i, j) in predicted_edges for i, j in sorted(gold_edges)}


def _word_class(tag: str) -> str:
    if tag in _OPEN_CLASS_TAGS:
        return "open"
    if tag in _CLOSED_CLASS_TAGS:
        return "closed"
    return "other"


def summarise(sentences: pd.DataFrame, words: pd.DataFrame) -> dict[str, float]:
    """The scores that `probes.structural` describes, from the two tables of `compare_trees`.

    Edges and heads are pooled over all sentences. As in Hewitt and Manning, a correlation is averaged over the
    sentences of each length first, and then over the lengths 5 to 50.
    """
    edge_count = int(sentences.edges.sum())
    edge_divisor = edge_count if edge_count > 0 else np.nan
    head_is_right = words["head"] == words.predicted
    by_length = sentences[sentences.length.between(*SPEARMAN_LENGTHS)].groupby("length")
    return {
        "uuas": sentences.edges_right.sum() / edge_divisor,
        "uas": head_is_right.mean(),
        "uas_without_punctuation": head_is_right[words.scored].mean(),
        "root_accuracy": sentences.root_right.mean(),
        "distance_spearman": by_length.distance_spearman.mean().mean(),
        "depth_spearman": by_length.depth_spearman.mean().mean(),
        "chain_uuas": sentences.chain_right.sum() / edge_divisor,
        "edges": edge_count,
        "words": len(words),
    }
