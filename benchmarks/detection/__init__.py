"""How many faults the gate that `init` drafts finds in real tables, and how often it fails on sound ones."""
