"""Write the HTML report, which opens from disk with no network.

index.html       an introduction, the verdicts, each notebook's findings, and all results in the papers' order
NN_name.html     one notebook in full
params.yaml      the run's settings in full, with its models' revisions pinned
tables/          each table as CSV and as LaTeX
published/       for a demonstration, the findings on real data that come with polyprobe
plotly.min.js    the script that draws the figures, stored once for all pages
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs
from pygments.formatters import HtmlFormatter

from polyprobe import __version__
from polyprobe.drawing.saving import CONFIG
from polyprobe.experiments.study import Study
from polyprobe.folders import shipped_root
from polyprobe.formats.files import write_bytes, write_text
from polyprobe.report._markdown import markdown_to_html
from polyprobe.report.contents import build_report
from polyprobe.report.sections import Section, list_results, without_outdated_results
from polyprobe.report.sources import write_params

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("polyprobe.report"), autoescape=True, trim_blocks=True)
_PUBLISHED_REPORTS = ("captions", "turkish", "languages", "use")  # the folders of reports/ that come with polyprobe
_LINK_OUT_OF_THE_COPY = re.compile(r'<a href="(?!https?:|csv/|#)[^"]*">(.*?)</a>')
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read a CSV file as UTF-8


def write_report(folder: Path, sections: Sequence[Section], study: Study) -> Path:
    """Write the report beside the executed notebooks in `folder`, and return the path of its index.

    A section that is out of date keeps its page and its tables, marked as such. The index links to that page, and shows
    none of its results.
    """
    for section in sections:
        if section.blocks:
            write_text(folder / f"{section.name}.html", _render("notebook.html", section=section))
    _write_tables(folder / "tables", sections)
    write_text(folder / "plotly.min.js", get_plotlyjs())

    current_sections = without_outdated_results(sections)
    report = build_report(current_sections, study)
    published = _copy_published_reports(folder / "published") if report.sources.has_generated_data else []
    index = _render("index.html", study=study, sections=sections, published=published, **report._asdict())
    write_text(folder / "index.html", index)
    write_params(folder, current_sections, study)
    return folder / "index.html"


def _copy_published_reports(folder: Path) -> list[str]:
    """Give each a page with its figures and tables, so that a copy of the report has them too. Return their names."""
    originals = [shipped_root() / "reports" / name for name in _PUBLISHED_REPORTS]
    originals = [original for original in originals if (original / "README.md").is_file()]
    for original in originals:
        for file in [*original.glob("figures/*.png"), *original.glob("csv/*.csv")]:
            write_bytes(folder / file.relative_to(original.parent), file.read_bytes())
        text = markdown_to_html((original / "README.md").read_text("utf-8"))
        page = _render("published.html", name=original.name, text=Markup(_LINK_OUT_OF_THE_COPY.sub(r"\1", text)))
        write_text(folder / original.name / "index.html", page)
    return [original.name for original in originals]


def _write_tables(folder: Path, sections: Sequence[Section]) -> None:
    """Replace the tables that these notebooks had in earlier runs."""
    for section in sections:
        for old_file in folder.glob(f"{section.number}-*"):
            if old_file.suffix in (".csv", ".tex"):
                old_file.unlink()
    for result in list_results(sections):
        table = result.table
        if table:
            write_text(folder / f"{result.name}.csv", _BYTE_ORDER_MARK + table.to_csv())
            write_text(folder / f"{result.name}.tex", table.to_latex(label=result.name))


def _render(template: str, **values: Any) -> str:
    """Fill a template with `values`, and with what base.html needs on every page."""
    code_style = Markup(HtmlFormatter().get_style_defs(".highlight"))
    page = _TEMPLATES.get_template(template)
    return page.render(version=__version__, code_style=code_style, plotly_config=CONFIG, **values)
