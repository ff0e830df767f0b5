"""The verdicts on planted results, whose truth is known."""

import joblib
import numpy as np
import pandas as pd
import pytest

from polyprobe import nli, stats, studies
from polyprobe.data.nli_pairs import LABELS
from polyprobe.probes.settings import TASKS
from polyprobe.studies.budur import claims as budur
from polyprobe.studies.marecek import claims as marecek
from polyprobe.studies.marecek import measures
from polyprobe.studies.marecek.measures import MeasuredModels, mean_over_tasks, task_weights
from polyprobe.studies.marecek.scenarios import MAIN, UNTRAINED, specs
from polyprobe.studies.steps.tasks import TaskRecord

CODES = {"cs": 8, "de": 17, "el": 12, "fi": 5, "it": 14}
SEEDS = (1, 2, 3, 4, 5)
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


@pytest.fixture(autouse=True)
def baselines(monkeypatch):
    """Far below every planted score, unless a test raises them."""
    table = pd.DataFrame({"Depth": 30, "Tense": 30, "UAS": 30, "phrase recall": 0.01}, index=["rule"], dtype=float)
    table[["BigramShift", "TopConstituents"]] = 30.0
    monkeypatch.setattr(marecek, "measure_baselines", lambda study, parts: table)
    return table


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


def test_a_claim_about_syntax_needs_each_group_above_the_baselines_and_the_untrained(monkeypatch, baselines):
    """With one target, Transformers have 62 on Depth and 60 UAS. With five, they have 70 and 65."""
    monkeypatch.setattr(marecek, "measure_models", planted)
    baselines[["Depth", "UAS", "Length"]] = [63.0, 61.0, 90.0]
    found = judged("marecek")
    assert found.verdict[["M13", "M33", "M34", "M1"]].tolist() == ["inconclusive"] * 2 + ["supported"] * 2
    assert "with 1 target (62.1) does not clearly beat the baseline 'rule' (63.0)" in found.note["M13"]
    assert "below the baseline 'rule' (90.0)" in found.note["M1"]

    def with_good_untrained_models(study, kind):
        table, missing = planted(study, kind)
        return MeasuredModels(table.assign(UAS=table.UAS + 20 * (kind == UNTRAINED)), missing)

    baselines["UAS"] = 30.0
    monkeypatch.setattr(marecek, "measure_models", with_good_untrained_models)
    assert "with 1 target does not clearly beat its untrained control" in judged("marecek").note["M33"]


def test_a_claim_about_large_bridges_is_not_decided_with_small_ones(monkeypatch):
    monkeypatch.setattr(marecek, "measure_models", planted)
    assert judged("marecek").verdict[["M22", "M23"]].tolist() == ["supported"] * 2
    assert judged("marecek", "bridge.heads=[10, 20]").verdict[["M22", "M23"]].tolist() == ["not run"] * 2


def test_what_only_added_models_decide_is_exploratory(monkeypatch):
    monkeypatch.setattr(marecek, "measure_models", planted)
    monkeypatch.setattr(marecek, "failed_gates", lambda study: {})
    monkeypatch.setattr(marecek, "measure_without_each_group", lambda *_: pd.DataFrame({"without": []}))
    all_but_one = "arms.added_models=['bridge-10 [ic]? *', 'bridge-10 de seed [2-5]*']"
    study = studies.load("captions", "official", ["scenarios.languages=[de, it, cs]", all_but_one])
    found = studies.verdicts(study, "marecek").set_index("id")
    assert found.verdict[["M1", "M13"]].tolist() == ["exploratory", "contradicted"]
    assert found.note["M1"].startswith("supported only with the added models, and inconclusive with the planned")


def test_a_task_at_chance_gets_no_weight():
    """On 2,500 sentences, the margin is 2 points. Balanced folds put the majority class below one half."""
    scores = pd.DataFrame({"task": ["guessed", "learnt", "skewed"], "accuracy": [0.51, 0.53, 0.71]})
    scores = scores.assign(majority=[0.47, 0.5, 0.7], examples=2500)
    assert measures.tasks_at_chance(scores, dict.fromkeys(scores.task, 2)) == ["guessed", "skewed"]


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
        budur, "pretrained_encoders", lambda study, english=False: results(originals if english else translated, SEEDS)
    )
    monkeypatch.setattr(budur, "morphological_parsers", lambda study, subsets: results(parsers, SEEDS))
    monkeypatch.setattr(budur, "human_translations", lambda study: results(human, SEEDS))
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
    # Of these, only B16 compares the two training sets, which are different pairs in this catalog.
    unpaired = judged("budur", data="open-samples").verdict
    assert unpaired[["B15", "B16", "B18"]].tolist() == ["contradicted", "not run", "contradicted"]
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


def test_no_claim_about_trained_models_is_decided_from_one_seed(second_study, monkeypatch):
    monkeypatch.setitem(globals(), "SEEDS", (1,))
    monkeypatch.setitem(HYPOTHESIS_ONLY, "own", 70)  # which would contradict B14
    found = judged("budur", "nli.quality.ratings=simulated")
    assert set(found.verdict) == {"inconclusive", "not run"}
    assert (found.low["B7"] > 0, "one seed" in found.note["B7"]) == (True, True)


def test_the_default_label_is_counted_over_all_seeds(monkeypatch):
    """Of the multilingual model's errors, two thirds are "neutral" and one third "entailment"."""
    human = results({("BERTurk", "own", 1): 0.8, ("BERT-Multi", "own", 1): 0.6}, SEEDS)
    monkeypatch.setattr(budur, "human_translations", lambda study: human)
    finding = budur.BudurTests(studies.load("laptop", "official")).default_label(0.95)
    assert (finding.estimate.effect, finding.weakness) == (pytest.approx(100 / 3, abs=2), "")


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
