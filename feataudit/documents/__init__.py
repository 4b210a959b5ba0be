"""YAML files as trees with lines, their templates, and the pydantic models that they fill."""
