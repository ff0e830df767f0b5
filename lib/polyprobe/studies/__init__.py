"""The papers' experiments. Each takes a study and returns a tidy DataFrame, and what is costly is computed once.

Start with `studies.load`. The experiments of Mareček et al. are in `marecek/` and those of Budur et al. in `budur/`.
The study of many models in many languages is in `across_languages/`, and that of what they use in `use/`.
The steps that they share are in `steps/`.
"""

from polyprobe.experiments.listing import plan
from polyprobe.experiments.study import Study, load
from polyprobe.studies.across_languages.comparisons import language_comparisons
from polyprobe.studies.across_languages.fitting import language_scores
from polyprobe.studies.across_languages.transfer import language_transfer, transfer_examples
from polyprobe.studies.across_languages.treebanks import language_sentences, language_tasks
from polyprobe.studies.across_papers import fine_tuning_effect, frozen_nli
from polyprobe.studies.budur.comparisons import accuracy_intervals, paired_tests
from polyprobe.studies.budur.error_analysis import disagreements, nli_examples, tokenizer_statistics
from polyprobe.studies.budur.fine_tuning import nli_splits, pretrained_encoders
from polyprobe.studies.budur.human_test import human_splits, human_translations
from polyprobe.studies.budur.morphology import morphological_parsers, parser_statistics, stemmed_pairs
from polyprobe.studies.budur.published import published
from polyprobe.studies.budur.quality import example_sets, nli_statistics, rating_folder, ratings, translation_checks
from polyprobe.studies.budur.results import Results
from polyprobe.studies.budur.transfer import nli_transfer, transfer_gains
from polyprobe.studies.budur.translation import machine_translations, translation_plan
from polyprobe.studies.judging import claims, verdicts
from polyprobe.studies.marecek.arms import arms
from polyprobe.studies.marecek.attention import attention_by_head, attention_by_layer, attention_controls, bridge_scores
from polyprobe.studies.marecek.corpus import corpus_splits, intersection, preprocessing_steps, subword_counts
from polyprobe.studies.marecek.measures import model_measures, training_budgets
from polyprobe.studies.marecek.probing import (
    description_lengths,
    probing_controls,
    probing_examples,
    probing_predictions,
    probing_scores,
    task_coverage,
)
from polyprobe.studies.marecek.scenarios import scenarios
from polyprobe.studies.marecek.structure import (
    structural_controls,
    structural_scores,
    structural_sentences,
    structural_words,
    tree_probes,
)
from polyprobe.studies.marecek.translation import trained_models, training_history, translation_scores, translations
from polyprobe.studies.marecek.trends import trends
from polyprobe.studies.own_model import your_model, your_models
from polyprobe.studies.steps.attention import parsed_sentences, tree_sources, treebanks
from polyprobe.studies.steps.parsing import parser
from polyprobe.studies.steps.tasks import probing_task, probing_tasks
from polyprobe.studies.use.editing import use_effects, use_heads, use_probes
from polyprobe.studies.use.inputs import agreement_counts, use_inputs
from polyprobe.studies.use.pair_sets import pair_set_scores

__all__ = [
    "Results",
    "Study",
    "accuracy_intervals",
    "agreement_counts",
    "arms",
    "attention_by_head",
    "attention_by_layer",
    "attention_controls",
    "bridge_scores",
    "claims",
    "corpus_splits",
    "description_lengths",
    "disagreements",
    "example_sets",
    "fine_tuning_effect",
    "frozen_nli",
    "human_splits",
    "human_translations",
    "intersection",
    "language_comparisons",
    "language_scores",
    "language_sentences",
    "language_tasks",
    "language_transfer",
    "load",
    "machine_translations",
    "model_measures",
    "morphological_parsers",
    "nli_examples",
    "nli_splits",
    "nli_statistics",
    "nli_transfer",
    "pair_set_scores",
    "paired_tests",
    "parsed_sentences",
    "parser",
    "parser_statistics",
    "plan",
    "preprocessing_steps",
    "pretrained_encoders",
    "probing_controls",
    "probing_examples",
    "probing_predictions",
    "probing_scores",
    "probing_task",
    "probing_tasks",
    "published",
    "rating_folder",
    "ratings",
    "scenarios",
    "stemmed_pairs",
    "structural_controls",
    "structural_scores",
    "structural_sentences",
    "structural_words",
    "subword_counts",
    "task_coverage",
    "tokenizer_statistics",
    "trained_models",
    "training_budgets",
    "training_history",
    "transfer_examples",
    "transfer_gains",
    "translation_checks",
    "translation_plan",
    "translation_scores",
    "translations",
    "tree_probes",
    "tree_sources",
    "treebanks",
    "trends",
    "use_effects",
    "use_heads",
    "use_inputs",
    "use_probes",
    "verdicts",
    "your_model",
    "your_models",
]
