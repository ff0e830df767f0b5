"""Each method of scoring against plain transformers, one sentence and one mask at a time."""

import hub_models
import language_models
import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from language_models import CAUSAL, MASKED, masked_score, plain_score

from polyprobe import InputError, behaviour, encoders, probes
from polyprobe.behaviour import _queries
from polyprobe.encoders.translators import TranslatorEncoder
from polyprobe.nmt.vocabulary import END

TEXTS = ["the old wolfhounds bark.", "the dog", "猫睡", "the cat sleeps. the dogs bark."]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    model, tokenizer = language_models.save("bert", folder)
    return encoders.load(folder), lambda *arguments: masked_score(model, tokenizer, *arguments)


def pair(good, bad, **columns):
    return pd.DataFrame({"good": [good], "bad": [bad], **columns})


@pytest.mark.parametrize("family", [*MASKED, *CAUSAL, "mobilebert"])
def test_each_family_scores_as_transformers_does(family, tmp_path):
    small = {"embedding_size": 6, "intra_bottleneck_size": 6} if family == "mobilebert" else {}
    model, tokenizer = language_models.save(family, tmp_path, **small)
    scores = behaviour.log_probability(encoders.load(tmp_path), TEXTS, None if family in CAUSAL else "pll")
    assert scores == pytest.approx([plain_score(model, tokenizer, text) for text in TEXTS], rel=1e-4)


def test_the_default_hides_the_later_pieces_of_a_word(bert):
    encoder, score = bert
    text = "the wolfhounds bark"  # [CLS] the wolf ##hound ##s bark [SEP]
    masks = {1: [1], 2: [2, 3, 4], 3: [3, 4], 4: [4], 5: [5]}
    expected = sum(score(text, hidden, position) for position, hidden in masks.items())
    assert behaviour.log_probability(encoder, [text]) == pytest.approx([expected], rel=1e-5)
    assert behaviour.log_probability(encoder, [text], "pll") != pytest.approx([expected], rel=1e-3)


def test_in_a_script_without_spaces_each_letter_is_a_word(tmp_path):
    model, tokenizer = language_models.save("xlm-roberta", tmp_path)
    text = "猫狗睡"  # <s> ▁ 猫 狗 睡 </s>
    masks = {1: [1, 2], 2: [2], 3: [3], 4: [4]}
    expected = sum(masked_score(model, tokenizer, text, hidden, position) for position, hidden in masks.items())
    assert behaviour.log_probability(encoders.load(tmp_path), [text]) == pytest.approx([expected], rel=1e-5)


def test_masked_word_fills_the_whole_word_that_differs(bert):
    encoder, score = bert
    good, bad = "the dog barks.", "the dog bark."  # [CLS] the dog bark ##s . [SEP]
    row = behaviour.minimal_pairs(encoder, pair(good, bad, note="kept"), "masked-word").iloc[0]
    assert row.good_score == pytest.approx(score(good, [3, 4], 3) + score(good, [4], 4), rel=1e-5)
    assert row.bad_score == pytest.approx(score(bad, [3], 3), rel=1e-5)
    assert (row.good_tokens, row.bad_tokens, row.fewer_tokens, row.chance) == (2, 1, 0, 0.5)
    assert (row.method, row.note, row.correct) == ("masked-word", "kept", row.good_score > row.bad_score)


@pytest.mark.parametrize("method", ["pll", "masked-word"])
def test_a_tie_is_not_right(bert, method):
    row = behaviour.minimal_pairs(bert[0], pair("the zebra", "the yak"), method).iloc[0]  # both are [UNK]
    assert row.good_score == row.bad_score
    assert not row.correct


def test_a_score_does_not_depend_on_its_batch_or_window(bert, monkeypatch):
    alone = [behaviour.log_probability(bert[0], [text])[0] for text in TEXTS]
    assert behaviour.log_probability(bert[0], TEXTS * 2) == pytest.approx(alone * 2, rel=1e-5)
    monkeypatch.setattr(_queries, "_WINDOW_TOKENS", 30)
    assert behaviour.log_probability(bert[0], TEXTS) == pytest.approx(alone, rel=1e-5)


def test_shared_inputs_run_once_and_logits_are_made_only_where_they_are_read(bert):
    shapes = []
    output_layer = bert[0]._with_output_layer().get_output_embeddings()
    with output_layer.register_forward_hook(lambda _, args, logits: shapes.append(logits.shape[:2])):
        behaviour.minimal_pairs(bert[0], pair("the dog sleep", "the cat sleep"))
    assert shapes == [(1, 5)]  # Of the six inputs, two are "the [MASK] sleep".


@pytest.mark.parametrize(("family", "language"), [("t5", None), ("marian", "de"), ("nllb", "tr"), ("m2m", "de")])
def test_a_translator_scores_as_its_own_loss_does(family, language, tmp_path, toy_text):
    folder, tokenizer = hub_models.build(family, tmp_path, toy_text)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    prefix = {"t5": "translate English to Turkish: ", "marian": ">>deu<< "}.get(family, "")
    if not prefix:
        tokenizer.src_lang, tokenizer.tgt_lang = {"nllb": ("eng_Latn", "tur_Latn"), "m2m": ("en", "de")}[family]
    sources, targets = ["the dogs bark", "a cat"], ["the plan", "it rains on the road"]
    expected = []
    for source, target in zip(sources, targets, strict=True):
        inputs = tokenizer(prefix + source, text_target=target, return_tensors="pt")
        log_probabilities = model(**inputs).logits[0].log_softmax(1).gather(1, inputs["labels"].T)
        expected.append(log_probabilities[0 if prefix else 1 :].sum().item())  # A language's tag is given.
    scores = behaviour.log_probability(encoders.load(folder), targets, sources=sources, language=language)
    assert scores == pytest.approx(expected, rel=1e-4)


@torch.no_grad()
def test_our_translators_score_as_their_search_steps_do(new_translator, architecture):
    translator = new_translator(architecture)
    model, vocabulary = translator.model, translator.target_vocabularies["it"]
    source = translator.source_vocabulary.ids(translator.preprocessor.encode("The dogs bark.", "en"))
    state = model.start(torch.tensor([source]), "it")
    expected, previous = 0, vocabulary.tags["it"]
    for token in [*vocabulary.ids(translator.preprocessor.encode("I cani abbaiano.", "it")), END]:
        output, state = model.step(torch.tensor([previous]), state, "it")
        expected += model.logits(output, "it")[0].log_softmax(0)[token].item()
        previous = token
    pairs = pair("I cani abbaiano.", "Un gatto dorme qui sulla strada.", source="The dogs bark.", language="it")
    encoder = TranslatorEncoder(translator)
    assert behaviour.minimal_pairs(encoder, pairs).good_score[0] == pytest.approx(expected, rel=1e-5)
    with pytest.raises(InputError, match="several targets"):
        behaviour.minimal_pairs(encoder, pairs.drop(columns="language"))
    with pytest.raises(InputError, match="has no source"):
        behaviour.minimal_pairs(encoder, pairs.drop(columns="source"))


def test_a_checkpoint_without_its_head_is_refused(tmp_path):
    model, _ = language_models.save("bert", tmp_path)
    model.bert.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no trained language-model head"):
        behaviour.log_probability(encoders.load(tmp_path), ["the dog"])


def test_a_folder_that_has_changed_since_loading_is_refused(tmp_path):
    language_models.save("bert", tmp_path)
    encoder = encoders.load(tmp_path)
    language_models.save("bert", tmp_path, layer_norm_eps=10.0)
    with pytest.raises(InputError, match="have changed"):
        behaviour.log_probability(encoder, ["the dog"])


def test_an_untrained_copy_has_an_untrained_head_and_leaves_the_model_alone(bert):
    before = behaviour.log_probability(bert[0], TEXTS)
    first, again, other = (behaviour.log_probability(encoders.untrained(bert[0], seed), TEXTS) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    assert behaviour.log_probability(bert[0], TEXTS).tolist() == before.tolist() != first.tolist()


@pytest.mark.parametrize(
    ("pairs", "method", "message"),
    [
        (pair("the dog", "the  dog"), None, "pair 1 are equal"),
        (pair("the dog", None), None, "empty or no text"),
        (pair("the dog", "the cat"), "causal", "a masked model, so it cannot do 'causal'"),
        (pair("the dog", "the cat"), "pl", "Did you mean 'pll'"),
        (pair("the dog", "the old dog"), "masked-word", "Use the method 'pll-word-l2r'"),
        (pair("the dog", "dog " * 600), None, "takes 512"),
        (pair("the dog", "the cat", subject_start=4, subject_end=7), None, "is not in both sentences"),
    ],
)
def test_bad_input_names_its_remedy(bert, pairs, method, message):
    with pytest.raises(InputError, match=message):
        behaviour.minimal_pairs(bert[0], pairs, method)


def scored(correct, **columns):
    names = [str(number) for number in range(len(correct))]
    return pd.DataFrame({"good": names, "bad": "x", "correct": correct, "method": "pll", "fewer_tokens": 0.5} | columns)


def test_always_preferring_the_singular_is_chance():
    values = ["Sing"] * 90 + ["Plur"] * 10
    singular = scored([value == "Sing" for value in values], value=values)
    assert behaviour.accuracy(singular).accuracy.item() == 0.5
    comparison = probes.compare(scored([True] * 100, value=values), singular).iloc[0]
    assert (comparison.difference, comparison.second_accuracy) == (0.5, 0.5)


def test_the_balanced_interval_is_that_of_a_mean_of_two_shares():
    table = scored([True, False] * 500, value=["Sing"] * 800 + ["Plur"] * 200)
    row = behaviour.accuracy(table).iloc[0]
    assert (row.high - row.low) / 2 == pytest.approx(1.96 * np.sqrt(0.25 / 800 + 0.25 / 200) / 2, rel=0.06)


def test_accuracy_stands_beside_the_rule_of_length():
    table = scored([True, True, False, True], fewer_tokens=[1, 1, 0.5, 0.5], paradigm=list("aaab"))
    row = behaviour.accuracy(table).iloc[0]
    assert (row.pairs, row.equal_length_pairs, row.equal_length_accuracy) == (3, 1, 0)
    assert (row.accuracy, row.fewer_tokens) == pytest.approx((2 / 3, 2.5 / 3))


def test_compare_needs_the_same_pairs():
    with pytest.raises(InputError, match="has another bad"):
        probes.compare(scored([True] * 30), scored([True] * 30, bad="y"))
