import json
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from polyprobe import InputError, NotAvailable, studies
from polyprobe.config import load_profile
from polyprobe.nli._finetuning import predict
from polyprobe.nli._models import load_classifier
from polyprobe.nli._pretraining import new_bert

SENTENCES = ["Işık açık.", "ışık kapalı.", "Çay çok sıcak, çok."] * 2


@pytest.fixture(scope="module")
def bert():
    return new_bert(SENTENCES, load_profile("quick").nli.tiny)


def test_wordpiece_is_repeatable_and_keeps_turkish_letters(bert):
    assert bert[1].tokenize("Işık ışık Çay") == ["Işık", "ışık", "Çay"]
    assert new_bert(SENTENCES, load_profile("quick").nli.tiny)[1].get_vocab() == bert[1].get_vocab()


def test_predictions_are_matched_by_name_and_keep_their_order(bert):
    tokenizer, names = bert[1], ["contradiction", "entailment", "neutral"]
    pairs = pd.DataFrame({"premise": ["Çay çok çok çok", "ışık", "Işık çok"], "hypothesis": "açık"})
    pairs["label"] = ["neutral", "contradiction", "entailment"]
    answer = {
        tokenizer.vocab[text.split()[0]]: names.index(label)
        for text, label in zip(pairs.premise, pairs.label, strict=True)
    }

    def oracle(input_ids, **others):
        return SimpleNamespace(logits=torch.eye(3)[[answer[first] for first in input_ids[:, 1].tolist()]])

    oracle.device = "cpu"
    oracle.config = SimpleNamespace(
        id2label=dict(enumerate(names)), label2id={name: at for at, name in enumerate(names)}
    )
    result = predict(oracle, tokenizer, pairs, max_length=7)
    assert result.predicted.tolist() == pairs.label.tolist()
    assert result.truncated.tolist() == [True, False, False]
    assert result.confidence.tolist() == pytest.approx([torch.e / (torch.e + 2)] * 3)


def test_a_models_own_label_order_is_kept_and_an_unknown_one_refused(bert, tmp_path):
    def saved(names):
        for part in bert:
            part.save_pretrained(tmp_path)
        config = json.loads((tmp_path / "config.json").read_text())
        (tmp_path / "config.json").write_text(json.dumps(config | {"id2label": dict(enumerate(names))}))
        return str(tmp_path)

    assert load_classifier(saved(["CONTRADICTION", "NEUTRAL", "ENTAILMENT"]))[0].config.label2id["entailment"] == 2
    with pytest.raises(InputError, match="order is unknown"):
        load_classifier(saved(["LABEL_0", "LABEL_1", "LABEL_2"]))
    with pytest.raises(NotAvailable, match="could not be loaded"):
        load_classifier(str(tmp_path / "absent" / "model"))


def test_no_premise_is_in_two_splits_when_dev_stands_in_for_train(write, tmp_path):
    dev = "".join(f"Premise {n}.\th{h}\t{'-' if n == h == 0 else 'neutral'}\n" for n in range(20) for h in range(3))
    write("dev.tsv", dev)
    write("test.tsv", "premise 7\th\tneutral\n")
    catalog = write("mine.yaml", "nli: {name: mine, language: en, dev: dev.tsv, test: test.tsv}")
    counts = studies.nli_splits(study := studies.load("quick", catalog, store=tmp_path / "store"))
    assert counts[["pairs", "no_gold_label", "premise_held_out", "used"]].sum().tolist() == [61, 1, 3, 57]
    [folder] = study._store.root.glob("nli-pairs/*")
    train, dev = (set(pd.read_parquet(folder / f"{split}.parquet").premise) for split in ("train", "dev"))
    assert (len(train | dev), train & dev, "Premise 7." in train | dev) == (19, set(), False)
