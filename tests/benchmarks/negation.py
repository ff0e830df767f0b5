"""How well the Turkish negation suffix is found, against the tag Polarity=Neg of UD Turkish BOUN."""

import os
import sys
from pathlib import Path

from polyprobe import data
from polyprobe.text.casing import lower
from polyprobe.text.morphology.negation import negation_suffix
from polyprobe.text.words import WORD_WITH_APOSTROPHES


def precision_and_recall(path):
    """Over written words. değil and yok are tagged too, but are words of their own and have no suffix."""
    found = []
    tagged = []
    for sentence in data.read_treebank(path):
        words = zip(sentence.offsets, sentence.feats, strict=True)
        starts_of_negated = [start for (start, _), features in words if features.get("Polarity") == "Neg"]
        for match in WORD_WITH_APOSTROPHES.finditer(sentence.text):
            if not lower(match[0], "tr").startswith(("değil", "yok")):
                found.append(negation_suffix(match[0]) is not None)
                tagged.append(any(match.start() <= start < match.end() for start in starts_of_negated))
    right = sum(is_found and is_tagged for is_found, is_tagged in zip(found, tagged, strict=True))
    return right / sum(found), right / sum(tagged), sum(tagged)


if __name__ == "__main__":
    for split in sys.argv[1:] or ("dev", "test"):
        precision, recall, count = precision_and_recall(
            Path(os.environ["POLYPROBE_DATA"]) / f"turkish/ud/tr_boun-ud-{split}.conllu.gz"
        )
        print(f"{split}: precision {precision:.1%}, recall {recall:.1%} of {count} negated words")
