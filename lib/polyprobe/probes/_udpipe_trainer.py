"""A script: python _udpipe_trainer.py TREEBANK MODEL ITERATIONS."""

import sys
from pathlib import Path

from ufal import udpipe


def main(treebank: str, model: str, iterations: str) -> None:
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(Path(treebank).read_text(encoding="utf-8"))
    sentences, error = udpipe.Sentences(), udpipe.ProcessingError()
    while reader.nextSentence(sentence := udpipe.Sentence(), error):
        sentences.push_back(sentence)
    parser = f"iterations={iterations}"
    tagger = f"{parser};use_lemma=0;provide_lemma=0;use_xpostag=0;provide_xpostag=0;use_feats=0;provide_feats=0"
    if not error.occurred():
        trained = udpipe.Trainer.train(
            "morphodita_parsito", sentences, udpipe.Sentences(), "none", tagger, parser, error
        )
    if error.occurred():
        sys.exit(error.message)
    Path(model).write_bytes(trained)


if __name__ == "__main__":
    main(*sys.argv[1:])
