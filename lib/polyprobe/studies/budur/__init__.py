"""Budur et al. 2020: can a machine-translated data set serve for natural language inference in Turkish?

| Section | Module |
|---|---|
| §3.1-3.2, the translated data | `translation` |
| §3.3, its quality | `quality` |
| §4.1, pretrained encoders | `fine_tuning`, `results` |
| §4.2, morphological parsers | `morphology`, `stemming` |
| §4.3, human translations | `human_test`, `error_analysis` |
| Beyond the paper: zero-shot against translate-train | `transfer`, `transfer_jobs` |
| The findings | `comparisons`, `claims`, `published` |
"""

from polyprobe.experiments.discovery import Topic

NOTEBOOKS = range(9, 14)
TOPIC = Topic(
    heading="Budur et al. 2020",
    title="Data and Representation for Turkish Natural Language Inference",
    question="Can machine-translated English examples teach a model whether one Turkish sentence follows from another?",
    roles=("nli", "human_test"),
    authors="Emrah Budur, Rıza Özçelik, Tunga Güngör and Christopher Potts, 2020",
    papers_answer="Yes, and a model that was pretrained on Turkish learns it best.",
    runs_in_order=True,  # They share the journals of translations, and the raters' sheets.
)
