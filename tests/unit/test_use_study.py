"""The study of what models use: its jobs, its plan and its table, on a model with random weights."""

import pandas as pd
import pytest
from pages import write_tiny_bert

from polyprobe import InputError, behaviour, studies, views
from polyprobe.behaviour.scores import token_scores


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("use")
    write_tiny_bert(folder / "bert", layers=2)

    def with_layers(layers, *overrides):
        model = f"{{name: B, source: {folder / 'bert'}, layers: {layers}, subwords: last, method: masked-word}}"
        treebanks = "[{language: en}, {language: de}, {language: tr}]"
        settings = [f"use.models=[{model}]", f"use.treebanks={treebanks}", "use.pairs=30", *overrides]
        return studies.load("quick", overrides=settings)

    return with_layers


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_study_gives_what_the_functions_give(load):
    study = load([1])
    effects = studies.use_effects(study)
    assert effects.groupby("language").edit.agg(list).to_dict() == {
        "de": ["erase", "flip", "steer", "random"],
        "en": ["erase", "flip", "random"],
    }
    assert studies.agreement_counts(study).status.iloc[-1].startswith("not run: No subject of this treebank has Number")

    encoder, task, pairs = studies.use_inputs(study)
    assert {row.written[row.index].lower() for row in task.itertuples(index=False)}.isdisjoint({"sleeps", "sleep"})
    assert set(pairs.sentence_id).isdisjoint(task.sentence_id[task.split == "train"])
    direct = behaviour.use(encoder, task, pairs, 1, "masked-word")
    pd.testing.assert_frame_equal(
        effects.query("language == 'en'")[direct.columns], direct, atol=1e-4, check_dtype=False
    )

    figure = views.readable_and_used(studies.use_probes(study), effects, "Number", "")
    [flipped, _] = (line for line in figure.data if line.name == "flipped")
    assert flipped.y == pytest.approx([100 * direct.change[1]], abs=0.01)


def test_the_plan_refuses_a_layer_that_a_model_lacks(load):
    with pytest.raises(InputError, match="B has the layers 0 to 2, not 3"):
        studies.plan(load([3], "notebooks=[16]"))


def test_an_edit_enters_the_keys_of_a_models_jobs(tmp_path):
    write_tiny_bert(tmp_path / "bert", layers=2)
    model = studies.your_model(studies.load("quick"), tmp_path / "bert")
    first, again, other = (model.edited(behaviour.silence([(1, head)])) for head in (1, 1, 2))
    keys = [probed._structural_jobs(probed._with_each_seed())[0].job.key for probed in (model, first, again, other)]
    assert keys[1] == keys[2]
    assert len(set(keys)) == 3
    assert [edit.heads for edit in other.encoder.edits] == [((1, 2),)]


def test_the_explorers_preferences_are_those_of_minimal_pairs(load):
    encoder, task, _ = studies.use_inputs(load([1]))
    pair = pd.DataFrame({"good": ["The <b> dogs sleep."], "bad": ["The <b> dogs sleeps."]})
    explorer = views.use_explorer(encoder, task, pair.good[0], pair.bad[0])

    def preference(model):
        return f"{behaviour.minimal_pairs(model, pair).eval('good_score - bad_score').item():+.2f}"

    explorer._click_cell(0, 1, 4)
    flipped = encoder.edited(behaviour.flip(encoder, task, 1).only(4))
    assert f"unedited {preference(encoder)}; edited {preference(flipped)};" in explorer.figure.layout.title.text
    assert list(explorer.figure.data[3].y) == [round(-token.score, 3) for token in token_scores(flipped, pair.good[0])]
    explorer._click_cell(1, 0, 1)
    silenced = encoder.edited(behaviour.silence([(1, 2)]))
    assert list(explorer.figure.data[3].y) == [round(-token.score, 3) for token in token_scores(silenced, pair.good[0])]
