"""Do the models really translate? Trains `laptop`'s English-German models on the Bible, from an empty store.

Further arguments are settings, as for --set.
"""

import sys
import tempfile

from polyprobe import InputError, studies, views

SETTINGS = ["scenarios.targets=[1]", "scenarios.rotations=[de]", "bridge.heads=[10]", "compute.device=cpu"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        try:
            study = studies.load("laptop", "open-samples", [*SETTINGS, *sys.argv[1:]], store)
            models = studies.training_history(study).groupby("model")[["update", "seconds"]].max()
            scores = studies.translation_scores(study).join(models, on="model")
        except InputError as error:
            sys.exit(str(error))
    columns = ["model", "update", "seconds", "test_set", "language", "sentences", "bleu", "chrf", "in_language"]
    print(views.table(scores[columns], "Translation quality", study.source("parallel", "second_test")))
    print(scores.signature[0])
