import re
from pathlib import Path

import pytest

from polyprobe import InputError
from polyprobe.config import load_catalog, load_profile
from polyprobe.config._yaml import parse_yaml
from polyprobe.config.catalog import Catalog
from polyprobe.config.profile import Profile
from polyprobe.settings import schema_keys

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "params").glob("*.yaml")))
def test_shipped_profiles_name_a_valid_catalog(name):
    catalog = load_catalog(load_profile(name).data)
    assert catalog.treebanks if name in ("languages", "use") else catalog.parallel.corpora


def test_a_mistyped_key_gives_its_line_and_the_right_key(write):
    path = write("mine.yaml", "extends: quick\ncorpus:\n  dev: 5\n  mergs: 10\n")
    with pytest.raises(InputError, match=r"mine.yaml, line 4: unknown key 'corpus.mergs'. Did you mean 'merges'\?"):
        load_profile(path)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("head=40", "unknown key 'head'"),
        ("merges=40", "Did you mean 'corpus.merges'"),
        ("bridge.head=[40]", "Did you mean 'heads'"),
        ("corpus.merges=many", "setting 'corpus.merges=many': 'corpus.merges' cannot be 'many'"),
        ("corpus.merges=true", "valid integer"),
        ("corpus.merges", "Write key=value"),
        ("probing.tasks=[Tens]", "Did you mean 'Tense'"),
        ("transformer.training.epochs=2", "either updates or epochs"),
        ("transformer.model.heads=5", "multiple of heads"),
        ("scenarios.targets=[6]", "may not exceed"),
        ("seeds=[1, 1]", "none twice"),
        ("structural.layers=[9]", "encoder_layers"),
    ],
)
def test_bad_overrides(override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_profile("quick", [override])


def test_overrides_change_only_what_they_name():
    changed = load_profile("quick", "bridge.heads=[40]; bridge.training.learning_rate=1e-4")
    assert (changed.bridge.heads, changed.bridge.training.learning_rate) == ([40], 0.0001)
    assert changed.bridge.model == load_profile("quick").bridge.model


def test_a_profile_inherits_the_whole_recipe(write):
    assert load_profile(write("mine.yaml", "extends: laptop")).transformer == load_profile("laptop").transformer
    plain = load_profile("laptop-plain").transformer.training
    assert (plain.learning_rate, plain.muon_rate, plain.output_sample) == (0.004, None, None)


def test_no_is_norwegian():
    scenarios = load_profile("paper", ["scenarios.languages=[no, sv]"]).scenarios
    assert scenarios.languages == ["no", "sv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: quick\nseeds: [1]\nseeds: [2]\n", "line 3: 'seeds' is given twice"),
        ("extends: quick\nseeds: [1\ndata: x\n", "line 3: not valid YAML"),
        ("extends: quik\n", "Did you mean 'quick'"),
        ("extends: mine.yaml\n", "in a circle"),
        ("data: builtin\n", "'seeds' is missing"),
        ("", "a profile is a mapping"),
    ],
)
def test_bad_profiles(write, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_profile(write("mine.yaml", text))


def test_catalog_keys_are_checked_inside_lists(write):
    path = write("mine.yaml", "probing:\n  - name: mine\n    files:\n      Lenght: a.txt\n")
    with pytest.raises(InputError, match=r"line 4: .*Did you mean 'Length'"):
        load_catalog(path)


def test_a_catalog_root_is_relative_to_its_file_unless_its_variable_is_set(write, tmp_path, monkeypatch):
    path = write("a/mine.yaml", "root: ../files\nroot_variable: MY_FILES\n")
    assert Path(load_catalog(path).root) == (tmp_path / "files").resolve()
    assert (
        Path(load_catalog(write("b/c/child.yaml", "extends: ../../a/mine.yaml")).root) == (tmp_path / "files").resolve()
    )
    monkeypatch.setenv("MY_FILES", str(tmp_path / "other"))
    assert Path(load_catalog(path).root) == (tmp_path / "other").resolve()


def test_paper_yaml_states_and_attributes_every_setting():
    text = (ROOT / "params" / "paper.yaml").read_text()
    unset_sections = {"own", "models", "arms", "others", "treebanks", "pair_sets", "transfer"}
    keys = [key for key in schema_keys(Profile) if key != ("name",) and not unset_sections & set(key[:-1])]
    keys = [key for key in keys if key[:2] != ("use", "pretraining") or len(key) == 2]
    sections = {key[:-1] for key in keys}
    _, places = parse_yaml(text, "")
    lines = text.split("\n")
    for key in keys:
        if key not in sections:
            line_number = int(places[key].split()[-1])
            assert re.search("# (paper|ours)", lines[line_number - 1]), key


@pytest.mark.parametrize(("schema", "page"), [(Profile, "settings.md"), (Catalog, "data.md")])
def test_every_key_is_documented(schema, page):
    text = (ROOT / "docs" / page).read_text()
    assert [key for key in schema_keys(schema) if not re.search(rf"[`.]{key[-1]}[`.]", text)] == []
