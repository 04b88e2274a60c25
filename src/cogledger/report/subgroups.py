"""Results by sex, age, education and site, and discourse features by class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogledger.catalog.specs import format_target_key
from cogledger.evaluation.heterogeneity import MIN_SPEAKERS, compute_heterogeneity_p
from cogledger.evaluation.metrics import compute_set_metrics
from cogledger.evaluation.targets import Target
from cogledger.report.blocks import METRIC_LABELS, PValue, Row, Table, get_estimate
from cogledger.report.data import ReportData
from cogledger.report.privacy import WITHHELD
from cogledger.report.scope import Scope
from cogledger.results.record import RunRecord

# Exclusive upper bounds. They are fixed, since a median would disclose a speaker's age.
AGE_GROUPS = {"Under 60": 60, "60 to 69": 70, "70 to 79": 80, "80 and over": np.inf}
EDUCATION_GROUPS = {"Under 9 years": 9, "9 to 12 years": 13, "Over 12 years": np.inf}
SEX_GROUPS = {"female": "Female", "male": "Male"}
UNKNOWN_GROUP = "Not known"
METRICS = {"label": ("auc", "sensitivity", "specificity"), "score": ("rmse", "mae")}
TEST_NAMES = {
    "label": (
        f"Cochran's Q test of equal AUCs in the groups with {MIN_SPEAKERS} or more in each class"
    ),
    "score": (
        f"the Kruskal-Wallis test of the squared errors in the groups of {MIN_SPEAKERS} or more"
    ),
}


def build_subgroup_table(scope: Scope) -> Iterator[Table]:
    """Yield the lead run's metrics by each attribute that has two or more groups."""
    if scope.is_withheld:
        return
    run, name = scope.lead_run, scope.target.name
    speakers = scope.data.all_visits.groupby("speaker")[["sex", "age", "education", "site"]].first()
    groupings = {
        "Sex": speakers["sex"].map(SEX_GROUPS).astype("category"),
        "Age": _bin_values(speakers["age"], AGE_GROUPS),
        "Education": _bin_values(speakers["education"], EDUCATION_GROUPS),
        "Site": _name_sites(scope.data, speakers["site"]),
    }
    predictions = scope.get_predictions(run)
    rows = [
        {"By": attribute, **row}
        for attribute, groups in groupings.items()
        for row in _build_subgroup_rows(scope, predictions, predictions["speaker"].map(groups))
    ]
    if rows:
        caption = (
            f"The predictions of {run.name}, grouped afterwards, with 95% intervals. p is from "
            f"{TEST_NAMES[name]}, and is not corrected for the number of attributes."
        )
        if scope.target.classes:
            caption += " A group that lacks a class has no AUC."
        yield scope.create_table(f"subgroups-{name}", "Subgroups", caption, rows)


def build_site_table(scope: Scope) -> Iterator[Table]:
    """Yield the featured runs' metrics on each held-out site."""
    rows = [
        {"Run": run.name, **row}
        for run in scope.featured_runs
        for row in _build_site_rows(scope, run)
    ]
    if rows and not scope.is_withheld:
        caption = (
            "Each site, as predicted by models fitted on the other sites, with 95% intervals. A "
            "site is absent if too few speakers remain without it. p is from "
            f"{TEST_NAMES[scope.target.name]}."
        )
        yield scope.create_table(f"sites-{scope.target.name}", "Each site", caption, rows)


def build_class_differences_tables(data: ReportData) -> Iterator[Table]:
    """Yield the test of each discourse feature by class, unless a class must be withheld."""
    for key, differences in data.group_differences.items():
        yield from _build_differences_table(data, data.targets[key], differences.dropna(subset="p"))


def _build_differences_table(
    data: ReportData, target: Target, tests: pd.DataFrame
) -> Iterator[Table]:
    speakers = data.select_labeled_visits(target).drop_duplicates("speaker")
    if tests.empty or data.should_withhold(*speakers["class_index"].value_counts()):
        return
    reference_class = tests["against"].iloc[0]
    rows: list[Row] = [
        {
            "Feature": test["feature"],
            "Class": test["class"],
            "Mean": test["mean"],
            f"Mean in {reference_class}": test["mean_against"],
            "Cohen's d": test["cohens_d"],
            "p": PValue(test["p"]),
            "p, Holm": PValue(test["p_holm"]),
        }
        for test in tests.to_dict("records")
    ]
    caption = (
        f"Welch's t-test of each class against {reference_class}, on the training speakers. A "
        f"positive d means a higher mean than in {reference_class}. The table is descriptive, and "
        "is not used for feature selection. Missing and constant features are omitted."
    )
    yield Table(
        format_target_key("group-differences", target.contrast),
        "Discourse features by class",
        caption,
        rows,
    )


def _bin_values(values: pd.Series, upper_bounds: dict[str, float]) -> pd.Series:
    return pd.cut(values, [0, *upper_bounds.values()], right=False, labels=list(upper_bounds))


def _name_sites(data: ReportData, sites: pd.Series) -> pd.Series:
    names = data.site_names
    return sites.map(names).astype(pd.CategoricalDtype(list(names.values())))


def _build_site_rows(scope: Scope, run: RunRecord) -> list[Row]:
    predictions = scope.get_predictions(run)
    return _build_subgroup_rows(scope, predictions, _name_sites(scope.data, predictions["site"]))


def _build_subgroup_rows(scope: Scope, predictions: pd.DataFrame, groups: pd.Series) -> list[Row]:
    """`groups` is categorical, with a value for each row of `predictions`."""
    data, rows = scope.data, []
    subsets = dict(iter(predictions.groupby(groups, observed=True)))
    p_value = compute_heterogeneity_p(subsets.values())
    if groups.isna().any():
        subsets[UNKNOWN_GROUP] = predictions[groups.isna()]
    if len(subsets) < 2:
        return []
    sizes = {name: subset["speaker"].nunique() for name, subset in subsets.items()}
    withheld_groups = _select_withheld_groups(data, sizes)
    for name, subset in subsets.items():
        class_sizes = subset.groupby("truth")["speaker"].nunique() if scope.target.classes else []
        is_withheld = name in withheld_groups or data.should_withhold(*class_sizes)
        metrics = compute_set_metrics(subset, scope.target)
        row: Row = {"Group": name, "Speakers": WITHHELD if name in withheld_groups else sizes[name]}
        for metric in METRICS[scope.target.name]:
            row[METRIC_LABELS[metric]] = WITHHELD if is_withheld else get_estimate(metrics, metric)
        rows.append(row)
    if p_value is not None:
        # With the other groups' results, the p-value would disclose a withheld one.
        has_withheld = any(WITHHELD in row.values() for row in rows)
        rows[0]["p, all groups"] = WITHHELD if has_withheld else PValue(p_value)
    return rows


def _select_withheld_groups(data: ReportData, sizes: dict[str, int]) -> set[str]:
    withheld = {name for name, size in sizes.items() if data.should_withhold(size)}
    # The total minus the published groups would disclose the rest, so the rest must not be small.
    published = [name for name in sizes if name not in withheld]
    if published and data.should_withhold(sum(sizes[name] for name in withheld)):
        withheld.add(min(published, key=sizes.__getitem__))
    return withheld
