"""Beam search against OpenNMT-py 3.5.1, with CTranslate2 beside them if it is installed.

All three decode 500 test verses of the Bible with one model, which OpenNMT-py trained. All tokenise and detokenise.
"""

import sys
import warnings
from argparse import Namespace
from importlib.util import find_spec

import opennmt_peer
import torch
from opennmt_peer import BEAM
from peers import compare, samples, timed
from translation_speed import prepared

from polyprobe import nmt
from polyprobe.nmt import opennmt
from polyprobe.studies.steps.corpus import main_corpus_job, read_split

UPDATES = 500
VERSES = 500
TARGET = 2


def trained_model(study):
    """A folder with the same weights as our translator and as OpenNMT-py's checkpoint. It is kept in the store."""
    folder = study.store.root / ".benchmarks" / "beam-search"
    if (folder / "translator.json").exists():
        return folder
    translator, objective = prepared(study, ["de"])

    def after_update(trainer, update, _statistics):
        if update == UPDATES:
            opennmt.copy_weights(trainer.model, trainer.model_saver.vocabs, translator.model)

    opennmt_peer.train(translator, objective, study.profile.transformer.training, 1, folder, after_update)
    translator.save(folder)
    return folder


def ctranslate2_decoder(checkpoint, translator):
    import ctranslate2

    converted = checkpoint.with_name("ctranslate2")
    with torch.serialization.safe_globals([Namespace]):
        ctranslate2.converters.OpenNMTPyConverter(str(checkpoint)).convert(str(converted), force=True)
    engine = ctranslate2.Translator(str(converted), compute_type="float32", intra_threads=torch.get_num_threads())

    def translate(sentences):
        sources = [opennmt_peer.source_words(translator, sentence) for sentence in sentences]
        results = engine.translate_batch(
            sources, beam_size=BEAM, length_penalty=1, max_decoding_length=100, batch_type="tokens", max_batch_size=800
        )
        return [opennmt_peer.target_text(translator, result.hypotheses[0]) for result in results]

    return translate


def main():
    study = samples("laptop-plain", f"transformer.training={{updates: {UPDATES}, evaluations: 1}}")
    folder = trained_model(study)
    checkpoint = folder / f"model_step_{UPDATES}.pt"
    translator = nmt.Translator.load(folder, "cpu")
    test = read_split(study.store.get(main_corpus_job(study)), "test")[:VERSES]

    def side(translate):
        def turn(_seed):
            seconds, translations = timed(lambda: translate(list(test.en)))
            return seconds, nmt.translation_scores(translations, list(test.de))["chrf"]

        return turn

    ours = side(lambda sentences: translator.translate(sentences, "de", BEAM))
    theirs = side(opennmt_peer.decoder(checkpoint, translator))
    is_equal = compare("Beam search, against OpenNMT-py", theirs, ours, TARGET, "chrF", 1)
    if find_spec("ctranslate2") is None:
        print("Not run: the comparison with CTranslate2, which is not installed.")
    else:
        # It stops a search by another rule, so its quality is shown but not required to be equal.
        compare(
            "Beam search, against CTranslate2", side(ctranslate2_decoder(checkpoint, translator)), ours, None, "chrF", 1
        )
    return is_equal


if __name__ == "__main__":
    opennmt.import_onmt()
    warnings.simplefilter("ignore")
    sys.exit(not main())
