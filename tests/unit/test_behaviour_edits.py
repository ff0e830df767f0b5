"""Edits against concept-erasure, against weights and hooks that are set by hand, and on a model with a known truth."""

import itertools
from dataclasses import replace

import hub_models
import language_models
import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from concept_erasure import LeaceEraser
from language_models import CAUSAL, HEADS, MASKED, WIDTH, plain_score

from polyprobe import InputError, behaviour, encoders, probes
from polyprobe.encoders.translators import TranslatorEncoder

WORDS = ["the", "old", "wolfhounds", "bark"]
OUTPUT_LAYERS = {
    "bert": "bert.encoder.layer.1.attention.output.dense",
    "distilbert": "distilbert.transformer.layer.1.attention.out_lin",
    "roberta": "roberta.encoder.layer.1.attention.output.dense",
    "modernbert": "model.layers.1.attn.Wo",
    "xlm-roberta": "roberta.encoder.layer.1.attention.output.dense",
    "gpt2": "transformer.h.1.attn.c_proj",
    "gpt_neox": "gpt_neox.layers.1.attention.dense",
    "llama": "model.layers.1.self_attn.o_proj",
}


def some_edit(layer, width=WIDTH, rank=2):
    rng = np.random.default_rng(layer)
    centre, reads, writes = (rng.normal(size=shape).astype("f") for shape in (width, (width, rank), (rank, width)))
    return behaviour.Edit("erase", layer, centre, reads / 4, writes, ("a", "b", "c"))


def moved(edit, states):
    return states - (states - edit.centre) @ edit.reads @ edit.writes


def states_of(encoder, words=WORDS):
    return encoder.encode([words, ["the"] * 9])[0].states


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    model, tokenizer = language_models.save("bert", folder)
    return encoders.load(folder), model, tokenizer


def array_task(label_count, size=600):
    """One-word sentences whose states are correlated noise around a centre for each label. Labels are uneven."""
    rng = np.random.default_rng(0)
    labels = rng.choice(label_count, size, p=np.arange(1, label_count + 1) / sum(range(label_count + 1)))
    states = rng.normal(size=(label_count, 5))[labels] + rng.normal(size=(size, 5)) @ rng.normal(size=(5, 5))
    task = pd.DataFrame({"split": "train", "label": labels, "sentence": [f"w{n}" for n in range(size)], "index": 0})
    encoder = encoders.from_arrays([[word] for word in task.sentence], states[:, None])
    return encoder, task, states, labels


@pytest.mark.parametrize("label_count", [2, 4])
def test_erasure_equals_the_packages_and_levels_the_means(label_count):
    encoder, task, states, labels = array_task(label_count)
    edit = behaviour.erase(encoder, task, encoder.layers[0])
    eraser = LeaceEraser.fit(torch.tensor(states), torch.nn.functional.one_hot(torch.tensor(labels)))
    assert moved(edit, states) == pytest.approx(eraser(torch.tensor(states)).numpy(), abs=1e-4)
    means = pd.DataFrame(moved(edit, states)).groupby(labels).mean()
    assert np.ptp(means.to_numpy(), axis=0).max() < 1e-5
    assert len(edit.writes) == label_count - 1


def test_a_flip_swaps_the_means_of_uneven_labels_and_undoes_itself():
    encoder, task, states, labels = array_task(2)
    edit = behaviour.flip(encoder, task, encoder.layers[0])
    assert moved(edit, states)[labels == 0].mean(0) == pytest.approx(states[labels == 1].mean(0), abs=1e-5)
    assert moved(edit, moved(edit, states)) == pytest.approx(states, abs=1e-4)


def test_controls_move_each_state_just_as_far():
    states = np.random.default_rng(5).normal(size=(20, WIDTH))
    one = replace(some_edit(1, rank=1), labels=("a", "b"))
    other = replace(one, writes=7 * one.writes[:, ::-1])
    for edit, control in [(some_edit(1), some_edit(1).random(4)), (one, one.along(other))]:
        own, theirs = moved(edit, states) - states, moved(control, states) - states
        assert np.linalg.norm(theirs, axis=1) == pytest.approx(np.linalg.norm(own, axis=1), rel=1e-5)
        assert np.linalg.matrix_rank(np.concatenate([edit.writes, control.writes])) == 2 * len(edit.writes)
    assert one.along(other).writes == pytest.approx(one.writes[:, ::-1], rel=1e-5)


@pytest.mark.parametrize("family", [*MASKED, *CAUSAL])
def test_each_family_is_edited_as_by_hand(family, tmp_path):
    model, tokenizer = language_models.save(family, tmp_path)
    encoder = encoders.load(tmp_path)
    before = states_of(encoder)
    for layer in encoder.layers:
        edit = some_edit(layer)
        after = states_of(encoder.edited(edit))
        assert after[layer] == pytest.approx(moved(edit, before[layer]), abs=1e-4)
        assert [np.allclose(after[other], before[other]) for other in encoder.layers] == [n < layer for n in range(3)]
        assert encoder.edited(edit).encode([WORDS], layer)[0].states[0] == pytest.approx(after[layer], abs=1e-4)

    second_head = slice(WIDTH // HEADS, 2 * WIDTH // HEADS)
    weight = model.get_submodule(OUTPUT_LAYERS[family]).weight.data
    (weight if family == "gpt2" else weight.T)[second_head] = 0
    method = None if family in CAUSAL else "pll"
    [silenced] = behaviour.log_probability(encoder.edited(behaviour.silence([(2, 2)])), ["the dog barks"], method)
    assert silenced == pytest.approx(plain_score(model, tokenizer, "the dog barks"), rel=1e-4)
    assert silenced != pytest.approx(behaviour.log_probability(encoder, ["the dog barks"], method)[0], rel=1e-4)
    assert np.array_equal(states_of(encoder), before)


@pytest.mark.parametrize("family", ["t5", "ours"])
def test_a_translators_head_is_silenced_as_by_its_weights(family, tmp_path, toy_text, new_translator):
    if family == "t5":
        encoder = encoders.load(hub_models.build("t5", tmp_path, toy_text)[0])
        layer, head_width = encoder.network.encoder.block[0].layer[0].SelfAttention.o, 4
    else:
        encoder = TranslatorEncoder(new_translator("transformer"))
        layer, head_width = encoder.network.encoder[0].self_attention.output, 8

    def results(model):
        language = model.target_languages[0]
        scores = behaviour.log_probability(model, ["a cat"], sources=["the dogs bark"], language=language)
        attention = encoders.decoder_attention(model, ["the", "dogs"]).attention[:, :, 0]
        return np.concatenate([states_of(model).ravel(), scores, attention.ravel()])

    before, silenced = results(encoder), results(encoder.edited(behaviour.silence([(1, 1)])))
    top = some_edit(2, width=states_of(encoder).shape[-1])
    assert states_of(encoder.edited(top))[2] == pytest.approx(moved(top, states_of(encoder)[2]), abs=1e-4)
    layer.weight.data[:, :head_width] = 0
    assert silenced == pytest.approx(results(encoder), abs=1e-5)
    assert silenced != pytest.approx(before, abs=1e-3)


def test_an_edit_of_the_subject_equals_a_hook_on_its_tokens(bert):
    encoder, model, tokenizer = bert
    edit = some_edit(1)
    pairs = pd.DataFrame({"good": ["sleeps the wolfhound"], "bad": ["sleep the wolfhound"]})
    row = behaviour.minimal_pairs(
        encoder.edited(edit.only("subject")), pairs.assign(subject_start=11, subject_end=20), "pll"
    )

    def edit_last_word(_, args, output):
        output[0, -3:-1] = torch.tensor(moved(edit, output[0, -3:-1].numpy()))

    with model.bert.encoder.layer[0].register_forward_hook(edit_last_word):
        expected = [plain_score(model, tokenizer, text) for text in pairs.iloc[0]]
    assert [row.good_score[0], row.bad_score[0]] == pytest.approx(expected, rel=1e-4)
    is_same = np.isclose(states_of(encoder.edited(edit.only(2)))[1], states_of(encoder)[1]).all(axis=1)
    assert is_same.tolist() == [True, True, False, True]


@pytest.mark.parametrize("family", ["bert", "modernbert", "gpt2", "llama"])
def test_replaying_the_lower_blocks_changes_no_effect(family, tmp_path):
    language_models.save(family, tmp_path)
    encoder = encoders.load(tmp_path).edited(some_edit(1, rank=1))
    pairs = pd.DataFrame({"good": ["the dog barks", "old cats sleep."], "bad": ["the dog bark", "old cats sleeps."]})
    edits = [some_edit(0), some_edit(1), some_edit(2), behaviour.silence([(2, 1)])]
    margins = [behaviour.minimal_pairs(encoder.edited(edit), pairs).eval("good_score - bad_score") for edit in edits]
    unedited = behaviour.minimal_pairs(encoder, pairs).eval("good_score - bad_score")
    runs = []
    first_layer = next(
        module
        for module in encoder.sites.blocks[0].modules()
        if not list(module.children()) and list(module.parameters())
    )
    with first_layer.register_forward_hook(lambda *_: runs.append(1)):
        effects = behaviour.effect(encoder, edits, pairs, controls=0)
    assert effects.margin_change.tolist() == pytest.approx([(margin - unedited).mean() for margin in margins], abs=1e-3)
    assert len(runs) == 4  # the pairs and the loss, each unedited and with the edit of layer 0


def test_the_pair_view_is_edited_too(bert):
    plain, edited = (
        encoders.pair_attention(model, "the dog", "a cat") for model in (bert[0], bert[0].edited(some_edit(1)))
    )
    assert np.isclose(plain.attention, edited.attention).all(axis=(1, 2, 3)).tolist() == [True, False]


def planted_model(folder):
    """A BERT whose nouns hold a number and a colour. The verb's form follows the number alone.

    Dimensions 0 and 1 hold the number as ±1, 2 and 3 the colour, and the rest noise. The one head attends evenly, and
    copies all of them. The output layer reads only the number.
    """
    nouns = {f"{number}{colour}{n}": (number, colour) for number in "sp" for colour in "rg" for n in range(200)}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "is", "are", *nouns]
    hf.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    config = hf.BertConfig(vocab_size=len(pieces), tie_word_embeddings=False, hidden_act="linear", **sizes)
    model = hf.BertForMaskedLM(config).requires_grad_(False)
    for name, weights in model.named_parameters():
        weights.fill_("LayerNorm.weight" in name)
    table = model.bert.embeddings.word_embeddings.weight
    noise = torch.randn(len(pieces), 30, generator=torch.Generator().manual_seed(0))
    table[:, 4:] = torch.cat([noise, -noise], dim=1)
    for row, (number, colour) in enumerate(nouns.values(), start=7):
        table[row, :4] = torch.tensor([1, -1, 0, 0]) * (1 if number == "s" else -1)
        table[row, :4] += torch.tensor([0, 0, 1, -1]) * (1 if colour == "r" else -1)
    attention = model.bert.encoder.layer[0].attention
    for layer in (attention.self.value, attention.output.dense, model.cls.predictions.transform.dense):
        layer.weight.copy_(torch.eye(64))
    model.cls.predictions.decoder.weight[5:7, 0] = torch.tensor([1.0, -1.0])
    model.save_pretrained(folder)
    return nouns


def test_use_finds_a_feature_that_is_used_and_not_one_that_is_only_held(tmp_path):
    nouns = planted_model(tmp_path)
    encoder = encoders.load(tmp_path)
    verbs = {"s": ("is", "are"), "p": ("are", "is")}
    rows = [[f"{noun} {verb}" for verb in verbs[number]] + [0, len(noun)] for noun, (number, _) in nouns.items()]
    pairs = pd.DataFrame(rows, columns=["good", "bad", "subject_start", "subject_end"])
    splits = list(itertools.islice(itertools.cycle(["train", "train", "train", "dev", "test"]), len(nouns)))
    results = {}
    for place, feature in enumerate(["number", "colour"]):
        labels = [features[place] for features in nouns.values()]
        task = pd.DataFrame({"split": splits, "label": labels, "sentence": pairs.good, "index": 0})
        assert probes.words(encoder, task, 0, controls=False).accuracy.item() == 1
        results[feature] = behaviour.use(encoder, task, pairs, method="masked-word").set_index(["layer", "edit"])

    used = results["number"]
    assert used.index.tolist() == [(layer, edit) for layer in (0, 1) for edit in ("erase", "flip", "random")]
    assert (used.unedited == 1).all()
    assert (used.accuracy[0, "flip"], used.words[0, "flip"]) == (0, "subject")
    assert used.high[0, "erase"] < -0.2
    assert used.beyond_high[0, "flip"] < -0.8
    assert used.change[1].tolist() == [0, 0, 0]  # By the top layer, the verb has read the number.
    assert results["colour"].change.tolist() == [0] * 6
    assert behaviour.head_effects(encoder, pairs, method="masked-word").accuracy.item() <= 0.5


@pytest.mark.filterwarnings("ignore:Layer 1")
def test_a_fresh_probe_on_an_erased_layer_is_at_chance(bert):
    rng = np.random.default_rng(0)
    rows = []
    for number in range(1800):
        noun = ["dog", "cat"][number % 2]
        sentence = " ".join([noun, *rng.choice(["the", "old", "bark", "sleep", "wolfhound"], 7)])
        rows.append((["train", "train", "train", "dev", "test"][number % 5], noun, sentence, 0))
    task = pd.DataFrame(rows, columns=["split", "label", "sentence", "index"])
    erased = bert[0].edited(behaviour.erase(bert[0], task, layer=1))
    assert probes.words(bert[0], task, 1, controls=False).accuracy.item() > 0.95
    after = probes.words(erased, task, 1, controls=False).iloc[0]
    assert after.low < 0.5 < after.high


def test_an_edit_is_saved_whole_and_damage_is_refused(tmp_path, bert):
    path = tmp_path / "edit.safetensors"
    for edit in (behaviour.silence([(1, 2)]).only("subject"), some_edit(1).only([0, 2])):
        edit.save(path)
        assert behaviour.load_edit(path).fingerprint == edit.fingerprint
    assert np.array_equal(states_of(bert[0].edited(behaviour.load_edit(path))), states_of(bert[0].edited(edit)))
    assert bert[0].edited(edit).fingerprint != bert[0].fingerprint
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(InputError, match="damaged"):
        behaviour.load_edit(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bert: bert.edited(some_edit(1, width=7)), "width 7, but .* of width 12"),
        (lambda bert: bert.edited(some_edit(3)), "layers 0 to 2"),
        (lambda bert: bert.edited(behaviour.silence([(1, 4)])), "no head 4 in layer 1"),
        (lambda bert: behaviour.silence([(0, 1)]), "both count from 1"),
        (lambda bert: bert.edited(some_edit(1).only("subject")).encode([WORDS]), "pairs that say where it stands"),
        (lambda bert: bert.edited(some_edit(1).only(4)).encode([WORDS]), "which has 4 words"),
        (lambda bert: behaviour.flip(*array_task(3)[:2], 0), "needs two labels, but the task has 3"),
        (lambda bert: array_task(2)[0].edited(some_edit(0)), "Only a model from encoders.load"),
    ],
)
def test_an_edit_that_cannot_apply_is_refused(bert, call, message):
    with pytest.raises(InputError, match=message):
        call(bert[0])


def test_a_family_that_cannot_be_edited_is_refused_by_name(tmp_path, new_translator):
    language_models.save("albert", tmp_path)
    with pytest.raises(InputError, match="is a Albert, whose layers cannot be edited"):
        encoders.load(tmp_path).edited(behaviour.silence([(1, 1)]))
    with pytest.raises(InputError, match=r"bridge-10 de\+it cannot be edited"):
        TranslatorEncoder(new_translator("bridge")).edited(behaviour.silence([(1, 1)]))
