"""Multilingual BERT with the paper's recipe on 4,000 real SNLI-TR pairs, scored on pairs with other premises.

Further arguments are settings, as for --set. The run is kept in the store, and resumes.
"""

import sys
import tempfile
from pathlib import Path

from polyprobe import InputError, studies, views

CATALOG = """
extends: open-samples
nli:
  - name: SNLI
    translated: {dev: nli/snli_tr/snli_tr_1.0_dev.jsonl.gz, test: nli/snli_tr/snli_tr_1.0_test.jsonl.gz}
human_test: null
"""
SETTINGS = [
    "nli.models=[{name: BERT-Multi, source: google-bert/bert-base-multilingual-cased}]",
    "nli={train: 4000, test: 2000, curve: 200, training: {evaluations: 3}}",
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (catalog := Path(folder) / "open-samples.yaml").write_text(CATALOG)
        try:
            study = studies.load("paper", catalog, [*SETTINGS, *sys.argv[1:]])
            results = studies.pretrained_encoders(study)
        except InputError as error:
            sys.exit(str(error))
    print(views.accuracy_table(results.accuracy, "Accuracy (%)", study.source("nli")))
    if len(results.curves):
        print(f"Training took {results.curves.seconds.max():.0f} s.")
