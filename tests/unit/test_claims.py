"""The verdicts on planted results, whose truth is known."""

import joblib
import numpy as np
import pandas as pd
import pytest

from polyprobe import nli, stats, studies
from polyprobe.config.marecek import TASKS
from polyprobe.data.nli_pairs import LABELS
from polyprobe.studies.budur import claims as budur
from polyprobe.studies.marecek import claims as marecek
from polyprobe.studies.marecek.measures import MeasuredModels, mean_over_tasks, task_weights
from polyprobe.studies.marecek.scenarios import MAIN, UNTRAINED, specs
from polyprobe.studies.steps.tasks import TaskRecord

CODES = {"cs": 8, "de": 17, "el": 12, "fi": 5, "it": 14}
HYPOTHESIS_ONLY = {"SNLI-TR": 50, "MultiNLI-TR": 35}  # percent; 40 elsewhere


def planted(study, kind):
    """Per target, a bridge gains 2 on Length and a Transformer 2 on Depth; small bridges lose 1 BLEU.

    At equal updates alone, WordContent loses 2 a target. Phrase recall is near 0.1, and gains 0.01 a target.
    """
    rng, rows = np.random.default_rng(0), []
    for number, spec in enumerate(specs(study.profile, None, kind)):
        k, is_bridge, level = len(spec.languages), spec.bridge_heads > 0, 40 if kind == UNTRAINED else 60
        row = dict.fromkeys([*TASKS, "all tasks"], level) | {"Tense": 50, "UAS": level + 5 * (k > 1)}
        row["Length" if is_bridge else "Depth"] += 2 * k
        row["WordContent"] -= 2 * (k if kind == MAIN else 1)
        row["ObjectNumber"] -= 2 * k
        row |= {"all tasks, layer 1": level - 3} if not is_bridge else {"all tasks": level + np.log2(spec.bridge_heads)}
        row |= {
            f"BLEU, {c}": (CODES[c] + 12 - k * (0 < spec.bridge_heads < 30)) * (kind != UNTRAINED)
            for c in spec.languages
        }
        noisy = {name: value + rng.normal(0, 0.1) for name, value in row.items()}
        noisy["phrase recall"] = level / 600 + k / 100 + rng.normal(0, 0.002)
        rows.append(spec.columns | noisy | {"own_seed": number})
    return MeasuredModels(pd.DataFrame(rows), {"self-attention": "no trees"})


def judged(paper, *changes, data="official"):
    return studies.verdicts(studies.load("laptop", data, changes), paper).set_index("id")


def test_a_study_with_arms_says_how_many_more_models_a_claim_needs(monkeypatch):
    monkeypatch.setattr(marecek, "measure_models", planted)
    monkeypatch.setattr(marecek, "failed_gates", lambda study: {})
    monkeypatch.setattr(marecek.MarecekTests, "without_each_group", [])
    study = studies.load("captions", "official", ["scenarios.languages=[de, it, cs]", "controls.bound=0.01"])
    found = studies.verdicts(study, "marecek").set_index("id")
    assert (found.verdict["M1"], "more models" in found.note["M1"]) == ("supported", False)
    assert (found.verdict["M3"], "more models" in found.note["M3"]) == ("inconclusive", True)


def test_a_claim_on_a_task_that_cannot_be_run_gives_that_tasks_reason(monkeypatch):
    def without_depth(study, kind):
        table, missing = planted(study, kind)
        return MeasuredModels(table.drop(columns="Depth"), missing)

    monkeypatch.setattr(marecek, "measure_models", without_depth)
    too_small = TaskRecord({"status": "not run: only 7 sentences"}, job=None)
    monkeypatch.setattr(marecek, "task_records", lambda study: {"Depth": too_small})
    assert judged("marecek").note["M3"] == "Depth was not measured: only 7 sentences"


@pytest.mark.slow
def test_the_first_papers_verdicts(monkeypatch):
    monkeypatch.setattr(marecek, "measure_models", planted)
    found = judged("marecek")
    expected = {
        "M1": ("supported", 8),  # the planted rise
        "M3": ("negligible", 0),  # a claimed rise that is absent
        "M8": ("contradicted", -8),  # a fall under both budgets, where a rise is claimed
        "M2": ("inconclusive", -8),  # a fall that equal epochs do not show
        "M9": ("supported", 0),  # no change, as claimed
        "M13": ("contradicted", 8),  # a rise where none is claimed
        "M21": ("supported", 3),
        "M23": ("supported", 3),  # three doublings
        "M33": ("supported", 5),
        "M34": ("supported", 0),
        "M37": ("supported", -4),
        "M39": ("supported", 0),
    }
    for name, (verdict, effect) in expected.items():
        assert (found.verdict[name], found.effect[name]) == (verdict, pytest.approx(effect, abs=0.3)), name
    assert (found.verdict["M6"], "untrained control" in found.note["M6"]) == ("inconclusive", True)
    assert (found.verdict["M27"], "no trees" in found.note["M27"]) == ("not run", True)
    assert (found.level["M1"], found.units["M1"], found.units["M11"]) == (0.995, 21, 15)
    assert "the budget of equal updates explains it" in found.note["M2"]
    # The recall gains a third of its size. A bound of 1 point would call that negligible.
    assert (found.verdict["M28"], found.bound["M28"], found.bound["M1"]) == (
        "supported",
        pytest.approx(0.013, abs=1e-3),
        1,
    )
    assert judged("marecek", "controls.bound=0.01").verdict["M9"] == "inconclusive"
    assert judged("marecek", "transformer.encode_once=true").verdict[["M1", "M13"]].tolist() == ["supported", "not run"]
    assert set(judged("marecek", data="builtin").verdict) == {"not run"}


def test_a_fall_needs_the_other_budget_and_a_rise_does_not(monkeypatch):
    monkeypatch.setattr(marecek, "measure_models", planted)
    found = judged("marecek", "controls.other_budget=[]")
    assert found.verdict[["M1", "M8", "M37"]].tolist() == ["supported", "inconclusive", "inconclusive"]
    assert "no models at equal epochs" in found.note["M37"]
    by_epochs = judged("marecek", "controls.other_budget=[]", "bridge.training={updates: null, epochs: 2}")
    assert by_epochs.verdict[["M1", "M8"]].tolist() == ["inconclusive", "contradicted"]


def test_poor_translators_and_shared_seeds_decide_nothing(monkeypatch):
    monkeypatch.setattr(marecek, "measure_models", planted)
    found = judged("marecek", "controls.min_bleu=15")  # small bridges have 12 in Finnish, and Transformers 17
    assert found.verdict[["M37", "M39"]].tolist() == ["inconclusive", "supported"]
    assert "under the floor of 15" in found.note["M37"]

    def as_the_first_release(study, kind):
        table, missing = planted(study, kind)
        return MeasuredModels(table.assign(own_seed=table.seed), missing)

    monkeypatch.setattr(marecek, "measure_models", as_the_first_release)
    found = judged("marecek")
    assert set(found.verdict) == {"inconclusive", "not run"}
    assert found.note["M13"] == "11 of the 15 models share a seed"


def test_the_widest_task_does_not_rule_the_mean():
    """The first model is better on two narrow tasks, and worse on a wide one."""
    scores = pd.DataFrame({"wide": [0.3, 0.6], "narrow": [0.53, 0.5], "other": [0.73, 0.7]})
    assert scores.mean(axis=1).diff()[1] > 0
    # The spreads are as 10 : 1 : 1, so the weights are as 1 : 10 : 10.
    assert mean_over_tasks(scores, task_weights(scores)).tolist() == pytest.approx([12.9 / 21, 12.6 / 21])


def results(accuracies, seeds=(1,)):
    """From {(model, trained_on, share): accuracy}. The pairs that a model gets wrong, it calls neutral if it can.

    The hypothesis alone gets as many right as HYPOTHESIS_ONLY says.
    """
    rng, parts = np.random.default_rng(0), []
    pairs = pd.DataFrame({"row": range(6000), "premise": np.repeat(range(2000), 3).astype(str), "label": LABELS * 2000})
    for (model, trained_on, share), accuracy in accuracies.items():
        for seed in seeds:
            wrong = np.where(pairs.label == "neutral", "entailment", "neutral")
            predicted = np.where(rng.random(6000) < accuracy, pairs.label, wrong)
            parts.append(
                pairs.assign(
                    model=model, trained_on=trained_on, seed=seed, share=share, fold="test", predicted=predicted
                )
            )
    rows = pd.concat(parts, ignore_index=True)
    is_given_away = rows.row % 100 < rows.trained_on.map(HYPOTHESIS_ONLY).fillna(40)
    rows["hypothesis_only"] = rows.label.where(is_given_away, "wrong")
    runs = (
        rows.assign(accuracy=rows.label == rows.predicted)
        .groupby(["model", "trained_on", "seed", "share"])
        .accuracy.mean()
    )
    runs = runs.reset_index().assign(status="run", hypothesis_only=0.55, train_pairs=4000)
    return studies.Results(
        pd.concat([runs, pd.DataFrame([{"model": "BERTurk", "status": "not run: absent"}])]), rows[:0], rows
    )


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    return joblib.Memory(tmp_path_factory.mktemp("memory"), verbose=0)


@pytest.fixture
def second_study(monkeypatch, memory):
    # The tests judge much the same results five times over.
    monkeypatch.setattr(stats, "paired_difference", memory.cache(stats.paired_difference))
    monkeypatch.setattr(nli, "majority_labels", memory.cache(nli.majority_labels))
    translated = {("BERT-En", "SNLI-TR", 1): 0.6, ("BERT-Multi", "SNLI-TR", 1): 0.7}
    translated |= {("BERT-En", "MultiNLI-TR", 1): 0.4, ("BERT-Multi", "MultiNLI-TR", 1): 0.5}
    originals = {("BERT-En", "SNLI", 1): 0.6, ("BERT-Multi", "SNLI", 1): 0.33}
    parsers = {("No parser", "x", 0.25): 0.5, ("Zemberek", "x", 0.25): 0.6, ("Zemberek with suffixes", "x", 0.25): 0.9}
    parsers |= {("No parser", "x", 1): 0.7, ("Zemberek", "x", 1): 0.7}
    human = {
        (model, source, 1): a + (source == "own") / 20
        for model, a in {"BERT-En": 0.6, "BERT-Multi": 0.5}.items()
        for source in ("own", "other")
    }
    monkeypatch.setattr(
        budur, "pretrained_encoders", lambda study, english=False: results(originals if english else translated)
    )
    monkeypatch.setattr(budur, "morphological_parsers", lambda study, subsets: results(parsers, (1, 2, 3)))
    monkeypatch.setattr(budur, "human_translations", lambda study: results(human))
    rng, items = np.random.default_rng(0), np.repeat(range(900), 5)
    votes = pd.DataFrame(
        {"fold": "dev", "item": items, "rater": list(range(5)) * 900, "premise_en": (items // 3).astype(str)}
    )
    is_bad = items % 10 == 0
    votes = votes.assign(
        gold="neutral",
        label=np.where(is_bad, "broken", "neutral"),
        score=np.where(is_bad, 2, 5) - rng.integers(2, size=4500) * 0.5,
    )
    monkeypatch.setattr(budur, "ratings", lambda study: votes)


@pytest.mark.slow
def test_the_second_papers_verdicts(second_study):
    found = judged("budur")
    expected = {
        "B1": ("supported", 0.45),
        "B2": ("inconclusive", 0),
        "B3": ("contradicted", -5),
        "B4": ("supported", 0.235),
        "B5": ("supported", -3),
        "B7": ("supported", 10),
        "B8": ("supported", 5),  # 20 points apart, of which the hypotheses give 15
        "B9": ("inconclusive", 27),  # one of the two is at chance
        "B11": ("supported", 10),
        "B12": ("supported", -10),
        "B13": ("not run", 0),
        "B14": ("supported", 20),
        "B15": ("contradicted", 15),
        "B16": ("supported", 5),
        "B18": ("contradicted", -10),
    }
    for name, (verdict, effect) in expected.items():
        near = pytest.approx(effect, abs=0.05 if name in ("B1", "B4", "B5") else 1.5)
        assert (found.verdict[name], found.effect[name]) == (verdict, near), name
    assert (found.verdict["B6"], found.note["B6"]) == ("not run", "BERTurk: absent")
    assert ("one seed" in found.note["B7"], "one seed" in found.note["B11"]) == (True, False)
    assert judged("budur", data="open-samples").verdict[["B15", "B16", "B18"]].tolist() == ["not run"] * 2 + [
        "contradicted"
    ]
    assert set(judged("budur", "nli.quality.ratings=simulated").verdict[:5]) == {"not run"}


@pytest.mark.slow
def test_every_nli_model_must_beat_the_hypothesis_alone(second_study, monkeypatch):
    monkeypatch.setitem(HYPOTHESIS_ONLY, "own", 56)  # BERT-En has 65, and BERT-Multi 55
    found = judged("budur")
    assert found.low["B14"] > 0
    assert found.verdict[["B14", "B18"]].tolist() == ["inconclusive"] * 2
    assert found.note["B14"] == "BERT-Multi does not clearly beat the hypothesis alone"
    monkeypatch.setitem(HYPOTHESIS_ONLY, "own", 70)
    assert judged("budur").verdict["B14"] == "contradicted"


def test_intervals_and_paired_tests():
    found = results({("a", "x", 1): 0.5, ("b", "x", 1): 0.6, ("c", "x", 1): 0.5, ("a", "y", 1): 0.9})
    intervals = studies.accuracy_intervals(found)
    assert (intervals.high - intervals.low)[0] == pytest.approx(2 * 1.96 * 50 / 6000**0.5, rel=0.1)
    tests = studies.paired_tests(found, against="b")
    assert tests[["model", "against"]].values.tolist() == [["a", "b"], ["c", "b"]]
    assert tests.difference.tolist() == pytest.approx([-10, -10], abs=2)
    assert (studies.paired_tests(found).p < 0.05).tolist() == [True, False, True]


def test_every_claim_is_listed_once_and_a_missing_part_reads_not_run(write):
    study = studies.load("quick", write("empty.yaml", "name: empty"))
    for paper in ("marecek", "budur"):
        found = studies.verdicts(study, paper)
        assert (found.id.is_unique, set(found.verdict), found.note.all()) == (True, {"not run"}, True)
