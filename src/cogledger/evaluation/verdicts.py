"""Whether runs beat their controls, corrected for the number of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cogledger.evaluation.headline import Headline
from cogledger.evaluation.multiplicity import apply_max_t_correction, estimate_selection_bias
from cogledger.evaluation.paired import PairedDifference, compute_paired_difference

SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class ControlTest:
    """A run's test against `control`, the one that it is furthest from beating."""

    control: str
    test: PairedDifference
    corrected_p: float

    @property
    def beats(self) -> bool:
        return self.corrected_p < SIGNIFICANCE_LEVEL


def compute_control_tests(
    estimates: Mapping[str, Headline], controls: Mapping[str, Sequence[str]]
) -> dict[str, ControlTest]:
    """Return the test of each run in `controls`, which names the controls that it must beat.

    A run beats all its controls if it beats the hardest one, so their number needs no correction.
    The runs form one family, even if their targets differ.

    Raises:
        UserError: A run and one of its controls differ in their visits, folds or targets.
    """
    if not (names := sorted(controls)):
        return {}
    hardest = [_find_hardest_control(estimates[n], estimates, controls[n]) for n in names]
    influences = [
        _compute_difference_influences(estimates[name], estimates[control])
        for name, (_, control, _) in zip(names, hardest, strict=True)
    ]
    z_values = np.array([z for z, _, _ in hardest])
    p_values = apply_max_t_correction(z_values, _stack_influences(influences))
    # The two-sided p is a floor, so that no run beats a control with an interval that includes 0.
    return {
        name: ControlTest(control, test, max(float(p_value), test.p))
        for name, (_, control, test), p_value in zip(names, hardest, p_values, strict=True)
    }


def correct_best_estimate(estimates: Sequence[Headline]) -> float:
    """Return the best of `estimates`, which share a target, corrected for its selection."""
    sign = estimates[0].sign
    values = np.array([sign * estimate.value for estimate in estimates])
    # An AUC's variance is taken at the runs' mean, since the winner's own is biased too.
    mean = abs(values.mean())
    errors = np.array([estimate.compute_standard_error(mean) for estimate in estimates])
    influences = _stack_influences([estimate.unit_influences for estimate in estimates])
    corrected = values.max() - estimate_selection_bias(values, errors, influences)
    return sign * float(max(corrected, values.mean()))


def _find_hardest_control(
    run: Headline, estimates: Mapping[str, Headline], control_names: Sequence[str]
) -> tuple[float, str, PairedDifference]:
    """Return the smallest z-value in favor of `run`, with its control and its test."""
    results = []
    for name in control_names:
        test = compute_paired_difference(run, estimates[name])
        z = -ndtri(max(test.p, 1e-300) / 2) * np.sign(run.sign * test.difference)
        results.append((float(z), name, test))
    return min(results, key=lambda result: result[:2])


def _compute_difference_influences(run: Headline, control: Headline) -> pd.Series:
    """Return the influences on the run's advantage, scaled by the advantage's standard error."""
    null_value = (run.value + control.value) / 2
    run_error, control_error = (e.compute_standard_error(null_value) for e in (run, control))
    covariance = run_error * control_error * (run.unit_influences @ control.unit_influences)
    variance = run_error**2 + control_error**2 - 2 * covariance
    influences = run_error * run.unit_influences - control_error * control.unit_influences
    return run.sign * influences / np.sqrt(max(variance, 1e-12))


def _stack_influences(influences: list[pd.Series]) -> np.ndarray:
    """Return a row for each series. A speaker who is not in a run has no influence on it."""
    return pd.concat(influences, axis=1).fillna(0).to_numpy().T
