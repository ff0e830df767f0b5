"""Give each section of docs/reference a table of its names, so that the pages say something without the site."""

import inspect
import pkgutil
import re
from pathlib import Path

PAGES = sorted((Path(__file__).parents[2] / "docs" / "reference").glob("*.md"))
HEADER = "| Name | What it is or does |\n|---|---|\n"


def row(name):
    member = pkgutil.resolve_name(name)
    summary = " ".join(inspect.getdoc(member).split("\n\n")[0].split())
    shown = name.rpartition(".")[2]
    if inspect.isfunction(member):
        parameters = inspect.signature(member).parameters.values()
        needed = [p.name for p in parameters if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]
        shown += f"({', '.join(needed + ['…'] * (len(needed) < len(parameters)))})"
    return f"| `{shown}` | {summary} |\n"


def with_table(section):
    section = re.sub(re.escape(HEADER) + r"(\|.*\n)*\n", "", section)
    rows = "".join(map(row, re.findall(r"^::: (\S+)", section, re.MULTILINE)))
    return section.replace("::: ", f"{HEADER}{rows}\n::: ", 1)


def with_tables(page):
    return "".join(map(with_table, re.split(r"(?m)^(?=## )", page.read_text("utf-8"))))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_tables(page), "utf-8")
