"""Any Hugging Face model gives its own states and answers, or is refused with the cause. The models are tiny."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from hub_models import SIZES, build
from safetensors.torch import load_file, save_file
from test_nli_classifying import PAIRS, WORDS

from polyprobe import InputError, data, encoders, nli, probes, studies
from polyprobe.encoders.batched import BatchedEncoder, Output, Pieces

SMALL = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 10}
LABELS = {"id2label": dict(enumerate(WORDS))}
CONLLU = "# sent_id = {0}\n1\tthe\t_\tDET\t_\t_\t2\tdet\t_\t_\n2\t{0}\t_\tNOUN\t_\t_\t0\troot\t_\t_\n\n"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def saved(config, tokenizer_family, tmp_path, toy_text, kind=hf.AutoModel, **sizes):
    """A model of the family `config`, with another family's tokenizer. Returns (folder, model, tokenizer)."""
    folder, tokenizer = build(tokenizer_family, tmp_path, toy_text)
    model = kind.from_config(hf.AutoConfig.for_model(config, vocab_size=len(tokenizer), **sizes)).eval()
    model.save_pretrained(folder)
    return folder, model, tokenizer


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def tagging_model(family, tmp_path, toy_text):
    if family != "mbart":
        return build(family, tmp_path, toy_text)[0]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *sorted(set("".join(toy_text["en"])) - {" "})]
    tokenizer = hf.MBart50Tokenizer(vocab=[(piece, -1.0) for piece in pieces])
    for part in (tokenizer, hf.AutoModelForSeq2SeqLM.from_config(hf.MBartConfig(vocab_size=len(tokenizer), **SIZES))):
        part.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def first_tokens(monkeypatch):
    """The first token of each sentence that any model reads."""
    seen = []
    encode_batch = BatchedEncoder._encode_batch

    def watched(self, words, batch, *rest):
        seen.extend(pieces.tokens[0] for pieces in batch)
        return encode_batch(self, words, batch, *rest)

    monkeypatch.setattr(BatchedEncoder, "_encode_batch", watched)
    return seen


@pytest.mark.filterwarnings("ignore:Layer")
@pytest.mark.parametrize(
    ("family", "tags"), [("nllb", "tur_Latn deu_Latn"), ("m2m", "__tr__ __de__"), ("mbart", "tr_TR de_DE")]
)
def test_each_treebank_gets_its_own_languages_tag(family, tags, tmp_path, toy_text, write, first_tokens):
    encoder = encoders.load(tagging_model(family, tmp_path, toy_text))
    for name, tag in zip(["tr_boun-ud-test.conllu", "de_gsd-ud-test.conllu"], tags.split(), strict=True):
        sentences = data.read_treebank(write(name, "".join(map(CONLLU.format, ["dog", "cat", "plan"]))))
        first_tokens.clear()
        probes.words(encoder, data.word_task("upos", sentences[:1], sentences[1:2], sentences[2:]), controls=False)
        assert set(first_tokens) == {tag}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*warning")
def test_so_does_each_treebank_of_a_profile(tmp_path, toy_text, write, first_tokens):
    folder = tagging_model("nllb", tmp_path, toy_text)
    edit_json(folder / "config.json", max_position_embeddings=200)
    for language, tag in {"tr": "tur_Latn", "de": "deu_Latn"}.items():
        settings = f"models: [{{source: {folder}}}], treebanks: [{{language: {language}}}], tasks: [upos], sentences: 9"
        overrides = ["compute.workers=1", f"across_languages={{{settings}}}"]
        first_tokens.clear()
        studies.language_scores(studies.load(overrides=overrides, store=tmp_path / "store"))
        assert set(first_tokens) == {tag}


def test_text_of_an_unknown_language_is_not_tagged_as_english(tmp_path, toy_text):
    encoder = encoders.load(tagging_model("nllb", tmp_path, toy_text))
    with pytest.raises(InputError, match="language"):
        encoder.encode([["Öğrenciler", "yarın", "kütüphaneye", "gidecek", "ve", "çok", "çalışacak"]] * 5)


def test_xlm_adds_the_embedding_of_its_language(tmp_path, toy_text):
    sizes = {"emb_dim": 12, "n_layers": 2, "n_heads": 3, "n_langs": 2, "lang2id": {"en": 0, "tr": 1}, "pad_index": 0}
    folder, model, tokenizer = saved("xlm", "bert", tmp_path, toy_text, **sizes)
    edit_json(folder / "config.json", tokenizer_class="BertTokenizer")
    ids = torch.tensor([tokenizer("the a")["input_ids"]])
    for language, number in sizes["lang2id"].items():
        expected = model(ids, langs=torch.full_like(ids, number)).last_hidden_state[0, 1:3].detach()
        [encoded] = encoders.load(folder, language=language).encode([["the", "a"]])
        np.testing.assert_allclose(encoded.states[-1], expected, atol=1e-5)


def test_xmod_runs_the_adapters_of_its_language(tmp_path, toy_text):
    sizes = SMALL | {"languages": ["en_XX", "tr_TR"], "initializer_range": 1.0}
    folder, model, tokenizer = saved("xmod", "xlm-roberta", tmp_path, toy_text, **sizes)
    ids = torch.tensor([tokenizer("the the")["input_ids"]])
    for number, language in enumerate(["en", "tr"]):
        expected = model(ids, lang_ids=torch.tensor([number])).last_hidden_state[0, 1:3].detach()
        [encoded] = encoders.load(folder, language=language).encode([["the", "the"]])
        np.testing.assert_allclose(encoded.states[-1], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "tokenizer_family", "sizes"),
    [
        ("bert", "bert", SMALL),
        ("gpt2", "gpt2", {"n_embd": 12, "n_layer": 2, "n_head": 3, "pad_token_id": 1, "bos_token_id": 0}),
        ("xlnet", "bert", {"d_model": 12, "n_layer": 2, "n_head": 3, "d_inner": 10, "pad_token_id": 0}),
    ],
)
def test_a_pairs_result_never_depends_on_its_batch(family, tokenizer_family, sizes, tmp_path, toy_text):
    sizes = sizes | LABELS | {"initializer_range": 1.0}
    folder, *_ = saved(family, tokenizer_family, tmp_path, toy_text, hf.AutoModelForSequenceClassification, **sizes)
    edit_json(folder / "tokenizer_config.json", padding_side="left", pad_token="<pad>" if family == "gpt2" else "[PAD]")
    pairs = pd.DataFrame({"premise": ["a", "the dogs like a plan", "it rains"], "hypothesis": "a cat"})
    alone = pd.concat([nli.predict(folder, pairs[row : row + 1]) for row in range(3)])
    pd.testing.assert_frame_equal(nli.predict(folder, pairs), alone, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*also in `train`")
def test_a_model_whose_config_has_no_pad_token_trains(tmp_path, toy_text):
    folder, *_ = saved("gpt_neox", "gpt2", tmp_path, toy_text, **SMALL | {"hidden_size": 24, "bos_token_id": 0})
    edit_json(folder / "tokenizer_config.json", pad_token="<pad>")  # as Pythia's tokenizer has one
    tuned = nli.fine_tune(folder, PAIRS, PAIRS, tmp_path / "out", updates=80, batch_size=9, learning_rate=0.01)
    assert nli.predict(tuned, PAIRS).predicted.tolist() == PAIRS.label.tolist()


def remove_tokenizer(folder):
    for path in folder.glob("*token*"):
        path.unlink()


def make_adapter(folder):
    (folder / "config.json").rename(folder / "adapter_config.json")
    (folder / "model.safetensors").rename(folder / "adapter_model.safetensors")


def quantise(folder):
    edit_json(folder / "config.json", quantization_config={"quant_method": "gptq", "bits": 4})


def need_a_missing_package(folder):
    (folder / "tokenizer.json").unlink(missing_ok=True)
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\nc\n")
    edit_json(folder / "tokenizer_config.json", tokenizer_class="BertJapaneseTokenizer", word_tokenizer_type="sudachi")


def lose_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: weight for name, weight in weights.items() if "layer.1" not in name}, folder / "model.safetensors")


USES = {
    "probing": lambda folder: encoders.load(folder),
    "predicting": lambda folder: nli.predict(folder, PAIRS),
    "fine-tuning": lambda folder: nli.fine_tune(folder, PAIRS[:6], PAIRS[6:], folder.parent / "out", updates=1),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (remove_tokenizer, "no tokenizer files. Save the tokenizer"),
        (make_adapter, "adapter, such as LoRA.*merge_and_unload"),
        (quantise, "is quantised.*the model that it was made from"),
        (need_a_missing_package, "(?i)sudachipy"),
        (lose_a_weight, "lacks 16 of its encoder's weights"),
    ],
)
def test_every_use_of_a_model_has_every_check(spoil, message, use, tmp_path, toy_text):
    folder, *_ = saved("bert", "bert", tmp_path, toy_text, hf.AutoModelForSequenceClassification, **SMALL, **LABELS)
    spoil(folder)
    with pytest.raises(InputError, match=message):
        USES[use](folder)


@pytest.mark.parametrize(("spoil", "message"), [(remove_tokenizer, "no tokenizer files"), (make_adapter, "LoRA")])
def test_so_has_a_translator(spoil, message, tmp_path, toy_text):
    folder, _ = build("t5", tmp_path, toy_text)
    spoil(folder)
    with pytest.raises(InputError, match=message):
        nli.translate(PAIRS, nli.translator(folder, "tr"), tmp_path / "journal")


def test_mambas_layers_are_numbered_as_any_models(tmp_path, toy_text):
    folder, model, tokenizer = saved("mamba", "bert", tmp_path, toy_text, hidden_size=12, num_hidden_layers=2)
    [encoded] = encoders.load(folder).encode([["a", "the"]])
    ids = torch.tensor([tokenizer("a the")["input_ids"]])
    embedded = model.embeddings(ids)
    expected = torch.cat([embedded, model.layers[0](embedded), model(ids).last_hidden_state])[:, 1:3].detach()
    assert encoded.layers == (0, 1, 2)
    np.testing.assert_allclose(encoded.states, expected, atol=1e-5)


@pytest.fixture
def word_task():
    sentences = [data.Sentence(["the", noun], ["DET", "NOUN"], [2, 0]) for noun in ("dog", "cat", "plan", "road")]
    return data.word_task("upos", sentences[:2], sentences[2:3], sentences[3:])


@pytest.mark.filterwarnings("ignore:Layer")
@pytest.mark.parametrize(("family", "is_normed"), [("gpt2", True), ("t5", True), ("bert", False)])
def test_a_result_says_which_layer_has_passed_the_final_norm(family, is_normed, tmp_path, toy_text, word_task):
    scores = probes.words(encoders.load(build(family, tmp_path, toy_text)[0]), word_task, controls=False)
    assert scores.final_norm.tolist() == [False, False, is_normed]


GEMMA = SMALL | {"num_key_value_heads": 1, "head_dim": 4}


def test_t5gemma_gives_its_encoders_states(tmp_path, toy_text):
    stack = GEMMA | {"vocab_size": 60}
    folder, model, tokenizer = saved("t5gemma", "bert", tmp_path, toy_text, encoder=stack, decoder=stack)
    [encoded] = encoders.load(folder).encode([["a", "the"]])
    expected = model.get_encoder()(torch.tensor([tokenizer("a the")["input_ids"]])).last_hidden_state[0, 1:3]
    assert encoded.layers == (0, 1, 2)
    np.testing.assert_allclose(encoded.states[-1], expected.detach(), atol=1e-5)


def test_gemma_3n_is_refused_for_its_several_streams(tmp_path, toy_text):
    sizes = {"vocab_size_per_layer_input": 60, "hidden_size_per_layer_input": 4, "num_kv_shared_layers": 0}
    folder, *_ = saved("gemma3n_text", "bert", tmp_path, toy_text, **GEMMA, **sizes, laurel_rank=2)
    with pytest.raises(InputError, match=r"one state of one width.*Write an Encoder"):
        encoders.load(folder)


def test_an_open_model_does_not_change_with_its_file(tmp_path, toy_text):
    folder, other = (build("bert", tmp_path / name, toy_text)[0] for name in ("one", "other"))
    encoder = encoders.load(folder)
    [before] = encoder.encode([["the", "dogs"]])
    shutil.copyfile(other / "model.safetensors", folder / "model.safetensors")
    [after] = encoder.encode([["the", "dogs"]])
    np.testing.assert_array_equal(after.states, before.states)


class ArticleFinder(BatchedEncoder):
    """A user's own family of models."""

    def __init__(self):
        super().__init__("article finder", layers=[0], pooling="mean", subwords="mean")
        self.table = torch.nn.Embedding(2, 4)
        self.block = torch.nn.Linear(4, 4, bias=False)

    def segment(self, words):
        return Pieces(list(words), [int(word == "the") for word in words], list(range(len(words))))

    def _forward(self, batch, layers, attention):
        return Output(self.block(self.table(torch.tensor([pieces.ids for pieces in batch])))[:, None])

    def _embeddings(self):
        return self.table.weight

    def untrained_copy(self):
        return ArticleFinder()


def add_hook(block):
    block.register_forward_hook(lambda module, arguments, output: 0 * output)


def train_further(block):
    torch.nn.init.zeros_(block.weight)


@pytest.mark.filterwarnings("ignore:Layer")
@pytest.mark.parametrize("erase", [add_hook, train_further])
def test_states_are_never_stale(erase, word_task):
    encoder = ArticleFinder()
    assert probes.words(encoder, word_task, controls=False).accuracy.item() == 1
    erase(encoder.block)
    assert probes.words(encoder, word_task, controls=False).accuracy.item() == 0.5
