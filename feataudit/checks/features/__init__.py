"""Checks on how features repeat each other."""
