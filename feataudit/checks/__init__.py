"""The base of every check, built in or not: see docs/plugins.md.

A built-in check is one file, named as a spec names it, in a folder for what it looks at.
"""

from feataudit.checks.acceptable import AcceptableCheck, Observation
from feataudit.checks.base import Check, ColumnCheck, ColumnGlobs, Context, Filtered, Finding

__all__ = ["AcceptableCheck", "Check", "ColumnCheck", "ColumnGlobs", "Context", "Filtered", "Finding", "Observation"]
