"""How names and numbers are spelt, matched and hidden."""
