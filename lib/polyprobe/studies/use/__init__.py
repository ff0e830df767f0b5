"""The study of what models use: where a subject's feature can be read, and where the verb's agreement rests on it.

| Module | Job | One job for each |
|---|---|---|
| `inputs` | Make a treebank's task and its pairs | language |
| `editing` | Fit the probe and the edits; apply the edits; silence each head | model and language |
| `pair_sets` | Score a set of minimal pairs | model and set |
"""

from polyprobe.experiments.discovery import Topic

NOTEBOOKS = [16]
TOPIC = Topic(
    heading="What a model uses",
    title="What a model uses",
    question="In which layers can a subject's number be read, and in which does the model use it to choose the verb?",
    roles=("agreement", "minimal_pairs"),
)
