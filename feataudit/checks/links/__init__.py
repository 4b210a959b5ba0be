"""Checks on the link between features and the target."""
