"""The tests of the second paper's claims. Their units are a premise with its pairs, and a seed.

Each entry of `claims.yaml` names a method of `BudurTests` as its test's `kind`, and gives that method's arguments.
Every method also gets the `level` of its interval. Accuracies are in points.
"""

import pandas as pd

from polyprobe import nli, stats
from polyprobe.data.nli_pairs import LABELS
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import Study
from polyprobe.stats.bootstrap import bootstrap_rows, unpaired_difference
from polyprobe.studies.budur.comparisons import pair_scores
from polyprobe.studies.budur.error_analysis import first_run
from polyprobe.studies.budur.fine_tuning import pretrained_encoders
from polyprobe.studies.budur.human_test import human_translations
from polyprobe.studies.budur.morphology import NO_PARSER, PARSER_NAMES, morphological_parsers
from polyprobe.studies.budur.quality import ratings
from polyprobe.studies.budur.results import Results
from polyprobe.studies.budur.translation import translated_name
from polyprobe.studies.claim import MISSING_MODEL, OFFICIAL_DATA, Finding

# The paper's tables, by their numbers there.
_TRANSLATED_DATA = 4
_PARSERS = 5
_HUMAN_TEST = 6
_ENGLISH_DATA = 8
_GET_RATINGS = "Use the catalog official, or collect ratings with notebook 10."


def _premise_ids(rated_pairs: pd.DataFrame) -> pd.Series:
    """Ratings are resampled by premise."""
    return rated_pairs.fold + rated_pairs.premise_en


def _control_not_beaten(predictions: pd.DataFrame) -> str | None:
    """The first control that one model does not beat at 95%. Neither control takes any inference."""
    scores = pair_scores(predictions)
    controls = {"the commonest label": scores.commonest_label, "the hypothesis alone": scores.hypothesis_only}
    for name, control in controls.items():
        gain = stats.paired_difference(scores.model, control, scores.premises)
        if not gain.low > 0:  # written so because an interval that is NaN shows no gain either
            return name
    return None


def _with_gates(estimate: stats.Estimate, predictions: pd.DataFrame, untestable: str = "") -> Finding:
    """An estimate from these models. It decides nothing unless each beats the controls, on several seeds."""
    weaknesses = []
    for model, rows in predictions.groupby("model", sort=False):
        control = _control_not_beaten(rows)
        if control:
            weaknesses.append(f"{model} does not clearly beat {control}")
    weaknesses.append(_too_few_seeds(predictions))
    return Finding(estimate, untestable, "; ".join(filter(None, weaknesses)))


def _too_few_seeds(predictions: pd.DataFrame) -> str:
    seed_counts = predictions.groupby(["model", "trained_on"]).seed.nunique()
    return "one seed, so the interval leaves out the noise of training" if seed_counts.min() == 1 else ""


def _paired_finding(first: pd.DataFrame, second: pd.DataFrame, level: float, untestable: str = "") -> Finding:
    """The accuracy of the first predictions minus that of the second, on the same pairs."""
    first_scores = pair_scores(first)
    second_scores = pair_scores(second)
    estimate = stats.paired_difference(first_scores.model, second_scores.model, first_scores.premises, level)
    return _with_gates(estimate, pd.concat([first, second]), untestable)


class BudurTests:
    """The study's results, with a method for each kind of test. A table is computed when a test first needs it."""

    roles = ("nli", "human_test")  # of the catalog
    as_planned = None
    without_each_group = ()  # These tests resample the test pairs themselves.

    def __init__(self, study: Study) -> None:
        self._study = study
        self._tables: dict[int, Results] = {}

    # §3.3: the quality of the translation

    def quality(self, level: float, above: float) -> Finding:
        """The mean score, minus a threshold."""
        scored = self._ratings().dropna(subset="score")
        return Finding(stats.bootstrap_mean(scored.score - above, _premise_ids(scored), level))

    def consistency(self, level: float, of: str, above: float) -> Finding:
        """The percentage of labels that equal the gold label, minus a threshold.

        `of` is "majority" for each pair's majority label. Otherwise every rater's label counts.
        """
        votes = self._ratings().dropna(subset="gold")
        if of == "majority":
            votes = nli.majority_labels(votes).rename(columns={"majority": "label"})
        else:
            votes = votes.dropna(subset="label")
        points = 100 * (votes.label == votes.gold)
        return Finding(stats.bootstrap_mean(points - above, _premise_ids(votes), level))

    def reliability(self, level: float, above: float) -> Finding:
        """ICC(1,k), minus a threshold."""
        scores = self._ratings().pivot(index="item", columns="rater", values="score").to_numpy(float)
        return Finding(bootstrap_rows(lambda items: stats.icc(items)["ICC(1,k)"] - above, scores, level))

    def cause(self, level: float) -> Finding:
        """The mean score of the pairs that lost their label in translation, minus that of the pairs that kept it."""
        pairs = nli.majority_labels(self._ratings()).dropna(subset="score")
        lost_label = pairs[pairs.consistent.eq(False)]
        same_label = pairs[pairs.consistent.eq(True)]
        if lost_label.empty or same_label.empty:
            raise NotAvailable("it needs pairs that lost their label, and pairs that kept it")
        first = (lost_label.score, _premise_ids(lost_label))
        second = (same_label.score, _premise_ids(same_label))
        return Finding(unpaired_difference(first, second, level))

    # §4.1: pretrained encoders

    def ranking(self, level: float, table: int, better: str, worse: str) -> Finding:
        """The accuracy of the model with one role minus that of the model with another, over all the table's pairs."""
        better_model = self._model_with_role(better, table)
        worse_model = self._model_with_role(worse, table)
        rows = self._predictions(table)
        return _paired_finding(rows[rows.model == better_model], rows[rows.model == worse_model], level)

    def difficulty(self, level: float, easier: str, harder: str) -> Finding:
        """The models' mean gain over the hypothesis alone on one data set, minus that gain on another.

        Plain accuracies would differ merely because one data set's hypotheses give more away.
        """
        predictions = [self._predictions_on(easier), self._predictions_on(harder)]
        gains = []
        for rows in predictions:
            scores = pair_scores(rows)
            gains.append((scores.model - scores.hypothesis_only, scores.premises))
        return _with_gates(unpaired_difference(gains[0], gains[1], level), pd.concat(predictions))

    # §4.2: morphological parsers

    def parsers(self, level: float, share: str, needs: int = 0) -> Finding:
        """The mean accuracy of the models on stems, minus that of the model on plain text.

        `share` is "least" or "all" of the training pairs. The claim is tested only if the study has `needs` pairs.
        """
        on_stems, on_plain_text = self._stems_and_plain_text(share)
        pairs = int(self._table(_PARSERS).accuracy.train_pairs.max())
        untestable = ""
        if pairs < needs:
            untestable = f"a large training set is taken as {needs:,} pairs, and this study has {pairs:,}"
        return _paired_finding(on_stems, on_plain_text, level, untestable)

    def fading(self, level: float) -> Finding:
        """The advantage of stems with all the training pairs, minus their advantage with the least."""
        stems_all, plain_all = self._stems_and_plain_text("all")
        stems_least, plain_least = self._stems_and_plain_text("least")
        gain_with_all = pair_scores(stems_all).model - pair_scores(plain_all).model
        gain_with_least = pair_scores(stems_least).model - pair_scores(plain_least).model
        estimate = stats.paired_difference(gain_with_all, gain_with_least, pair_scores(stems_all).premises, level)
        return _with_gates(estimate, pd.concat([stems_least, plain_least]))

    # §4.3: human translations

    def transfer(self, level: float) -> Finding:
        """The models' mean accuracy on the human translation, minus that of the hypothesis alone."""
        rows = self._of_judged_model(self._predictions(_HUMAN_TEST))
        scores = pair_scores(rows)
        gain = stats.paired_difference(scores.model, scores.hypothesis_only, scores.premises, level)
        finding = _with_gates(gain, rows)
        if gain.high < 0:
            # Beating the control is the claim itself here, so clearly falling below it contradicts the claim.
            return finding._replace(weakness=_too_few_seeds(rows))
        return finding

    def translations(self, level: float) -> Finding:
        """The models' mean accuracy after training on the data set's translation, minus that after the other one."""
        rows = self._table(_HUMAN_TEST).predictions
        if rows.trained_on.nunique() < 2:
            raise NotAvailable("it needs models trained on two translations", OFFICIAL_DATA)
        own, other = (predictions for _, predictions in rows.groupby("trained_on", sort=False))
        return _paired_finding(own, other, level, self._unpaired_reason())._replace(remedy=OFFICIAL_DATA)

    def similarity(self, level: float) -> Finding:
        """The models' mean accuracy on the human translation, minus that on their own data set's scored folds."""
        on_human_test = self._of_judged_model(self._predictions(_HUMAN_TEST))
        human = pair_scores(on_human_test)
        on_own_folds = self._predictions_on(self._study.dataset("human_test").trained_on)
        machine = pair_scores(self._of_judged_model(on_own_folds))
        estimate = unpaired_difference((human.model, human.premises), (machine.model, machine.premises), level)
        return _with_gates(estimate, on_human_test)

    def default_label(self, level: float) -> Finding:
        """Among the multilingual model's errors, the share of "neutral" minus that of the next commonest label.

        Only the pairs that the in-language model gets right count.
        """
        in_language = self._model_with_role("target", _HUMAN_TEST)
        multilingual = self._model_with_role("multilingual", _HUMAN_TEST)
        rows = self._predictions(_HUMAN_TEST)
        rows = rows[rows.model.isin([in_language, multilingual])]
        answers = rows.pivot(index=["fold", "row", "premise", "label"], columns=["model", "seed"], values="predicted")
        gold = answers.index.get_level_values("label")
        is_error = answers[in_language].eq(gold, axis=0) & answers[multilingual].ne(gold, axis=0)  # [pair, seed]
        if not is_error.any().all():
            raise NotAvailable("the in-language model is never alone in being right")
        # Each seed's values are scaled so that their mean over all pairs is a percentage of that seed's errors.
        points = {label: (100 * (is_error & (answers[multilingual] == label)) / is_error.mean()).T for label in LABELS}
        neutral = points.pop("neutral")
        next_commonest = max(points.values(), key=lambda values: values.sum(axis=None))
        premises = answers.index.get_level_values("premise")
        return _with_gates(stats.bootstrap_mean(neutral - next_commonest, premises, level), rows)

    def negation(self, level: float) -> Finding:
        """The in-language tokenizer's `excess` over the negated verbs, minus the multilingual one's, in points.

        `excess` is how much more often a tokenizer cuts a verb at its negation suffix than at its other places.
        """
        if self._study.catalog.nli_language != "tr":
            raise NotAvailable("the hypotheses are not Turkish")
        results = self._table(_HUMAN_TEST)
        in_language = first_run(results, self._model_with_role("target", _HUMAN_TEST))
        multilingual = first_run(results, self._model_with_role("multilingual", _HUMAN_TEST))
        hypotheses = in_language.predictions.hypothesis
        first = nli.negation_splits(hypotheses, in_language.tokenizer).excess.to_numpy(float)
        second = nli.negation_splits(hypotheses, multilingual.tokenizer).excess.to_numpy(float)
        if len(first) == 0:
            raise NotAvailable("the hypotheses have no negated Turkish verbs")
        return Finding(stats.paired_difference(100 * first, 100 * second, level=level))

    # The data behind the tests. Each of these raises NotAvailable, with the reason, if the study lacks it.

    def _ratings(self) -> pd.DataFrame:
        if self._study.profile.nli.quality.ratings == "simulated":
            raise NotAvailable("simulated ratings give no verdict", _GET_RATINGS)
        try:
            return ratings(self._study)
        except NotAvailable as error:
            raise NotAvailable(str(error), _GET_RATINGS) from None

    def _table(self, number: int) -> Results:
        if number not in self._tables:
            if number == _PARSERS:
                if not self._study.profile.nli.morphology.parsers:
                    raise NotAvailable("nli.morphology.parsers is empty")
                self._tables[number] = morphological_parsers(self._study, subsets=True)
            elif number == _HUMAN_TEST:
                self._tables[number] = human_translations(self._study)
            else:
                self._tables[number] = pretrained_encoders(self._study, english=number == _ENGLISH_DATA)
        return self._tables[number]

    def _predictions(self, table: int) -> pd.DataFrame:
        """Of Table 6, only those of the models that were trained on the data set's own translation."""
        rows = self._table(table).predictions
        if rows.empty:
            raise NotAvailable("no model was run", MISSING_MODEL)
        if table == _HUMAN_TEST:
            return rows[rows.trained_on == rows.trained_on.iloc[0]]
        return rows

    def _predictions_on(self, dataset_name: str) -> pd.DataFrame:
        """Those of Table 4 on one translated data set."""
        datasets = [dataset for dataset in self._study.catalog.nli if dataset.name == dataset_name]
        if not datasets:
            raise NotAvailable(f"the catalog has no data set called {dataset_name}", OFFICIAL_DATA)
        rows = self._predictions(_TRANSLATED_DATA)
        training_set = translated_name(self._study, datasets[0])
        if training_set not in set(rows.trained_on):
            raise NotAvailable(f"no model was trained on {training_set}")
        return rows[rows.trained_on == training_set]

    def _of_judged_model(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Those of the model that `nli.transfer.judged_model` names, or all of them."""
        transfer = self._study.profile.nli.transfer
        if transfer is None or transfer.judged_model is None:
            return predictions
        return predictions[predictions.model == transfer.judged_model]

    def _model_with_role(self, role: str, table: int) -> str:
        """The name of the profile's first model with this role, which must have been run for this table."""
        results = self._table(table)
        names = [model.name for model in self._study.profile.nli.models if model.role == role]
        if not names:
            raise NotAvailable(f"none of nli.models has the role {role}")
        name = names[0]
        if name not in set(results.predictions.model):
            status = results.accuracy.status[results.accuracy.model == name].iloc[0]
            first_reason = status.removeprefix("not run: ").split(";")[0]
            raise NotAvailable(f"{name}: {first_reason}", MISSING_MODEL)
        return name

    def _stems_and_plain_text(self, share: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The predictions of Table 5's models, after training on the "least" or on "all" of the pairs."""
        rows = self._predictions(_PARSERS)
        if share == "least" and rows.share.nunique() < 2:
            raise NotAvailable("nli.morphology.subsets is empty")
        wanted_share = rows.share.min() if share == "least" else 1
        rows = rows[rows.share == wanted_share]
        on_stems = rows[rows.model.isin(PARSER_NAMES.values())]
        if on_stems.empty:
            raise NotAvailable("no parser was run", MISSING_MODEL)
        return on_stems, rows[rows.model == NO_PARSER]

    def _unpaired_reason(self) -> str:
        if self._study.dataset("human_test").paired:
            return ""
        return "the two training sets are different pairs, and unpaired stand-ins give no verdict"


def _ratings_if_released(study: Study) -> None:
    if study.profile.nli.quality.ratings == "released":
        ratings(study)


def _table_5_if_judged(study: Study) -> None:
    if study.profile.nli.morphology.parsers:
        morphological_parsers(study, subsets=True)


# The verdicts need these, also where the notebooks that show them are not run.
EXPERIMENTS = {"released ratings": _ratings_if_released, "the verdicts on parsers": _table_5_if_judged}
