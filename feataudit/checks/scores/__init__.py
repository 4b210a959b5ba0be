"""Checks on the score of a fitted model."""
