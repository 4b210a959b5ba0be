"""From YAML files to checked specs and baselines."""
