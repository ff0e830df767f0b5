"""Every public function says what each argument is, and has an example. `make nbval` runs the examples."""

import importlib
import inspect
import re

import pytest
from reference_tables import PAGES, with_tables

PACKAGES = ["data", "text", "stats", "config", "nmt", "encoders", "probes", "senteval", "nli", "studies", "views"]
PACKAGES += ["behaviour"]


def public_functions():
    for package in PACKAGES:
        module = importlib.import_module(f"polyprobe.{package}")
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.isfunction(member):
                yield pytest.param(member, id=f"{package}.{name}")


@pytest.mark.parametrize("function", list(public_functions()))
def test_arguments_are_documented_and_there_is_an_example(function):
    docstring = inspect.getdoc(function) or ""
    arguments_section = docstring.partition("\nArgs:\n")[2].partition("\n\n")[0]
    documented = re.findall(r"^    \*{0,2}(\w+):", arguments_section, re.MULTILINE)
    assert documented == list(inspect.signature(function).parameters)
    example = docstring.partition("\nExamples:\n")[2]
    assert f"{function.__name__}(" in example
    assert "+SKIP" not in example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reference_page_lists_what_its_names_do(page):
    assert page.read_text("utf-8") == with_tables(page), "Run python tests/docs/reference_tables.py."
