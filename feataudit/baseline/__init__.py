"""What a team has accepted: the entries, their file, the state of a finding, and the update."""
