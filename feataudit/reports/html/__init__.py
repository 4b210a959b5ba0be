"""report.html: one file, with no script and no request. Its templates escape every value."""

import functools
import re
from contextlib import suppress
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup, escape

from feataudit import limits
from feataudit.errors import explain
from feataudit.reports import changes, rows
from feataudit.reports.html import figures, heatmaps
from feataudit.reports.html.places import Places, fair_share
from feataudit.results import Run
from feataudit.text import words
from feataudit.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")


def render(run: Run) -> str:
    problems = run.problems()
    page = (
        _environment()
        .get_template("page.html")
        .render(
            run=run,
            problems=problems,
            most_findings=fair_share([len(cause.others) for _, cause in problems]),
            places_of={id(audit): Places(audit, f"a{number}") for number, audit in enumerate(run.audits)},
            style=Markup((_TEMPLATES / "style.css").read_text("utf-8")),
            version=__version__,
        )
    )
    return words.visible(page)


def notebook(run: Run) -> str:
    """In a frame of its own, so that the page's style stays out of the notebook's.

    There a link to a place would lead to the notebook's own address, unless the frame is named as its base.
    """
    frame = Markup('<iframe sandbox title="feataudit" srcdoc="{}" style="width:100%;height:640px;border:0"></iframe>')
    return str(frame.format(render(run).replace("<head>", '<head><base href="about:srcdoc">', 1)))


def _remedy(text: str) -> Markup:
    """A paragraph a line, with a command or a spec's key as code."""
    lines = (
        re.sub(r"`([a-z_]+)`|(feataudit baseline.*)", r"<code>\1\2</code>", str(escape(line)))
        for line in text.split("\n")
    )
    return Markup("".join(f"<p class=remedy>{line}</p>" for line in lines))


def _chart(template: str, **values: object) -> Markup:
    """A section that may fail, since the verdicts do not rest on it."""
    try:
        return Markup(_environment().get_template(template).render(values))
    except Exception as error:
        return Markup("<p class=note>A chart is left out. {}</p>").format(explain(error))


class _Bytecode(FileSystemBytecodeCache):
    """Compiling the templates would be a tenth of a small run. They are kept as modules are, if that can be written."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
        bytecode_cache=_Bytecode(str(_TEMPLATES.with_name("__pycache__")), f"%s.{__version__}.jinja"),
    )
    modules = {"figures": figures, "heatmaps": heatmaps, "rows": rows, "changes": changes, "limits": limits}
    environment.globals.update(modules, chart=_chart, remedy=_remedy, fair_share=fair_share, id=id)
    environment.filters.update(
        r=figures.r_text, n="{:,}".format, number=figures.number, p=words.p_value, count=words.count
    )
    return environment
