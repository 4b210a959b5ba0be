"""From a table to numbers. Each answer is computed once, and nothing is judged here."""
