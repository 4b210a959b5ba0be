"""Pearson's r: how close the values lie to a line."""

from feataudit.measure.methods.base import Method


class Pearson(Method):
    name, symbol, ranked = "pearson", "Pearson r", False
