"""`nli.fine_tune` and `nli.predict`, on tiny models."""

import hub_models
import pandas as pd
import pytest
import torch
import transformers

from polyprobe import InputError, nli, stats, views

WORDS = {"entailment": "dogs", "neutral": "rains", "contradiction": "like"}
PAIRS = pd.DataFrame(
    [(f"a {other}", word, label, "kept") for other in WORDS.values() for label, word in WORDS.items()],
    columns=["premise", "hypothesis", "label", "note"],
)


def tiny(family, tmp_path, toy_text):
    torch.manual_seed(0)
    return hub_models.build(family, tmp_path / family, toy_text)[0]


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "gpt2", "t5"])
def test_a_model_learns_labels_that_its_hypotheses_give_away(family, tmp_path, toy_text):
    recipe = {"updates": 80, "batch_size": 9, "learning_rate": 0.01, "evaluations": 4}
    folder = nli.fine_tune(tiny(family, tmp_path, toy_text), PAIRS, PAIRS, out=tmp_path / "out", **recipe)
    shuffled = PAIRS.sample(frac=1, random_state=0)
    predictions = nli.predict(folder, shuffled)
    pd.testing.assert_frame_equal(predictions[list(PAIRS)], shuffled)
    accuracy = stats.bootstrap_mean(predictions.predicted == predictions.label).effect
    assert accuracy == pd.read_csv(folder / "training.csv").dev_accuracy.max() > 0.6
    assert sum(map(sum, views.confusion_explorer(predictions).figure.data[0].z)) == 9
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    "order", [["CONTRADICTION", "NEUTRAL", "ENTAILMENT"], ["neutral", "entailment", "contradiction"]]
)
def test_a_published_models_outputs_are_matched_by_name(order, tmp_path, toy_text):
    folder = tiny("bert", tmp_path, toy_text)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, id2label=dict(enumerate(order)))
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor([8.0, 1.0, 1.0]).log()
    model.save_pretrained(folder)
    predictions = nli.predict(folder, PAIRS.drop(columns="label"))
    assert set(predictions.predicted) == {order[0].lower()}
    assert predictions.confidence.tolist() == pytest.approx([0.8] * 9)
    with pytest.warns(UserWarning, match="1 of the 1 pairs were cut to 60 subwords"):
        nli.predict(folder, PAIRS[:1].assign(premise="a " * 100))


def test_what_would_give_meaningless_answers_or_lose_files_is_refused(tmp_path, toy_text):
    folder = tiny("bert", tmp_path, toy_text)
    with pytest.raises(InputError, match=r"has the classes label_0, label_1.*nli\.fine_tune"):
        nli.predict(folder, PAIRS)
    with pytest.raises(InputError, match="`train` has the label 0"):
        nli.fine_tune(folder, PAIRS.assign(label=0), PAIRS, tmp_path / "out")
    with pytest.raises(InputError, match="would replace the one it starts from"):
        nli.fine_tune(folder, PAIRS, PAIRS, folder)
    PAIRS.to_csv(tmp_path / "training.csv")  # the user's data, under the name of a model's history
    with pytest.raises(InputError, match="holds other files"):
        nli.fine_tune(folder, PAIRS, PAIRS, tmp_path)
    transformers.AutoConfig.from_pretrained(folder, id2label=dict(enumerate(WORDS))).save_pretrained(folder)
    with pytest.raises(InputError, match="lacks some of its classifier's weights"):
        nli.predict(folder, PAIRS)
