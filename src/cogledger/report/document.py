"""The report's sections, in order."""

from collections.abc import Callable, Iterable, Iterator

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.families.augmentation import AUGMENTATION
from cogledger.report.ablations import build_ablation_table
from cogledger.report.augmentation import build_augmentation_blocks
from cogledger.report.blocks import Block, Sections
from cogledger.report.clinical import build_clinical_tables
from cogledger.report.cohort import build_cohort_blocks
from cogledger.report.confounding import build_confounding_tables
from cogledger.report.data import ReportData
from cogledger.report.decision_curve import build_decision_curve
from cogledger.report.llm_usage import build_usage_block
from cogledger.report.methods_text import build_methods_paragraphs
from cogledger.report.prediction_charts import build_prediction_charts
from cogledger.report.published import build_published_tables
from cogledger.report.rankings import build_ranking_blocks, build_skipped_runs_table
from cogledger.report.sample_size import build_sample_size_blocks
from cogledger.report.scope import Scope, iterate_scopes
from cogledger.report.subgroups import (
    build_class_differences_tables,
    build_site_table,
    build_subgroup_table,
)
from cogledger.report.summary import build_summary_paragraphs
from cogledger.report.terms import build_term_tables
from cogledger.results.sets import CROSS_VALIDATION, HELD_OUT_SITES

REPORT_TITLE = "Study report"
METHODS_SECTION = "Methods"
# By family: optional blocks that follow its ablation table.
EXTRA_BLOCK_BUILDERS: dict[str, Callable[[ReportData], Iterable[Block]]] = {
    AUGMENTATION.name: build_augmentation_blocks
}


def build_sections(data: ReportData) -> Sections:
    """Return the blocks of each non-empty section, by heading."""
    scopes = list(iterate_scopes(data))
    cv_scopes = [scope for scope in scopes if scope.set == CROSS_VALIDATION]
    sections: Sections = {
        "Summary": [*build_summary_paragraphs(data, scopes)],
        "Cohort": [*build_cohort_blocks(data)],
        **{_format_heading(scope): [*_build_scope_blocks(scope)] for scope in scopes},
        "What the models learned": [b for scope in cv_scopes for b in build_term_tables(scope)],
        "How many more speakers": [b for s in cv_scopes for b in build_sample_size_blocks(s)],
        **_build_family_sections(data),
        "Published figures": [*build_published_tables(data)],
        "Group differences": [*build_class_differences_tables(data)],
        "LLM usage": [build_usage_block(data)],
        "Skipped and failed runs": [*build_skipped_runs_table(data)],
        METHODS_SECTION: [*build_methods_paragraphs(data)],
    }
    return {heading: blocks for heading, blocks in sections.items() if blocks}


def _format_heading(scope: Scope) -> str:
    return f"Predicting the {scope.target_title}, {scope.set.location}"


def _build_scope_blocks(scope: Scope) -> Iterator[Block]:
    yield from build_ranking_blocks(scope)
    if scope.set == HELD_OUT_SITES:
        yield from build_site_table(scope)
        return
    yield from build_confounding_tables(scope)
    yield from build_clinical_tables(scope)
    yield from build_prediction_charts(scope)
    yield from build_decision_curve(scope)
    yield from build_subgroup_table(scope)


def _build_family_sections(data: ReportData) -> Sections:
    sections: Sections = {}
    for name, family in FAMILIES.items():
        if family.ablation:
            blocks = sections.setdefault(family.ablation.title, [])
            blocks += build_ablation_table(data, name, family.ablation)
            if build_extra_blocks := EXTRA_BLOCK_BUILDERS.get(name):
                blocks += build_extra_blocks(data)
    return sections
