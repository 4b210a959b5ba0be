"""The commands and their options. Everything heavy is imported only once a command runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from feataudit.cli.process import DEBUG, Command
from feataudit.measure import methods
from feataudit.text import credentials
from feataudit.version import __version__

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_PATH = click.Path(path_type=Path)


def _options(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


_plugins = click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE", help="Checks of your own: a .py file, or a module's name."
)
_specs = _options(
    click.argument("paths", nargs=-1),
    _plugins,
    click.option("--vars", metavar="YAML", help="Values for {{ var('x') }}, such as '{path: data.csv}'."),
)
_SELECTORS = "an audit, a check's type, name or id, a column, or tag:NAME"
_select = click.option("-s", "--select", multiple=True, metavar="WHAT", help=f"Only these: {_SELECTORS}.")
_exclude = click.option("--exclude", multiple=True, metavar="WHAT", help="All but these, written as for --select.")
_engine = _options(
    click.option("--engine", type=click.Choice(["duckdb", "spark"]), default="duckdb", help="Default: duckdb."),
    click.option("--spark-master", metavar="URL", help="Overrides the master in Spark's own configuration."),
)
_resources = _options(
    click.option("--threads", type=click.IntRange(1, 1024), metavar="N", help="Default: every core."),
    click.option("--memory-limit", metavar="SIZE", help="Such as 2GB. Default: 80% of what is available."),
)
_OUTPUTS = "target/feataudit"
_stored = _options(
    click.option("--target-path", type=_PATH, default=_OUTPUTS, help=f"The folder for outputs. Default: {_OUTPUTS}."),
    click.option("--db", type=_PATH, help="The results file. Default: results.duckdb in that folder."),
)


class _Commands(click.Group):
    """A `run` that stops at its options must not leave the last run's verdict standing."""

    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        with self._retracting(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with self._retracting(ctx):
            return super().invoke(ctx)

    @contextmanager
    def _retracting(self, ctx: click.Context) -> Iterator[None]:
        try:
            yield
        except click.UsageError as error:
            arguments, message = ctx.meta["arguments"], error.format_message()
            for argument in arguments:
                message = message.replace(argument, credentials.redacted(argument))
            if next((word for word in arguments if word in self.commands), None) in ("run", "test"):
                from feataudit.runner.outputs import Outputs

                lenient = click.Command(None, params=[p for p in run.params if p.name in ("target_path", "junit")])
                given = lenient.make_context(
                    None, arguments, resilient_parsing=True, ignore_unknown_options=True
                ).params
                Outputs(given["target_path"] or Outputs.folder, junit=given["junit"]).begin(message)
            raise error if message == error.format_message() else click.UsageError(message, error.ctx) from None


@click.group(
    cls=_Commands, params=[DEBUG], context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="feataudit")
def cli() -> None:
    """dbt tests for ML feature tables.

    \b
      feataudit init data/train.csv --target price   draft a spec and a baseline
      feataudit run                                  check every spec in audits/
      feataudit baseline --reason "both are needed"  accept today's findings

    Exit code 0: nothing failed. 1: a check failed. 2: something could not be run or written.
    """


@cli.command()
@_options(_specs, _select, _exclude)
@click.option("--warn-error", is_flag=True, help="Fail on warnings too.")
@click.option("-x", "--fail-fast", is_flag=True, help="Skip what follows the first failure.")
@click.option("--store-failures", is_flag=True, help="Keep the failing rows in the results file.")
@click.option("--all-pairs", is_flag=True, help="Compute and store every pair's correlation.")
@click.option("--now", metavar="TIME", help="The present for `freshness`, such as 2026-05-12T06:00:00Z.")
@_stored
@click.option("--junit", type=_PATH, help="The JUnit file. Default: junit.xml in that folder.")
@click.option("--no-html", is_flag=True, help="Do not write report.html.")
@_options(_resources, _engine)
@click.option("-q", "--quiet", is_flag=True, help="Print only the problems and the totals.")
def run(
    paths: tuple[str, ...],
    target_path: Path,
    db: Path | None,
    junit: Path | None,
    no_html: bool,
    quiet: bool,
    **options: Any,
) -> int:
    """Run specs, or folders of specs. Default: audits/.

    \b
      feataudit run audits/churn.yml
      feataudit run --select redundancy --vars '{path: data/june.parquet}'
    """
    from feataudit.runner.outputs import Outputs

    outputs = Outputs(target_path, db, junit, not no_html)
    outputs.begin()  # before the slow imports, in which a kill would leave the last verdict standing
    from feataudit.cli import commands

    return commands.run(paths, outputs, quiet, options)


cli.add_command(Command("test", callback=run.callback, params=run.params, help="The same as run."))


@cli.command()
@_options(_specs, _select)
@click.option("--reason", metavar="TEXT", help="Why the findings are accepted. Stored beside each.")
@click.option("--refresh", is_flag=True, help="Measure everything again, and keep the reasons.")
@_options(_resources, _engine)
def baseline(paths: tuple[str, ...], reason: str | None, refresh: bool, **options: Any) -> int:
    """Accept today's findings, so that only new ones fail.

    Writes SPEC.baseline.yml beside each spec. Commit it.

    \b
      feataudit baseline --reason "the model is regularised"
      feataudit baseline audits/churn.yml --select tenure_days --reason "moving to days"
    """
    from feataudit.cli import commands

    return commands.baseline(paths, reason, refresh, options)


def _types(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    types = {name: kind for name, _, kind in (text.rpartition("=") for text in given)}
    if "" in types or set(types.values()) - {"number", "category", "date"}:
        raise click.BadParameter("write COLUMN=number, COLUMN=category or COLUMN=date.")
    return types


@cli.command()
@click.argument("data")
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@click.option("--positive", metavar="VALUE", help="The target's class that counts as 1.")
@click.option(
    "--method", type=click.Choice(methods.NAMES), default=methods.DEFAULT, help=f"Default: {methods.DEFAULT}."
)
@click.option("--exclude", multiple=True, metavar="COLUMN", help="A column, or a glob, that is not a feature.")
@click.option(
    "--type", "types", multiple=True, metavar="COLUMN=TYPE", callback=_types, help="number, category or date."
)
@click.option("--dir", "folder", type=_PATH, default="audits", help="Where to write. Default: audits.")
@click.option("--table", help="The table, where DATA is a database: a DuckDB or SQLite file, or a URL.")
@click.option("--query", metavar="SELECT", help="In place of --table.")
@click.option("--driver", metavar="NAME", help="The installed ADBC driver, where DATA is another database's URI.")
@click.option("--iceberg", is_flag=True, help="DATA is the Iceberg catalog that has --table.")
@click.option("--timeout", type=int, metavar="SECONDS", help="For how long a server may send nothing.")
@click.option("--sheet", help="The sheet, where DATA is a workbook.")
@click.option("--encoding", help="Any Python codec. Default: utf-8.")
@click.option("--delimiter", help="The character between cells.")
@click.option("--decimal", help="The decimal mark.")
@click.option("--thousands", help="The mark between groups of digits.")
@click.option("--skip-rows", type=int, help="The number of lines above the header.")
@click.option("--header/--no-header", default=None, help="Whether the first line names the columns.")
@click.option("--header-rows", type=int, help="The rows of the header, such as 2 for names and units.")
@click.option("--skip-footer", type=int, help="The number of filled lines under the table.")
@click.option("--null-values", multiple=True, metavar="CELL", help="A cell that means missing. Repeat for more.")
@_resources
def init(data: str, folder: Path, **options: Any) -> int:
    """Report on a table's features, and draft a spec and a baseline.

    \b
      feataudit init data/train.parquet --target price
      feataudit init sensors.csv --target ozone --null-values -200
      feataudit init "$WAREHOUSE_URL" --table ml.features --target churned
      feataudit init s3://bucket/features --target churned
    """
    choices = {key: options.pop(key) for key in ("target", "positive", "method", "exclude", "types")}
    resources = {key: options.pop(key) for key in ("threads", "memory_limit")}
    from feataudit.cli import commands

    return commands.init(data, folder, options, choices, resources)


@cli.command()
@_options(_specs, _engine)
def validate(paths: tuple[str, ...], **options: Any) -> int:
    """Check specs against their sources' headers, without reading rows."""
    from feataudit.cli import commands

    return commands.validate(paths, options)


@cli.command()
@_options(_specs, _select, _exclude)
def ls(paths: tuple[str, ...], **options: Any) -> int:
    """List the checks that a run would make."""
    from feataudit.cli import commands

    return commands.ls(paths, options)


@cli.command()
@click.argument("audits", nargs=-1)
@click.option(
    "-n", "--runs", type=click.IntRange(1), default=8, metavar="N", help="How many of the last runs. Default: 8."
)
@click.option("--feature", "features", multiple=True, metavar="COLUMN", help="Only this feature's r.")
@_stored
def history(audits: tuple[str, ...], runs: int, features: tuple[str, ...], target_path: Path, db: Path | None) -> int:
    """Show how verdicts and correlations moved across stored runs."""
    from feataudit.cli import commands

    return commands.history(audits, db or target_path / "results.duckdb", runs, features)


@cli.command()
@_plugins
def schema(plugins: tuple[str, ...]) -> int:
    """Print a spec's JSON Schema, for completion and help in editors.

    \b
      feataudit schema > audits/schema.json
    """
    from feataudit.cli import commands

    return commands.schema(plugins)
