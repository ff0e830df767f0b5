"""Why can a trained encoder probe worse than an untrained one? Refits WordContent with scikit-learn, on dev.

Takes a profile, `laptop-short` by default, and the first model of each kind from the store, which trains any that
are missing. Whitening gives all directions equal variance, so it tells what was lost from what was only made small.
"""

import sys

import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from polyprobe import encoders, studies, views
from polyprobe.probes._features import sentence_vectors
from polyprobe.studies._scenarios import MAIN, OTHER_BUDGET, UNTRAINED
from polyprobe.studies._translation import model_jobs

if __name__ == "__main__":
    study = studies.load(sys.argv[1] if sys.argv[1:] else "laptop-short", "open-samples", sys.argv[2:])
    task = studies.probing_task(study, "WordContent").query("split != 'test'")
    train, models, rows = (task.split == "train").to_numpy(), {}, []
    for kind in (UNTRAINED, MAIN, OTHER_BUDGET):
        for spec, job in model_jobs(study, None, kind):
            models.setdefault((spec.architecture, kind, len(spec.languages)), (spec.name, job))
    for name, job in sorted(models.values(), key=lambda model: model[0].split()[0]):
        encoder = encoders.load(study._store.get(job))
        [vectors] = sentence_vectors(encoder, [text.split() for text in task.sentence], encoder.layers[-1:])
        axes = PCA(vectors.shape[1] - 1, whiten=True).fit(vectors[train])  # a layer norm leaves one direction empty
        row = {"model": name, "variance in 5 directions": axes.explained_variance_ratio_[:5].sum()}
        for form, features in {"as given": vectors, "whitened": axes.transform(vectors) / 10}.items():
            probe = LogisticRegression(max_iter=1000).fit(features[train], task.label[train])
            row[form] = probe.score(features[~train], task.label[~train])
        rows.append(row)
    table = 100 * pd.DataFrame(rows).set_index("model")
    print(views.table(table, "The top layer on WordContent's dev split (%)", study.source("parallel", "probing"), 1))
