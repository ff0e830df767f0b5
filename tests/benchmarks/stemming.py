"""Stemming a million tokens of Turkish text, against Zemberek called word by word.

That would take many minutes, and its time is the same for each token. So it gets a random 10,000, and is scaled up.
"""

import random
import sys
import tempfile
from itertools import chain, islice, zip_longest
from pathlib import Path

import joblib
from peers import compare, samples, timed

from polyprobe import text
from polyprobe.formats.lines import read_lines
from polyprobe.text.morphology.parsers import load_parser
from polyprobe.text.morphology.stemmer import TOKEN, _split_at_apostrophe, analyse_word

TOKENS = 1_000_000
SAMPLE = 10_000  # tokens that Zemberek gets word by word
RUN = 500  # tokens in each unbroken run of the sample

if __name__ == "__main__":
    study = samples()
    lines = chain.from_iterable(
        zip_longest(*map(read_lines, study.files.matching(study.catalog.pretraining_text.files)))
    )
    words = list(islice((word for line in filter(None, lines) for word in TOKEN.findall(line[1])), TOKENS))
    print(f"{len(words):,} tokens of {len(set(words)):,} types")
    parser = load_parser("zemberek", url=None)

    def sample_positions(seed):
        """Whole runs of text, so that Zemberek's own small cache helps as it would."""
        starts = random.Random(seed).sample(range(0, len(words), RUN), SAMPLE // RUN)
        return [start + step for start in starts for step in range(RUN)]

    def checksum(stems):
        return sum(map(len, stems))

    def theirs(seed):
        part = [words[at] for at in sample_positions(seed)]
        seconds, found = timed(lambda: [analyse_word(parser, word) or _split_at_apostrophe(word) for word in part])
        return seconds * len(words) / SAMPLE, checksum(a.stem if a else w for w, a in zip(part, found, strict=True))

    def ours(seed):
        """From an empty cache, with the workers' start included."""
        with tempfile.TemporaryDirectory() as folder:
            options = {"cache": Path(folder) / "types.jsonl", "workers": joblib.cpu_count()}
            seconds, stems = timed(lambda: text.stemmer("zemberek", **options)(words))
        return seconds, checksum(stems[at] for at in sample_positions(seed))

    sys.exit(not compare("Stemming", theirs, ours, 8, "Letters in the sample's stems", 0))
