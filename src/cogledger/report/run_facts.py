"""What runs recorded, in the form that the methods text and the published tables may show."""

from collections.abc import Iterable
from typing import Any

from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.catalog.specs import RunFacts, strip_contrast
from cogledger.core.english import format_count, join_words
from cogledger.report.data import ReportData
from cogledger.report.privacy import MIN_GROUP_SIZE, redact_names
from cogledger.results.record import RunRecord
from cogledger.results.sets import TEST_SET
from cogledger.results.tables import find_run_table

MAX_NAMED_RUNS = 5


def collect_run_facts(data: ReportData, run: RunRecord) -> RunFacts:
    """Return the facts from which a family derives the departures of `run` from its paper."""
    is_written = data.visits.loc[data.visits["anchor"], "written"].notna()
    return RunFacts(
        run.variant,
        {key: redact_names(value) for key, value in run.params.items()},
        has_test_result=bool(TEST_SET.get_metrics(run.to_metrics())),
        has_other_taxonomy=_has_other_taxonomy(data, run),
        written_anchor_share=float(is_written.mean()) if len(is_written) else 0,
    )


def list_setting_values(runs: Iterable[RunRecord], key: str) -> list[Any]:
    """Return the distinct values of the setting `key` other than None, without private names."""
    values = [redact_names(run.params.get(key)) for run in runs]
    return sorted({str(v): v for v in values if v is not None}.values(), key=str)


def format_run_names(runs: Iterable[RunRecord]) -> str:
    """Return a phrase of the runs' names without contrasts, or their count if there are many."""
    names = sorted({strip_contrast(run.name) for run in runs})
    return join_words(names) if len(names) <= MAX_NAMED_RUNS else f"{len(names)} of the runs"


def format_speaker_count(data: ReportData, count: int) -> str:
    """Return a phrase such as "12 speakers". An export withholds a small `count`."""
    if data.should_withhold(count):
        return f"fewer than {MIN_GROUP_SIZE} speakers"
    return format_count(count, "speaker")


def _has_other_taxonomy(data: ReportData, run: RunRecord) -> bool:
    # The recorded hash of a taxonomy differs between releases, whereas its topics do not.
    if (sentences := find_run_table(data.study, run, "sentences")) is None:
        return False
    clusters = load_taxonomy("cookie-theft", data.study.root).clusters_by_id.values()
    return not set(sentences["topic"]) <= {topic for c in clusters for topic in c.topics}
