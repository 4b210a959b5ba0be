"""Checks that compare the table with its baseline, or with a reference table."""
