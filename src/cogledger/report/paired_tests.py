"""The paired tests of a table, with Holm's correction for their number."""

from cogledger.evaluation.multiplicity import apply_holm_correction
from cogledger.report.blocks import METRIC_LABELS, Estimate, PValue, Row
from cogledger.report.data import ReportData
from cogledger.results.record import HEADLINE_METRICS, RunRecord

RunPairs = list[tuple[RunRecord, RunRecord]]


def build_paired_test_cells(data: ReportData, pairs: RunPairs) -> list[Row]:
    """Return the cells of each pair's test. The difference is first minus second."""
    tests = [data.compute_paired_test(*pair) for pair in pairs]
    adjusted_p_values = apply_holm_correction([test.p for test in tests])
    return [
        {
            "Difference": Estimate(test.difference, test.low, test.high, signed=True),
            "p": PValue(test.p),
            "p, Holm": PValue(adjusted_p),
        }
        for test, adjusted_p in zip(tests, adjusted_p_values, strict=True)
    ]


def describe_paired_tests(pairs: RunPairs) -> str:
    """Return the part of a caption that explains the columns for `pairs`."""
    target = pairs[0][0].target
    text = (
        f"The difference is in {METRIC_LABELS[HEADLINE_METRICS[target]]} in cross-validation, "
        "paired by speaker. A "
        f"{'positive' if target == 'label' else 'negative'} value favors the run."
    )
    if len(pairs) > 1:
        text += f" Holm's p is adjusted for these {len(pairs)} tests; the 95% intervals are not."
    return text
