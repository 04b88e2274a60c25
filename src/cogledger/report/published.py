"""The papers' published results beside the study's, if the corpus and the task are the same."""

from collections.abc import Iterator
from itertools import permutations

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.specs import Family, PublishedResults
from cogledger.evaluation.targets import Target
from cogledger.report.blocks import Row, Table, get_estimate
from cogledger.report.data import ReportData
from cogledger.report.privacy import WITHHELD
from cogledger.report.run_facts import collect_run_facts
from cogledger.report.scope import Scope, iterate_scopes
from cogledger.results.record import RunRecord
from cogledger.results.sets import CROSS_VALIDATION, TEST_SET

DEPARTURES_COLUMN = "Departures from the paper"
TEST_PREFIX = f"{TEST_SET.kind}_"


def build_published_tables(data: ReportData) -> Iterator[Table]:
    """Yield a table for each family with published results on this corpus and a run to compare.

    The first is named "published", and each further one "published-<family>".
    """
    if data.synthetic:
        return
    is_first = True
    for family in FAMILIES.values():
        results = family.published_results.get(data.corpus["layout"])
        if results and (rows := list(_build_rows(data, family, results))):
            name = "published" if is_first else f"published-{family.name}"
            yield Table(name, "Published results", results.caption, rows)
            is_first = False


def _build_rows(data: ReportData, family: Family, results: PublishedResults) -> Iterator[Row]:
    scopes = [scope for scope in iterate_scopes(data) if _is_paper_task(scope.target, results)]
    for scope in (scope for scope in scopes if scope.set == CROSS_VALIDATION):
        metric_set = TEST_SET if results.metric.startswith(TEST_PREFIX) else CROSS_VALIDATION
        scored = next((s for s in scopes if s.target == scope.target and s.set == metric_set), None)
        for name, published_value in results.values.items():
            if (run := scope.find_run(name)) is None:
                continue
            facts = collect_run_facts(data, run)
            if results.is_comparable and not results.is_comparable(facts):
                continue
            row: Row = {"Run": run.name, "Published": published_value, "Here": "not scored"}
            clauses = list(family.list_departures(facts)) if family.list_departures else []
            if scored and run in scored.runs:
                estimate = get_estimate(run.metrics, results.metric)
                row["Here"] = WITHHELD if scored.is_withheld else estimate
                clauses += _compare_speaker_counts(scored, run, results)
            yield row | {DEPARTURES_COLUMN: "; ".join(clauses) or None}


def _is_paper_task(target: Target, results: PublishedResults) -> bool:
    """The classes may be in any order, which changes neither the AUC nor the macro F1."""
    if not results.classes:
        return True
    return len(target.classes) == len(results.classes) and any(
        all(
            set(labels) <= set(allowed)
            for labels, allowed in zip(order, results.classes, strict=True)
        )
        for order in permutations(target.classes.values())
    )


def _compare_speaker_counts(
    scope: Scope, run: RunRecord, results: PublishedResults
) -> Iterator[str]:
    count = scope.get_predictions(run)["speaker"].nunique()
    if results.speaker_count not in (None, count) and not scope.is_withheld:
        yield f"the number of speakers scored was {count:,} instead of {results.speaker_count:,}"
