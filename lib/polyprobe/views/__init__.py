"""DataFrames and arrays in, plotly Figures, tables and widgets out. `source` is the line from `Study.source`."""

from polyprobe.views._inference import accuracy_curves, accuracy_table
from polyprobe.views._matrices import attention, confusion
from polyprobe.views._rating import rating_widget
from polyprobe.views._structure import uas_by_length, uas_by_word_class
from polyprobe.views._tables import table
from polyprobe.views._training import learning_curves
from polyprobe.views._trends import bleu, precision_recall, probing_accuracy

__all__ = [
    "accuracy_curves",
    "accuracy_table",
    "attention",
    "bleu",
    "confusion",
    "learning_curves",
    "precision_recall",
    "probing_accuracy",
    "rating_widget",
    "table",
    "uas_by_length",
    "uas_by_word_class",
]
