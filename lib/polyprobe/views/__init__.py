"""Figures, tables and widgets, made from DataFrames and arrays. Nothing here trains a model.

There are three kinds of view:

- A figure function returns a plotly `Figure`, which a notebook shows and `save` writes to a file.
- A table function returns a `Table`, which shows in a notebook or a terminal and converts to CSV or LaTeX.
- An explorer is a widget with menus for JupyterLab. It draws what one of the figure functions draws.

Most views take a `source`: one line that says which data and settings are behind the numbers, such as `Study.source`
returns. It is printed below the figure or table, so that it stays with a copy.
"""

from polyprobe.mistakes import explain_mistakes
from polyprobe.views._arcs import tree_arcs
from polyprobe.views._arms import arms
from polyprobe.views._attention import attention_head, attention_overview, attention_selector
from polyprobe.views._confusion import confusion
from polyprobe.views._explorers.attention import attention_explorer, decoder_explorer, pair_explorer
from polyprobe.views._explorers.confusion import confusion_explorer
from polyprobe.views._explorers.transfer import transfer_explorer
from polyprobe.views._explorers.tree import tree_explorer
from polyprobe.views._inference import accuracy_curves, accuracy_table
from polyprobe.views._languages import language_grid, words_by_layer
from polyprobe.views._layers import attention_by_head, structure_by_layer
from polyprobe.views._matrices import attention
from polyprobe.views._probing import probing_accuracy, probing_by_layer
from polyprobe.views._rating import rating_widget
from polyprobe.views._structure import uas_by_length, uas_by_word_class
from polyprobe.views._training import learning_curves
from polyprobe.views._transfer import transfer_matrices
from polyprobe.views._trends import bleu, frozen_nli, precision_recall
from polyprobe.views.saving import save
from polyprobe.views.tables import table
from polyprobe.views.verdicts import effects, verdict_table

__all__ = [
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
    "save",
    "structure_by_layer",
    "table",
    "transfer_explorer",
    "transfer_matrices",
    "tree_arcs",
    "tree_explorer",
    "uas_by_length",
    "uas_by_word_class",
    "verdict_table",
    "words_by_layer",
]
explain_mistakes(__name__)
