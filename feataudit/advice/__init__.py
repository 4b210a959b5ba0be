"""Which features to keep, review and drop. Pure: numbers in, advice out."""
