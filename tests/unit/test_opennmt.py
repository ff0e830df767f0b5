"""Real OpenNMT-py: its checkpoints as encoders, and its trainer behind our Transformer."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import torch

from polyprobe import InputError, NotAvailable, encoders, studies
from polyprobe.nmt import Translator, opennmt
from polyprobe.nmt._opennmt_weights import ids_as_words
from polyprobe.nmt.vocabulary import END
from polyprobe.report import runner
from polyprobe.training.checkpoint import Progress

try:
    opennmt.import_onmt()
except NotAvailable as error:
    pytest.skip(str(error), allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore")
ROOT = Path(__file__).parents[2]
TRANSFORMER = "--encoder_type transformer --decoder_type transformer --heads 3 --transformer_ff 10 --position_encoding"
CODES = "#version: 0.2\nt h\nth e</w>\no g\n"
WORDS = ["the", "dogs", "sleep", "Ω"]


def onmt_train(folder, toy_text, options, **corpus):
    """The two commands' own `main`, which saves starting Python twice."""
    from onmt.bin import build_vocab, train

    for language in ("en", "de"):
        (folder / language).write_text("\n".join(toy_text[language] * 5) + "\n")
    files = {"corpus_1": {"path_src": str(folder / "en"), "path_tgt": str(folder / "de"), **corpus}}
    (folder / "config.yaml").write_text(json.dumps({"data": files}))
    shared = (
        f"--config {folder}/config.yaml --src_vocab {folder}/src --tgt_vocab {folder}/tgt --save_data {folder}/data"
    )
    sizes = "--hidden_size 12 --word_vec_size 12 --layers 2 --train_steps 4 --bucket_size 20 --num_workers 0 --seed 1"
    for command, flags in {build_vocab: "--n_sample -1", train: f"{sizes} --save_model {folder}/model"}.items():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["onmt", *f"{shared} {flags} {options}".split()])
            patch.setattr("logging.root.handlers", [])
            patch.setattr("logging.root.level", 30)
            command.main()
    return folder / "model_step_4.pt"


def their_model(path):
    from onmt.model_builder import load_test_model

    settings = argparse.Namespace(world_size=1, gpu_ranks=[], gpu=-1, precision="", models=[str(path)])
    with torch.serialization.safe_globals([argparse.Namespace]):
        return load_test_model(settings)[:2]


def pieces_model(folder, toy_text):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(toy_text["en"]),
        model_prefix=str(folder / "sp"),
        vocab_size=32,
        model_type="bpe",
        minloglevel=2,
    )
    return f"--src_subword_model {folder}/sp.model --tgt_subword_model {folder}/sp.model"


@pytest.mark.parametrize(
    "options", [TRANSFORMER, f"{TRANSFORMER} --save_format safetensors", "--encoder_type brnn", "--rnn_type GRU"]
)
def test_states_equal_those_of_opennmt(options, tmp_path, toy_text):
    path = onmt_train(tmp_path, toy_text, options)
    if "safetensors" in options:  # its loader knows only numbered shards
        path.with_suffix(".safetensors").rename(path.with_suffix(".00.safetensors"))
    encoder, (vocabularies, model) = encoders.load(path), their_model(path)
    encoded = encoder.encode([WORDS * 3, WORDS])[1]
    with torch.no_grad():
        top = model.encoder(torch.tensor(vocabularies["src"](WORDS))[None, :, None], torch.tensor([4]))[0]
    assert encoded.tokens == ["the", "dogs", "<unk>", "<unk>"]
    np.testing.assert_allclose(encoded.states[-1], top[0], atol=1e-5)
    assert not np.allclose(encoders.untrained(encoder).encode([WORDS])[0].states, encoded.states, atol=1e-3)
    if "transformer" not in options:
        with pytest.raises(NotAvailable, match="no self-attention"):
            encoder.encode([WORDS], attention=True)
        return
    block = model.encoder.transformer[1]
    with torch.no_grad():
        normed = block.layer_norm(torch.tensor(encoded.states[1]))
        queries, keys = (
            part(normed).view(4, 3, 4).transpose(0, 1)
            for part in (block.self_attn.linear_query, block.self_attn.linear_keys)
        )
    attention = encoder.encode([WORDS * 3, WORDS], attention=True)[1].attention
    np.testing.assert_allclose(attention[1], (queries @ keys.mT / 2).softmax(-1), atol=1e-5)


@pytest.mark.parametrize(
    ("transform", "options", "expected"),
    [
        ("bpe", "", ["the", "d@@", "og@@", "s"]),
        ("onmt_tokenize", "--src_subword_type bpe --tgt_subword_type bpe", ["the", "d￭", "og￭", "s"]),
    ],
)
def test_the_checkpoints_subwords_and_tag_are_applied(transform, options, expected, tmp_path, toy_text):
    codes = tmp_path / "codes"
    codes.write_text(CODES)
    options += f" {TRANSFORMER} --src_subword_model {codes} --tgt_subword_model {codes}"
    options += " --src_onmttok_kwargs {'mode':'aggressive','joiner_annotate':True}"
    path = onmt_train(tmp_path, toy_text, options, transforms=[transform, "prefix"], src_prefix="<2de>", tgt_prefix="x")
    [encoded] = encoders.load(path).encode([["the", "dogs"]])
    assert (encoded.tokens, encoded.word_ids) == (["<2de>", *expected], [-1, 0, 1, 1, 1])
    moved = codes.rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"codes is missing. Give .* subword_model"):
        encoders.load(path)
    assert encoders.load(path, subword_model=moved).encode([["the", "dogs"]])[0].tokens == encoded.tokens


def test_text_that_was_split_before_training_is_not_read_as_words(tmp_path, toy_text):
    path = onmt_train(tmp_path, toy_text | {"en": ["the d@@ og@@ s"] * 4}, "")
    with pytest.raises(InputError, match="its text was in subwords"):
        encoders.load(path)
    (tmp_path / "codes").write_text(CODES)
    assert encoders.load(path, subword_model=tmp_path / "codes").encode([["dogs"]])[0].tokens == ["d@@", "og@@", "s"]


def test_a_pickle_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"opt": Touch(), "vocab": {}}, tmp_path / "model.pt")
    with pytest.raises(InputError, match="was not run"):
        encoders.load(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()
    for content in (b"", b"text", (tmp_path / "model.pt").read_bytes()[:300]):
        (tmp_path / "cut.pt").write_bytes(content)
        with pytest.raises(InputError, match=r"cut\.pt: .* onmt_train"):
            encoders.load(tmp_path / "cut.pt")


@pytest.mark.slow
def test_a_checkpoint_goes_through_notebook_14(tmp_path, toy_text):
    path = onmt_train(
        tmp_path, toy_text, f"{TRANSFORMER} {pieces_model(tmp_path, toy_text)}", transforms=["sentencepiece"]
    )
    overrides = ["your_model.across_papers=false", "probing.tasks=[Length,Tense]", "syntax.trees=[treebank]"]
    parameters = {"model": str(path), "overrides": [*overrides, "compute.workers=1", "structural.probe.max_epochs=2"]}
    notebook = ROOT / "notebooks" / "14_your_own_model.ipynb"
    assert runner.execute(notebook, tmp_path / "out.ipynb", parameters, "", print) == ("done", "")
    written = (tmp_path / "out.ipynb").read_text()
    titles = ["Probing tasks by layer, ", "Dependency precision by head, ", "The structural probe by layer, "]
    assert all(f"{title}model_step_4.pt" in written for title in titles)
    assert "model_step_4.pt: layer " in written
    assert "model_step_4.pt beats the majority class on" in written


def small_study(tmp_path, *changes):
    sizes = [
        "scenarios.targets=[2]",
        "compute.workers=1",
        "transformer.model.decoder_layers=2",
        "transformer.trainer=opennmt",
    ]
    return studies.load("quick", overrides=[*sizes, *changes], store=tmp_path / "store")


@pytest.mark.slow
def test_its_weights_compute_the_same_in_our_transformer(tmp_path, monkeypatch):
    gaps = []
    copy = opennmt.copy_weights

    def compared(theirs, vocabularies, ours):
        copy(theirs, vocabularies, ours)
        source, target, shown = [5, 9, 30, 7], [3, 40, 8], [END, *range(3, 60)]
        sides = {"src": source, "tgt": target}
        given = [torch.tensor(vocabularies[side](ids_as_words(ids)))[None, :, None] for side, ids in sides.items()]
        with torch.no_grad():
            padded = torch.cat([given[1], given[1][:, :1]], 1)  # it drops the target's last token
            expected = theirs.generator(theirs(given[0], padded, torch.tensor([4]))[0])
            found = ours.logits(ours(torch.tensor([source]), torch.tensor([target]), "de")[0], "de")
        gaps.append(float((found[..., shown] - expected[..., vocabularies["tgt"](ids_as_words(shown))]).abs().max()))

    monkeypatch.setattr(opennmt, "copy_weights", compared)
    study = small_study(tmp_path, "transformer.training.updates=500", "transformer.training.evaluations=2")
    scores = studies.translation_scores(study, "Transformer")
    assert len(gaps) == 2
    assert max(gaps) < 1e-3
    assert list(scores.language) == ["de", "el"]
    assert (scores.in_language > 0.9).all()
    assert (scores.bleu > 20).all()
    assert not studies.attention_by_layer(
        small_study(
            tmp_path,
            "transformer.training.updates=500",
            "transformer.training.evaluations=2",
            "syntax.trees=[treebank]",
        )
    ).empty


@pytest.mark.slow
def test_an_interrupted_run_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    updates = []
    record = Progress.record

    def failing(progress, update, *more):
        updates.append(update)
        if updates == [10, 20]:
            raise KeyboardInterrupt
        record(progress, update, *more)

    monkeypatch.setattr(Progress, "record", failing)
    study = small_study(tmp_path, "transformer.training.updates=30", "transformer.training.evaluations=3")
    with pytest.raises(KeyboardInterrupt):
        studies.training_history(study, "Transformer")
    assert list(studies.training_history(study, "Transformer")["update"]) == [10, 20, 30]
    assert updates == [10, 20, 20, 30]
    assert Translator.load(studies.trained_models(study, "Transformer").folder[0]).languages == ["de", "el"]
