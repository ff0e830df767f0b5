"""The three installable parsers on the Turkish text and SNLI-TR pairs, and on all of UD Turkish BOUN's test set."""

import tempfile

from polyprobe import studies, views

SETTINGS = ["compute.workers=1", "nli.morphology={parsers: [zemberek, google, starlang], lemma_sentences: null}"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        study = studies.load("quick", "open-samples", SETTINGS, store)
        source = study.source("pretraining_text", "nli", "lemmas")
        print(views.table(studies.parser_statistics(study), "The parsers", source, digits=3))
