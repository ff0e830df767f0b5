"""The papers' experiments: a study in, a tidy DataFrame out. Whatever is costly is computed once and stored."""

from polyprobe.studies._corpus import corpus_splits, intersection, preprocessing_steps, subword_counts
from polyprobe.studies._findings import trends
from polyprobe.studies._inference import nli_history, nli_predictions, nli_splits
from polyprobe.studies._probing import probing_predictions, probing_scores, probing_task, probing_tasks
from polyprobe.studies._scenarios import scenarios
from polyprobe.studies._structure import structural_scores, structural_words
from polyprobe.studies._study import Study, load
from polyprobe.studies._syntax import (
    attention_by_head,
    attention_by_layer,
    bridge_scores,
    parsed_sentences,
    tree_sources,
)
from polyprobe.studies._translation import trained_models, training_history, translation_scores, translations

__all__ = [
    "Study",
    "attention_by_head",
    "attention_by_layer",
    "bridge_scores",
    "corpus_splits",
    "intersection",
    "load",
    "nli_history",
    "nli_predictions",
    "nli_splits",
    "parsed_sentences",
    "preprocessing_steps",
    "probing_predictions",
    "probing_scores",
    "probing_task",
    "probing_tasks",
    "scenarios",
    "structural_scores",
    "structural_words",
    "subword_counts",
    "trained_models",
    "training_history",
    "translation_scores",
    "translations",
    "tree_sources",
    "trends",
]
