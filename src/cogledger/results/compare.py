"""How two runs differ, in their results and in what produced them."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import cast

from cogledger.core.files import JsonValue
from cogledger.evaluation.headline import estimate_headline
from cogledger.evaluation.paired import compute_paired_difference
from cogledger.results.record import RunRecord
from cogledger.results.repository import find_run, read_lineage
from cogledger.results.sets import CROSS_VALIDATION, HELD_OUT_SITES, TEST_SET, EvaluationSet
from cogledger.results.tables import find_run_table, read_predictions_by_set
from cogledger.results.types import Comparison, PairedTest
from cogledger.study.study import Study


def compare_runs(study: Study, first: str, second: str) -> Comparison:
    """Compare two runs by name or id. Raises UserError if their speakers or folds differ."""
    runs = [find_run(study, first), find_run(study, second)]
    tests = _test_on_shared_sets(study, runs)
    first_calls, second_calls = ({entry["id"] for entry in read_lineage(study, r)} for r in runs)
    versions = [{"cogledger": run.code["source"]} | run.code["libraries"] for run in runs]
    comparison: Comparison = {
        "runs": [run.to_metrics() for run in runs],
        **tests[CROSS_VALIDATION],
        "external": {key.corpus: test for key, test in tests.items() if key.corpus},
        "data": _find_differences(*(run.data for run in runs)),
        "params": _find_differences(*(run.params for run in runs)),
        "code": _find_differences(*versions),
        "feature_agreement": _compute_feature_agreement(study, runs),
        "calls": {
            "shared": len(first_calls & second_calls),
            "only_first": sorted(first_calls - second_calls),
            "only_second": sorted(second_calls - first_calls),
        },
    }
    if TEST_SET in tests:
        comparison["test"] = tests[TEST_SET]
    if HELD_OUT_SITES in tests:
        comparison["site"] = tests[HELD_OUT_SITES]
    return comparison


def _test_on_shared_sets(study: Study, runs: list[RunRecord]) -> dict[EvaluationSet, PairedTest]:
    """Return a test for cross-validation, and for each other set whose visits both runs scored."""
    first_tables, second_tables = (read_predictions_by_set(study, run) for run in runs)
    tests = {}
    for key, table in first_tables.items():
        first = estimate_headline(table)
        second = estimate_headline(second_tables[key]) if key in second_tables else None
        if first and second and (key == CROSS_VALIDATION or first.rows.equals(second.rows)):
            tests[key] = cast(PairedTest, asdict(compute_paired_difference(first, second)))
    return tests


def _compute_feature_agreement(study: Study, runs: list[RunRecord]) -> dict[str, float]:
    """Return each discourse feature's correlation between two annotations of the same visits."""
    if runs[0].data.get("discourse") == runs[1].data.get("discourse"):
        return {}
    first, second = (find_run_table(study, run, "features") for run in runs)
    if first is None or second is None:
        return {}
    first, second = (table.set_index(["speaker", "visit"]) for table in (first, second))
    varying = [
        name
        for name in first
        if name in second and min(first[name].nunique(), second[name].nunique()) > 1
    ]
    correlations = first[varying].corrwith(second[varying]).dropna().sort_values()
    return {name: float(value) for name, value in correlations.items()}


def _find_differences(
    first: Mapping[str, JsonValue], second: Mapping[str, JsonValue]
) -> dict[str, list[JsonValue]]:
    pairs = {key: [first.get(key), second.get(key)] for key in {**first, **second}}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
