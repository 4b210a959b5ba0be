"""Builds SQL as text: each engine's dialect, and a SELECT of typed columns. Nothing here runs it."""
