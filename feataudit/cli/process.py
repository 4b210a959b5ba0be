"""What every command shares: its exit code, its answer to a signal, and `--debug`."""

import logging
import signal
import sys
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any, NoReturn

import click

from feataudit import log
from feataudit.errors import explain
from feataudit.reports import terminal
from feataudit.text import hiding
from feataudit.version import __version__

_ERROR, _INTERRUPTED = 2, 130


class Command(click.Command):
    """Exits with the code that its function returns. Whatever that raises becomes one message."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if DEBUG not in self.params:
            self.params.append(DEBUG)

    @hiding.for_one_run()
    def invoke(self, ctx: click.Context) -> NoReturn:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
        try:
            _defer_numpys_tools()
            code = super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            log.failure(interrupt)
            click.echo("Interrupted.", err=True)
            code = _INTERRUPTED
        except Exception as error:
            terminal.complain(explain(error))
            code = _ERROR
        finally:
            signal.signal(signal.SIGTERM, previous)
        sys.exit(code)


def _defer_numpys_tools() -> None:
    """scipy touches all of NumPy's modules. These two are a tenth of a small run, so they load when first used."""
    import numpy

    for name in ("f2py", "testing"):
        if f"numpy.{name}" not in sys.modules and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        first, *rest = map(terminal.safe, record.getMessage().split("\n"))
        start = terminal.dim(f"DEBUG {record.relativeCreated / 1000:7.3f}")
        terminal.echo(f"{start} {first}", *(f"{'':14}{line}" for line in rest), err=True)


def _start_log(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted or "log" in ctx.meta:  # it may stand both before and after the command
        return
    from importlib.metadata import version

    ctx.meta["log"], level = (handler := _Stderr()), log.logger.level
    ctx.find_root().call_on_close(lambda: log.logger.removeHandler(handler))
    ctx.find_root().call_on_close(lambda: log.logger.setLevel(level))
    log.logger.addHandler(handler)
    log.logger.setLevel(logging.DEBUG)
    libraries = f"DuckDB {version('duckdb')}, NumPy {version('numpy')}"
    log.debug(f"feataudit {__version__}, {libraries}, Python {sys.version.split()[0]} on {sys.platform}")


_HELP = "Log each statement with its time, and tracebacks."
DEBUG = click.Option(
    ["--debug"],
    is_flag=True,
    envvar="FEATAUDIT_DEBUG",
    show_envvar=True,
    expose_value=False,
    callback=_start_log,
    help=_HELP,
)
