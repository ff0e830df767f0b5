"""Budur et al. 2020: translate an NLI data set, check the translation, and see how tokenizers treat it.

In natural language inference (NLI), a model reads a premise and a hypothesis, and says whether the first entails the
second, contradicts it or is neutral. A table of such pairs has the columns `premise`, `hypothesis` and `label`.
That label is called the *gold* label. A *fold* here is one named part of a data set, such as "SNLI dev".

- Translate the pairs: `translator`, `translation_cost`, `translate`.
- Check the result without people: `check_translation`, `corpus_statistics`, `hypothesis_only`, `negation_splits`.
- Have people rate it: `sample_sets`, `assign_raters`, `export_sheets`, `merge_ratings`, then `read_ratings`.
- While they work: `rating_progress`, `rating_changes`, `missing_figures`. Or take NLI-TR's own: `released_ratings`.
- Sum up the ratings: `majority_labels`, `quality_table`, `agreement`.
- Train a classifier on the pairs, and label others: `fine_tune`, `predict`.
"""

from polyprobe.nli._hypothesis_only import hypothesis_only
from polyprobe.nli._rating_progress import missing_figures, rating_progress
from polyprobe.nli._statistics import corpus_statistics
from polyprobe.nli.checks import check_translation
from polyprobe.nli.classifying import fine_tune, predict
from polyprobe.nli.negation import negation_splits
from polyprobe.nli.quality import agreement, majority_labels, quality_table, released_ratings
from polyprobe.nli.rating_design import assign_raters, sample_sets
from polyprobe.nli.ratings import export_sheets, merge_ratings, rating_changes, read_ratings
from polyprobe.nli.translating import translate, translation_cost, translator

__all__ = [
    "agreement",
    "assign_raters",
    "check_translation",
    "corpus_statistics",
    "export_sheets",
    "fine_tune",
    "hypothesis_only",
    "majority_labels",
    "merge_ratings",
    "missing_figures",
    "negation_splits",
    "predict",
    "quality_table",
    "rating_changes",
    "rating_progress",
    "read_ratings",
    "released_ratings",
    "sample_sets",
    "translate",
    "translation_cost",
    "translator",
]
