"""The decision curve: the net benefit of acting on a run's probabilities."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cogledger.evaluation.clinical import compute_net_benefit
from cogledger.evaluation.intervals import compute_proportion_interval, get_inflation
from cogledger.evaluation.weights import compute_speaker_weights
from cogledger.report.blocks import Chart
from cogledger.report.plots import GRAY, REFERENCE_LINE, get_run_style
from cogledger.report.scope import Scope

THRESHOLDS = np.linspace(0.05, 0.9, 18)


def build_decision_curve(scope: Scope) -> Iterator[Chart]:
    """Yield the chart, if the scope has both negative and positive speakers and may show them."""
    if scope.target.classes and scope.estimates and not scope.has_withheld_class:
        caption = (
            "The net benefit of referring each speaker whose probability of "
            f"{scope.positive_title} "
            "reaches the threshold: true positives per speaker, minus false positives weighted by "
            "the threshold's odds. A run is useful where it lies above both “refer all” and “refer "
            f"none”. The band is the pointwise 95% interval of {scope.lead_run.name}, "
            "at the observed prevalence."
        )
        draw = partial(_draw_curves, scope)
        yield scope.create_chart("decision-curve", "Decision curve", caption, draw, (6.2, 3.6))


def estimate_net_benefit(predictions: pd.DataFrame, negative_class: str) -> np.ndarray:
    """Return three rows: the net benefit at each of THRESHOLDS, and its interval's bounds.

    The interval combines those of the sensitivity and the specificity, at the observed prevalence.
    """
    is_positive = (predictions["truth"] != negative_class).to_numpy()
    weights = compute_speaker_weights(predictions["speaker"].to_numpy())
    inflation = get_inflation(predictions["fold"].iloc[0])
    contributions, maxima = (
        compute_net_benefit(is_positive, probabilities, weights, THRESHOLDS)
        for probabilities in (
            1 - predictions[f"p_{negative_class}"].to_numpy(),
            np.ones(len(weights)),
        )
    )
    margins = []
    for mask in (is_positive, ~is_positive):
        scales = maxima[mask].sum(axis=0)
        rates = contributions[mask].sum(axis=0) / scales
        bounds = np.array(
            [compute_proportion_interval(r, weights[mask].sum(), inflation) for r in rates]
        )
        margins.append(np.sort((bounds.T - rates) * scales, axis=0))
    benefits, (below, above) = contributions.sum(axis=0), np.hypot(*margins)
    return np.array([benefits, benefits - below, benefits + above])


def _draw_curves(scope: Scope, figure: Figure) -> None:
    axes, negative_class = figure.subplots(), next(iter(scope.target.classes))
    for index, run in enumerate(scope.featured_runs):
        benefits, *bounds = estimate_net_benefit(scope.get_predictions(run), negative_class)
        line = get_run_style(index, run.name) | {"marker": "none", "linewidth": 1.2}
        axes.plot(THRESHOLDS, benefits, **line)
        if run is scope.lead_run:
            axes.fill_between(THRESHOLDS, *bounds, color=line["color"], alpha=0.15, linewidth=0)
    all_referred = scope.get_predictions(scope.lead_run).assign(**{f"p_{negative_class}": 0.0})
    benefits = estimate_net_benefit(all_referred, negative_class)[0]
    axes.plot(THRESHOLDS, benefits, color=GRAY, linewidth=0.8, label="refer all")
    axes.axhline(0, **REFERENCE_LINE, label="refer none")
    prevalence = benefits[0] * (1 - THRESHOLDS[0]) + THRESHOLDS[0]
    axes.set(xlabel="Threshold probability", ylabel="Net benefit")
    axes.set_ylim(-0.4 * prevalence, 1.2 * prevalence)
    axes.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
