"""Descriptive statistics of each feature by class. They are not used for feature selection."""

import numpy as np
import pandas as pd
from scipy import stats

from cogledger.evaluation.multiplicity import apply_holm_correction


def compute_group_differences(
    features: pd.DataFrame, speakers: np.ndarray, targets: np.ndarray, classes: list[str]
) -> pd.DataFrame:
    """Return Welch's t-test and Cohen's d of each class against the first, with Holm's correction.

    Each speaker is one observation: the mean of their visits in the class of their first visit.
    `targets` are indices into `classes`.
    """
    first_classes = pd.Series(targets).groupby(speakers).transform("first").to_numpy()
    is_included = targets == first_classes
    speaker_means = (
        features[is_included].groupby([first_classes[is_included], speakers[is_included]]).mean()
    )
    rows = []
    for class_index, name in enumerate(classes[1:], 1):
        for feature in features:
            sample, reference = (speaker_means.loc[i, feature].dropna() for i in (class_index, 0))
            row = {"feature": feature, "class": name, "against": classes[0]}
            row |= {"mean": sample.mean(), "mean_against": reference.mean()}
            rows.append(row | _compare_samples(sample, reference))
    columns = ["feature", "class", "against", "mean", "mean_against", "cohens_d", "t", "p"]
    table = pd.DataFrame(rows, columns=columns).sort_values("p", kind="stable", ignore_index=True)
    p_values = table["p"].dropna()
    corrected = apply_holm_correction(p_values.tolist())
    return table.assign(p_holm=pd.Series(corrected, p_values.index, float))


def _compare_samples(sample: pd.Series, reference: pd.Series) -> dict[str, float]:
    """Return Cohen's d, t and p, or nothing if a sample is too small or neither varies."""
    if not (min(len(sample), len(reference)) > 1 and sample.var() + reference.var() > 1e-20):
        return {}
    test = stats.ttest_ind_from_stats(
        *(sample.mean(), sample.std(), len(sample)),
        *(reference.mean(), reference.std(), len(reference)),
        equal_var=False,
    )
    pooled_variance = np.average(
        [sample.var(), reference.var()], weights=[len(sample) - 1, len(reference) - 1]
    )
    cohens_d = (sample.mean() - reference.mean()) / np.sqrt(pooled_variance)
    return {"cohens_d": cohens_d, "t": test.statistic, "p": test.pvalue}
