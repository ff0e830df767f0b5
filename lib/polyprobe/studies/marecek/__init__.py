"""Mareček et al. 2020: do more target languages give a translator's encoder more linguistic knowledge?

| Section | Module |
|---|---|
| §3, the data and Table 1 | `corpus`, `scenarios` |
| §3.1-3.2, the translators | `translation` |
| §4.1, probing tasks | `probing` |
| §4.2-4.3, attention against syntax | `attention` |
| §4.4, the structural probe | `structure` |
| §5-6, the findings | `measures`, `trends`, `claims`, `gates` |
"""

from polyprobe.experiments.discovery import Topic

NOTEBOOKS = range(1, 9)
TOPIC = Topic(
    heading="Mareček et al. 2020",
    title="Are Multilingual Neural Machine Translation Models Better at Capturing Linguistic Features?",
    question="Does a translator learn more about English grammar if it is trained to translate into more languages?",
    roles=("parallel", "probing"),
    authors="David Mareček, Hande Celikkanat, Miikka Silfverberg, Vinit Ravishankar and Jörg Tiedemann, 2020",
    papers_answer="Somewhat, for one of two kinds of translator (the Attention Bridge), and not for the Transformer.",
)
