"""The command line."""

import gc
import os
import sys

from feataudit.cli.options import cli

__all__ = ["cli", "main"]


def main() -> None:
    """Owns the process, so it may spare a short run the costs that Python pays for long ones."""
    gc.set_threshold(500_000)  # the imports alone make a third as many objects
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we spread the work ourselves, and idle BLAS threads spin
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by >&-
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    try:
        cli(prog_name="feataudit", windows_expand_args=False)  # a * in --select is no pattern of files
    finally:
        gc.freeze()  # or Python would search every module for garbage on its way out
