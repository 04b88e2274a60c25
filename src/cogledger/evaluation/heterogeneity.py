"""Whether one run performs differently in subgroups of speakers."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cogledger.evaluation.headline import estimate_headline

# A subgroup with fewer speakers in a class is too small for the chi-squared approximation.
MIN_SPEAKERS = 3


def compute_heterogeneity_p(subsets: Iterable[pd.DataFrame]) -> float | None:
    """Return the p-value for equal performance, or None if fewer than two subsets are large enough.

    AUCs get Cochran's Q, with each variance taken at their common value. Scores get the
    Kruskal-Wallis test of each speaker's squared error.
    """
    pairs = [
        (rows, estimate)
        for rows in subsets
        if (estimate := estimate_headline(rows))
        and round(min(estimate.class_sizes, default=len(estimate.influences))) >= MIN_SPEAKERS
    ]
    if len(pairs) < 2:
        return None
    if pairs[0][1].metric == "rmse":
        from scipy.stats import kruskal

        errors = [
            ((rows["prediction"] - rows["truth"]) ** 2).groupby(rows["speaker"]).mean().dropna()
            for rows, _ in pairs
        ]
        return float(kruskal(*errors).pvalue) if pd.concat(errors).nunique() > 1 else 1.0
    values = np.array([estimate.value for _, estimate in pairs])

    def compute_precisions(auc: float) -> np.ndarray:
        errors = np.array([estimate.compute_standard_error(auc) for _, estimate in pairs])
        return 1 / errors.clip(min=1e-6) ** 2

    common = float(np.average(values, weights=compute_precisions(0.5)))
    return float(chdtrc(len(values) - 1, compute_precisions(common) @ (values - common) ** 2))
