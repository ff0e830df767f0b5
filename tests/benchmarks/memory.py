"""Time and peak memory at one and ten times the laptop size, each in a process of its own.

The samples hold too little text for that, so new lines are made of halves of two real ones. Arguments choose steps.
"""

import resource
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from peers import samples, timed

from polyprobe import nmt, studies
from polyprobe.encoders.translators import TranslatorEncoder
from polyprobe.formats.lines import read_lines
from polyprobe.probes import States
from polyprobe.studies.steps.corpus import main_corpus_job, main_subwords_job
from polyprobe.studies.steps.pretraining import pretraining_job, text_job
from polyprobe.text.preprocessor import Preprocessor

LANGUAGES = ["cs", "de", "el", "fi", "it"]
CASES = {"corpus": (1, 10), "features": (1, 10), "pretraining": (1, 10), "intersection": (1,)}


def recombined(path, count):
    """The same halves in every language. None is over 12 words, so that laptop's limit on length drops no line."""
    return _joined([line.split() for _, line in read_lines(path)], count, 12)


def _joined(lines, count, longest):
    firsts, lasts = [" ".join(w[:longest]) for w in lines], [" ".join(w[-longest:]) for w in lines]
    return (
        f"{firsts[a]} {lasts[b]}\n" for a, b in np.random.default_rng(0).integers(len(lines), size=(count, 2)).tolist()
    )


def write_data(step, scale, folder):
    study = samples("laptop")
    [bible], entries = study.catalog.parallel.corpora, ", ".join(f"{{en: en, {code}: {code}}}" for code in LANGUAGES)
    counts = {"corpus": 23_000 * scale, "intersection": 2_000_000}
    for code in ["en", *LANGUAGES] if step in counts else []:
        with (folder / code).open("w", encoding="utf-8") as file:
            file.writelines(recombined(study.files.one(bible[code]), counts[step]))
    if step == "pretraining":
        with (folder / "text").open("w", encoding="utf-8") as file:
            file.writelines(recombined(study.files.one(study.catalog.pretraining_text.files[1]), 150_000 * scale))
    (folder / "c.yaml").write_text(
        f"parallel: {{name: P, corpora: [{entries}]}}\npretraining_text: {{name: T, files: [text]}}"
    )


def work(step, scale, folder):
    changes = [f"corpus.train={20_000 * scale}", f"nli.morphology.pretraining.sentences={150_000 * scale}"]
    changes.append("nli.morphology.pretraining.training={updates: 20, epochs: null, evaluations: 1}")
    study = studies.load(
        "paper" if step == "intersection" else "laptop",
        folder / "c.yaml",
        changes * (step != "intersection"),
        folder / "store",
    )
    if step == "features":
        real = samples("laptop")
        text = Preprocessor.load(real.store.get(main_subwords_job(real)))
        encoder = TranslatorEncoder(nmt.Translator(real.profile.transformer.model, None, ["de"], text))
        lines = [
            line.split() for line in recombined(real.files.one(real.catalog.parallel.corpora[0]["en"]), 12_000 * scale)
        ]
        return lambda: [States(encoder).of_sentences(lines), States(encoder).of_all_words(lines[: 4000 * scale])]
    jobs = {
        "corpus": main_subwords_job,
        "intersection": main_corpus_job,
        "pretraining": lambda s: pretraining_job(s, text_job(s), 1),
    }
    return lambda: study.store.get(jobs[step](study))


def measure(step, scale, folder):
    held = [0]

    def watch():
        while True:
            held.append(int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]))
            time.sleep(0.05)

    run = work(step, scale, folder)
    threading.Thread(target=watch, daemon=True).start()
    seconds, peak = timed(run)[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    whole, own = (1024 * size / 1e9 for size in (peak, max(held)))
    print(f"{step} x{scale}: {seconds:.0f} s; peak {whole:.2f} GB, {own:.2f} without mapped files")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        sys.exit(measure(sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])))
    for name in sys.argv[1:] or CASES:
        for times in CASES[name]:
            with tempfile.TemporaryDirectory() as scratch:
                write_data(name, times, Path(scratch))
                subprocess.run([sys.executable, __file__, "--one", name, str(times), scratch], check=True)
