"""The study across languages: word and tree probes of many models in many languages, and how well they transfer.

| Module | Job | One job for each |
|---|---|---|
| `treebanks` | Split a language's treebank, and make its tasks | language |
| `fitting` | Read the treebank once, and fit every task in every layer | model and language |
| `transfer` | Score those probes on a language's test sentences | model and pair of languages |
| `comparisons` | Compare two models on the same test words | |

So a new model or language adds jobs, and changes none.
"""

from polyprobe.experiments.discovery import Topic

NOTEBOOKS = [15]
TOPIC = Topic(
    heading="Across languages",
    title="Across languages",
    question="Which layers of a model know a word's grammar, and does a probe fitted on one language work in another?",
    roles=("treebanks",),
)
