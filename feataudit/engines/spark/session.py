"""Finds or starts Spark, and turns its failures into one line."""

import logging
import os
import re
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from feataudit import host, log
from feataudit.errors import EngineError, FeatauditError
from feataudit.sql.spark import MEANING

_SETTINGS = MEANING | {
    "spark.sql.caseSensitive": "false",
    "spark.sql.csv.parser.columnPruning.enabled": "false",  # or a ragged row would go unseen
    "spark.sql.execution.arrow.maxBytesPerBatch": "32m",
    "spark.sql.files.ignoreCorruptFiles": "false",  # part of a table must not pass for the whole
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.runSQLOnFiles": "false",  # a spec's SQL opens no file,
    "spark.sql.variable.substitute": "false",  # and reads no ${env:...}
}
_AMBIENT = ("SPARK_HOME", "SPARK_CONF_DIR", "SPARK_REMOTE", "MASTER", "PYSPARK_GATEWAY_PORT", "PYSPARK_SUBMIT_ARGS")
_IGNORED_WARNINGS = (
    "PySpark does not yet fully support pandas",  # only Arrow is used
    "The SQL config .*escapedStringLiterals",  # we only hold it at its default
)
_SILENCED_LOGGERS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger", "py4j")


class SparkError(EngineError):
    """Spark refused or failed a job."""


@contextmanager
def _silence_pyspark() -> Iterator[None]:
    """Hold back PySpark's warnings and its logs of the errors that we report ourselves."""
    with host.ignore_warnings(*_IGNORED_WARNINGS), ExitStack() as stack:
        for logger in map(logging.getLogger, _SILENCED_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@_silence_pyspark()
def start(master: str | None) -> Any:
    try:
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise FeatauditError(
            "--engine spark needs the `spark` extra. Install it with: pip install 'pyspark[connect]'"
        ) from error
    if active := SparkSession.getActiveSession():
        return active

    builder, address = SparkSession.builder.appName("feataudit"), master or os.environ.get("SPARK_REMOTE", "")
    _knock(address)
    if address.startswith("sc://"):
        with translated():
            return builder.remote(address).getOrCreate()
    java = os.path.join(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else "java"
    if not shutil.which(java):
        raise FeatauditError(
            f"--engine spark needs Java 17 or later, and `{java}` was not found. Install it, or set JAVA_HOME."
        )
    environment: dict[str, str | None] = {}
    if master:
        environment["SPARK_REMOTE"] = None
        builder = builder.master(master)
    is_configured = any(name in os.environ and name not in environment for name in _AMBIENT)
    if (master or "local").startswith("local") and not is_configured:
        environment["PYSPARK_PYTHON"] = os.environ.get("PYSPARK_PYTHON", sys.executable)
        environment["SPARK_LOCAL_IP"] = os.environ.get("SPARK_LOCAL_IP", "127.0.0.1")
        quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.driver.host": "127.0.0.1"}
        builder = builder.config(map=quiet | {"spark.driver.memory": "4g"})
    with tempfile.TemporaryFile() as output, host.override_environment(environment):
        try:
            with _stderr_to(output.fileno()), translated():  # the JVM inherits it, and its traces stay there
                return builder.getOrCreate()
        except SparkError as error:
            output.seek(0)
            said = re.search(r"(?m)^.*(Error|Exception)\b.*$", output.read().decode(errors="replace"))
            cause = said[0][:300] if said and "GATEWAY" in str(error) else error
            raise FeatauditError(
                f"Spark did not start ({cause}). Check the master, and that Java is 17 or later."
            ) from error


def _knock(address: str) -> None:
    """Spark itself would retry an unreachable master for minutes."""
    if not (match := re.match(r"(spark|sc)://([^/;]+)", address)):
        return
    for place in match[2].split(","):
        host_name, _, port = place.rpartition(":") if re.search(r":\d+$", place) else (place, "", "15002")
        with suppress(OSError), socket.create_connection((host_name.strip("[]"), int(port)), timeout=10):
            return
    raise FeatauditError(f"nothing answers at {match[0]}. Check the address, and that Spark is running there.")


@contextmanager
def _stderr_to(descriptor: int) -> Iterator[None]:
    saved = os.dup(2)
    os.dup2(descriptor, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def configured(spark: Any) -> Iterator[None]:
    """The session may be the user's own, so its settings are put back. Runs on other threads wait for that."""
    with host.STATE_LOCK, _silence_pyspark(), ExitStack() as stack:
        for key, value in _SETTINGS.items():
            before = spark.conf.get(key, None)
            spark.conf.set(key, value)
            restore = (spark.conf.set, key, before) if before else (spark.conf.unset, key)
            stack.callback(quietly, *restore)
        yield


def rows_of(spark: Any, sql: str) -> list[tuple[Any, ...]]:
    with log.timed(sql), translated():
        return [tuple(row) for row in spark.sql(sql).collect()]


def plan_of(spark: Any, sql: str) -> Any:
    """A DataFrame. Its rows are computed, and timed, in the job that uses it."""
    with log.timed(f"Plan: {sql}"):
        return spark.sql(sql)


@contextmanager
def job(name: str) -> Iterator[None]:
    with log.timed(f"Spark job: {name}"), translated():
        yield


def quietly(tidy: Any, *arguments: Any) -> None:
    """Tidying up after a lost cluster must not hide why it was lost."""
    with suppress(SparkError), translated():
        tidy(*arguments)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        library = type(error).__module__.partition(".")[0]
        if library not in ("pyspark", "py4j", "grpc") and not isinstance(error, ConnectionError):
            raise
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        causes = [line for line in lines if re.match(r"(Caused by)?: |\w+(Error|Exception): ", line)]
        causes = causes or [line for line in lines if re.match(r"\[[A-Z_.]+\]", line)][:1] or lines or [""]
        cause = re.sub(r"^(Caused by)?: |([a-z]\w*\.){2,}\w+: | SQLSTATE.*|Malformed CSV record: .*", "", causes[-1])
        summary = _summarize_data_error(error, cause)
        raise SparkError(f"Spark: {cause[:500]}", summary) from None  # its whole message may quote a row or a secret


def _summarize_data_error(error: Exception, cause: str) -> str | None:
    """Return the error condition that `cause` starts with, or the class of `error`; None if it can quote no cell."""
    if isinstance(error, ConnectionError) or type(error).__name__ in ("AnalysisException", "ParseException"):
        return None
    condition = re.match(r"\[[A-Z_.]+\]", cause)
    return f"Spark raised {condition[0] if condition else type(error).__name__}"
