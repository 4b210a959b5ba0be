"""The ways in which a feature, or two together, can give the target away."""
