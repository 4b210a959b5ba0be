"""Checks that count rows, as dbt's tests do."""
