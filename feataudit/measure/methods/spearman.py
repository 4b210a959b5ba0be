"""Spearman's r: Pearson's, of the average ranks on the rows that a pair shares."""

import numpy as np

from feataudit.measure.methods.base import FewRows, Method
from feataudit.stats import Array, OneOrMany, significance


class Spearman(Method):
    name, symbol, ranked = "spearman", "Spearman r", True

    def standard_error(self, r: OneOrMany, n: OneOrMany) -> OneOrMany:
        """Bonett and Wright's."""
        return significance.standard_error(1 + r * r / 2, n - 3)

    def p_values(self, pairs: Array, rows: FewRows) -> Array:
        """On a few rows Student's t is far off, and p is counted over all their orders."""
        found = super().p_values(pairs, rows)
        for i in np.flatnonzero((pairs["n"] <= significance.EXACT_ROWS) & ~np.isnan(found)).tolist():
            found[i] = significance.exact_spearman_p(*rows(i))
        return found
