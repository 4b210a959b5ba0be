"""`feataudit.run` leaves the process that calls it as it was."""

import csv
import gc
import logging
import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from feataudit import FeatauditError, host
from feataudit.engines.duckdb.session import Session
from feataudit.settings import Settings
from tests.support import audit, on

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)), columns=list("abcy"))


def get_process_state():
    return {
        "blas_threads": [pool["num_threads"] for pool in threadpool_info()],
        "csv_field_size_limit": csv.field_size_limit(),
        "environment": dict(os.environ),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "log_levels": [logging.getLogger(name).level for name in ("", "feataudit", "py4j")],
        "numpy_errors": np.geterr(),
        "signal_handlers": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "warning_filters": list(warnings.filters),
        "working_directory": os.getcwd(),
    }


def test_runs_on_two_threads_leave_the_process_unchanged(project, engine):
    path = project.write("t.csv", TABLE)
    checks = ["redundancy", "leakage", "vif"] if engine["engine"] == "duckdb" else ["redundancy"]

    def get_status(_):
        return audit(path, *checks, options=engine | {"target_path": project.out}).status

    expected_status = get_status(None)  # Libraries add warning filters when they are first imported.
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(2) as pool:
        before = get_process_state()
        assert list(pool.map(get_status, range(2))) == [expected_status] * 2
        assert get_process_state() == before
    assert project.sql("SELECT count(*) FROM runs") == [(3,)]


@pytest.mark.parametrize("setting", ["blas_threads", "warning_filters", "environment"])
def test_overlapping_changes_of_a_setting_are_restored(setting):
    """The second thread asks for the change while the first holds it, and ends after the first."""
    has_second_entered = threading.Event()
    has_first_left = threading.Event()

    def change_on_second_thread():
        with change():
            has_second_entered.set()
            has_first_left.wait()

    with ExitStack() as stack, threadpool_limits(3, "blas"):
        change = {
            "blas_threads": Session(Settings(), stack).own_threads,
            "warning_filters": host.ignore_warnings,
            "environment": lambda: host.override_environment({"FEATAUDIT_TEST": "1", "PATH": None}),
        }[setting]
        before = get_process_state()[setting]
        second = threading.Thread(target=change_on_second_thread)
        with change():
            during = get_process_state()[setting]
            second.start()
            has_second_entered.wait(timeout=0.1)
        has_first_left.set()
        second.join()
        assert during != before
        assert get_process_state()[setting] == before


def test_long_csv_cell_is_read_and_the_hosts_limit_is_kept(project):
    project.write("t.csv", "x,note\n1," + "a" * 200_000 + "\n2,b\n3,c\n")
    previous_limit = csv.field_size_limit(1_000)
    try:
        assert audit("t.csv", target=None, columns=[on("note", "not_null")]).results.n.tolist() == [3]
        assert csv.field_size_limit() == 1_000
    finally:
        csv.field_size_limit(previous_limit)


def test_unclosed_quote_is_still_named_by_its_line(project):
    project.write("t.csv", 'x,note\n1,a\n2,"b"c"\n3,"d\n')
    with pytest.raises(FeatauditError, match="line 3 has a quote that is not closed"):
        audit("t.csv", target=None)
