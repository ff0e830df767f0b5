"""The planned comparison of arms: does an encoder gain from more target languages, or from more training?

| Arm | Targets | Training |
|---|---|---|
| A | One | Some epochs |
| B | All | As many epochs as A, and so more updates |
| C | One | As many updates as B |
| M, if the profile has it | All, but one for each sentence | As many epochs, and so A's text and updates |

B minus A is the paper's comparison. It is the sum of B minus C, which is due to the targets, and C minus A, which is
due to the updates. It is also the sum of M minus A, which is due to the mix of languages alone, and B minus M,
which is due to more text and updates.
"""

from typing import NamedTuple

import pandas as pd

from polyprobe import stats
from polyprobe.config.marecek import Arms
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import Study, check_study
from polyprobe.studies.marecek.arm_comparisons import LEVEL, compare_arms, compare_by_language, split_by_depth
from polyprobe.studies.marecek.arm_readings import MIXED_GATE, read_arms
from polyprobe.studies.marecek.measures import (
    ADDED_BY_LAYERS,
    IN_EMBEDDINGS,
    PRIMARY,
    PROBING_TASKS,
    measure_models,
    measure_with_training_length,
    measure_without_each_group,
)
from polyprobe.studies.marecek.scenarios import BRIDGE, LONGER, MAIN, MIXED, TRANSFORMER, UNTRAINED, specs

_PARTS = ["BLEU", PROBING_TASKS]


class ArmTables(NamedTuple):
    """The results of `studies.arms`."""

    models: pd.DataFrame
    comparisons: pd.DataFrame
    gates: pd.DataFrame
    by_language: pd.DataFrame

    @property
    def readings(self) -> dict[str, str]:
        """A sentence for each architecture on what its comparisons mean."""
        return read_arms(self.comparisons, self.gates)


def _trained_models(study: Study, kind: str) -> pd.DataFrame:
    languages = ["+".join(spec.languages) for spec in specs(study.profile, kind=kind)]
    return measure_with_training_length(study, kind, _PARTS).assign(languages=languages)


def _models(study: Study) -> pd.DataFrame:
    """The Transformers, and the bridges of the first size that has every scenario."""
    main = _trained_models(study, MAIN)
    tables = [
        main.assign(arm=main.targets.map(lambda targets: "A" if targets == 1 else "B")),
        _trained_models(study, LONGER).assign(arm="C"),
        measure_models(study, UNTRAINED, _PARTS).table.assign(arm=UNTRAINED),
    ]
    if specs(study.profile, kind=MIXED):
        tables.insert(-1, _trained_models(study, MIXED).assign(arm="M"))
    models = pd.concat(tables, ignore_index=True)
    models = models[models.bridge_heads.isin([0, study.profile.bridge.main_sizes()[0]])]
    if PRIMARY not in models or models[PRIMARY].isna().any():
        raise NotAvailable("a task of arms.primary could not be run on every model")
    bleu = list(models.filter(like="BLEU, "))
    columns = [
        "architecture",
        "arm",
        "model",
        "languages",
        "own_seed",
        "updates",
        PRIMARY,
        IN_EMBEDDINGS,
        ADDED_BY_LAYERS,
        *bleu,
    ]
    return models[columns].reset_index(drop=True)


def check_gates(models: pd.DataFrame, settings: Arms, min_bleu: float) -> pd.DataFrame:
    """What each architecture must reach before its scores mean anything. A figure that is missing fails its gate."""
    needed_bleu = {TRANSFORMER: settings.transformer_bleu, BRIDGE: settings.bridge_bleu}
    rows = []
    for architecture, of_architecture in models.groupby("architecture", sort=False):
        trained = of_architecture[of_architecture.arm.isin(["A", "B", "C"])]
        untrained = of_architecture[of_architecture.arm == UNTRAINED]

        mean_bleu = trained[trained.arm == "A"][f"BLEU, {settings.gate_language}"].mean()
        gate = f"Mean BLEU into {settings.gate_language} in arm A"
        needed = needed_bleu[architecture]
        rows.append((architecture, gate, mean_bleu, needed, mean_bleu >= needed))

        lowest_bleu = trained.filter(like="BLEU, ").min(axis=None)
        gate = "Lowest BLEU of any model in any of its languages"
        rows.append((architecture, gate, lowest_bleu, min_bleu, lowest_bleu > min_bleu))

        gain = stats.difference(trained[PRIMARY], untrained[PRIMARY], LEVEL)
        gate = "Trained minus untrained on the primary measure, at the lower end of its 95% interval"
        rows.append((architecture, gate, gain.low, 0.0, gain.low > 0))

        mixed = of_architecture[of_architecture.arm == "M"]
        if len(mixed) > 0:
            gain = stats.difference(mixed[PRIMARY], untrained[PRIMARY], LEVEL)
            rows.append((architecture, MIXED_GATE, gain.low, 0.0, gain.low > 0))
    return pd.DataFrame(rows, columns=["architecture", "gate", "found", "needed", "holds"])


def failed_gates(study: Study) -> dict[str, str]:
    """For each architecture that fails a gate, a sentence that says so. No claim rests on arm M or its gate."""
    if study.profile.arms is None:
        return {}
    gates = check_gates(_models(study), study.profile.arms, study.profile.controls.min_bleu)
    return {
        name: f"the {name} fails a gate of the plan"
        for name in gates.architecture[~gates.holds & (gates.gate != MIXED_GATE)]
    }


def arms(study: Study) -> ArmTables:
    """Compare one target with all targets, at equal epochs and at equal updates, on one primary measure.

    Arm A has one target. Arm B has all targets and as many epochs. Arm C has one target and as many updates as B.
    With `arms.mixed_seeds`, arm M has all targets, but only one for each sentence.

    Args:
        study: From `studies.load`, with a profile that has the section `arms`, such as "captions".

    Returns:
        Four tables, in points from 0 to 100. `models` has a row for each model, untrained ones too, with its `arm`,
        `languages`, `updates`, `primary` measure and BLEU. `comparisons` has the `effect` of B minus A, B minus C and
        C minus A for each architecture, and with arm M of M minus A and B minus M. Each has a 95% interval (`low`,
        `high`) over both models and test sentences, and an `outcome`: above 0, below 0, negligible or inconclusive.
        For Transformers it is split into the effect on the `embeddings` and what the `layers` add, with intervals.
        `gates` has what was `found` and `needed` for each `gate`, and whether it `holds`. `by_language` compares all
        targets with one again, with the `language` held equal, with it as the unit, and for each alone. The attribute
        `readings` says in words what each architecture shows, and rests on `comparisons`.

    Raises:
        NotAvailable: If the profile has no `arms`, or a task of the primary measure cannot be run.

    Examples:
        >>> from polyprobe import studies
        >>> arms = "arms={primary: [Tense], gate_language: de, transformer_bleu: 32, bridge_bleu: 30}"
        >>> changes = [arms, "scenarios={languages: [de, it], targets: [1, 2]}", "bridge.heads=[10]"]
        >>> changes += [f"{name}.training={{updates: null, epochs: 0.02}}" for name in ("transformer", "bridge")]
        >>> changes += ["controls={untrained: [1], other_budget: []}", "corpus.test=10", "compute.workers=1"]
        >>> changes += ["probing={tasks: [Tense], classifier: {max_epochs: 2}}", "decoding.beam=1"]
        >>> tables = studies.arms(studies.load("quick", overrides=changes))
        >>> tables.comparisons.comparison.unique().tolist()
        ['all targets minus one target', 'all targets minus one target trained longer', 'one target trained longer ...']
        >>> bool(tables.gates.holds.any())  # These models have had only a few updates.
        False
    """
    check_study(study)
    settings = study.profile.arms
    if settings is None:
        raise NotAvailable("the profile has no section `arms`")
    models = _models(study)
    kinds = [kind for kind in (MAIN, LONGER, MIXED) if specs(study.profile, kind=kind)]
    partial_scores = pd.concat([measure_without_each_group(study, kind, [PROBING_TASKS]) for kind in kinds])
    comparisons = compare_arms(models, partial_scores, study.profile.controls.bound)
    return ArmTables(
        models=models,
        comparisons=comparisons.join(split_by_depth(models, partial_scores), on=["architecture", "comparison"]),
        gates=check_gates(models, settings, study.profile.controls.min_bleu),
        by_language=compare_by_language(models, partial_scores),
    )
