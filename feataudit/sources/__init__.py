"""Where a table comes from, and how its files are laid out. No engine is needed here."""
