"""A notebook must not use a setting that it says it ignores. `make nbval` runs this on the notebooks' store."""

import inspect
import re
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest

from polyprobe import NotAvailable, studies
from polyprobe.report.inputs import read_declaration

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


class Unusable:
    def __getattr__(self, name):
        pytest.fail(f"'{name}' was read from an ignored setting")

    def __eq__(self, other):
        pytest.fail("an ignored setting was compared")

    def __bool__(self):
        pytest.fail("an ignored setting was tested")


def without(section, dotted_keys):
    for dotted_key in dotted_keys:
        name, _, inner_key = dotted_key.partition(".")
        value = without(getattr(section, name), [inner_key]) if inner_key else Unusable()
        section = section.model_copy(update={name: value})
    return section


def needs_only_a_study(function):
    _, *others = inspect.signature(function).parameters.values()
    return all(other.default is not other.empty for other in others)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_its_experiments_need_none_of_them(path):
    ignored = [key for key in read_declaration(path).ignores if not key.startswith("catalog.")]
    code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    assert [key for key in ignored if f"study.profile.{key}" in code] == []

    study = studies.load()
    study.profile = without(study.profile, ignored)
    names = set(re.findall(r"studies\.(\w+)\(study[,)]", code))
    for experiment in filter(needs_only_a_study, (getattr(studies, name) for name in sorted(names))):
        with suppress(NotAvailable):
            experiment(study)
