"""Real SNLI pairs through two real translators. Needs the Hugging Face hub.

`t5`: into German with google-t5/t5-small; the run is killed half way, and the rerun must do only the rest.
`own`: into Turkish with a Transformer trained on Tatoeba, scored by chrF against NLI-TR.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from polyprobe import data, nli, studies, views

GERMAN = """
extends: open-samples
nli_language: de
nli: [{name: SNLI, english: {dev: nli/snli/snli_1.0_dev.jsonl.gz}}]
human_test: null
"""


def t5(folder):
    (catalog := folder / "german.yaml").write_text(GERMAN)
    arguments = ("laptop", str(catalog), ["nli.translation={translator: google-t5/t5-small, pairs: 150}"])
    study = studies.load(*arguments)

    def missing():
        return int(studies.translation_plan(study).missing[0])

    total = missing()
    code = f"from polyprobe import studies; studies.machine_translations(studies.load(*{arguments!r}))"
    with subprocess.Popen([sys.executable, "-c", code]) as first:
        while first.poll() is None and missing() > total / 2:
            time.sleep(0.5)
        first.kill()
    left, exported = missing(), studies.machine_translations(study).iloc[0]
    [journal] = folder.glob("translations/*t5*.jsonl")
    sources = [json.loads(line)["source"] for line in journal.read_text(encoding="utf-8").splitlines()[1:]]
    print(f"{total} sentences: {total - left} before the kill, {len(sources) - total + left} after it.")
    if not 0 < left < total == len(sources) == len(set(sources)):
        sys.exit("The kill missed the run, or a sentence was translated twice.")
    checks = nli.check_translation(data.read_nli(exported.english_file), data.read_nli(exported.file), "de")
    print(views.table(checks[["hypothesis_en", "hypothesis"]].head(3)))
    print(f"{len(checks)} pairs, flagged:", {name: int(n) for name, n in checks.sum(numeric_only=True).items()})


def own(folder):
    study = studies.load("laptop", "open-samples", ["nli.translation.translator=own"])
    scores = studies.machine_translations(study)[["dataset", "fold", "pairs", "chrf"]]
    print(views.table(scores, "chrF against NLI-TR", study.source("nli", "translator_text"), digits=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["POLYPROBE_USER_DATA"] = scratch
        for name in sys.argv[1:] or ("t5", "own"):
            {"t5": t5, "own": own}[name](Path(scratch))
