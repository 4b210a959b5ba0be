"""Carries out `run`, `baseline` and `init`: it opens the sources, audits them and writes the outputs."""
