"""Figures, tables and widgets, made from DataFrames and arrays. Nothing here trains a model.

There are three kinds of view:

- A figure function returns a plotly `Figure`, which a notebook shows and `save` writes to a file.
- A table function returns a `Table`, which shows in a notebook or a terminal and converts to CSV or LaTeX.
- An explorer is a widget with menus for JupyterLab. It draws what one of the figure functions draws.

Most views take a `source`: one line that says which data and settings are behind the numbers, such as `Study.source`
returns. It is printed below the figure or table, so that it stays with a copy.

This module only gathers the names. The general views are in `drawing`, and a study's own are in its `figures`.
"""

from polyprobe.drawing.arcs import tree_arcs
from polyprobe.drawing.attention import attention_head, attention_overview, attention_selector
from polyprobe.drawing.confusion import confusion
from polyprobe.drawing.explorers.attention import attention_explorer, decoder_explorer, pair_explorer
from polyprobe.drawing.explorers.confusion import confusion_explorer
from polyprobe.drawing.explorers.tree import tree_explorer
from polyprobe.drawing.explorers.use import use_explorer
from polyprobe.drawing.layers import attention_by_head, structure_by_layer
from polyprobe.drawing.matrices import attention
from polyprobe.drawing.probing import probing_by_layer
from polyprobe.drawing.rating import rating_widget
from polyprobe.drawing.saving import save
from polyprobe.drawing.tables import table
from polyprobe.drawing.use import readable_and_used, silenced_heads
from polyprobe.drawing.verdicts import effects, verdict_table
from polyprobe.studies.across_languages.figures.explorer import transfer_explorer
from polyprobe.studies.across_languages.figures.scores import language_grid, words_by_layer
from polyprobe.studies.across_languages.figures.transfer import transfer_matrices
from polyprobe.studies.budur.figures import accuracy_by_seed, accuracy_curves, accuracy_table
from polyprobe.studies.marecek.figures.arms import arms
from polyprobe.studies.marecek.figures.probing import probing_accuracy
from polyprobe.studies.marecek.figures.structure import uas_by_length, uas_by_word_class
from polyprobe.studies.marecek.figures.training import learning_curves
from polyprobe.studies.marecek.figures.trends import bleu, frozen_nli, precision_recall

__all__ = [
    "accuracy_by_seed",
    "accuracy_curves",
    "accuracy_table",
    "arms",
    "attention",
    "attention_by_head",
    "attention_explorer",
    "attention_head",
    "attention_overview",
    "attention_selector",
    "bleu",
    "confusion",
    "confusion_explorer",
    "decoder_explorer",
    "effects",
    "frozen_nli",
    "language_grid",
    "learning_curves",
    "pair_explorer",
    "precision_recall",
    "probing_accuracy",
    "probing_by_layer",
    "rating_widget",
    "readable_and_used",
    "save",
    "silenced_heads",
    "structure_by_layer",
    "table",
    "transfer_explorer",
    "transfer_matrices",
    "tree_arcs",
    "tree_explorer",
    "uas_by_length",
    "uas_by_word_class",
    "use_explorer",
    "verdict_table",
    "words_by_layer",
]
