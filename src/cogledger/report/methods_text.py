"""The methods text. Each sentence is generated from what the current runs recorded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.families.control import ALL_CONFOUNDERS, CONFOUNDER_METHODS
from cogledger.catalog.inputs import INPUTS
from cogledger.catalog.specs import Family
from cogledger.core.english import join_words
from cogledger.report import methods_data, methods_statistics, methods_validation
from cogledger.report.data import ReportData
from cogledger.report.run_facts import collect_run_facts, format_run_names, list_setting_values
from cogledger.results.record import RunRecord

# The names in a run's `confounders` that are not those of a column of the label table.
CONFOUNDER_DESCRIPTIONS = {
    "time marks": "the presence of time marks",
    **dict.fromkeys(
        ("examiner words", "examiner characters", "examiner utterances"),
        "the length of the examiner's turns",
    ),
    **dict.fromkeys(("examiner seconds", "examiner intervals"), "a second voice's speaking time"),
}


def build_methods_paragraphs(data: ReportData) -> list[str]:
    """Return a paragraph for each topic that applies, which begins with it, then the references."""
    if not data.runs:
        return []
    families = [family for name, family in FAMILIES.items() if data.list_family_runs(name)]
    cited = [family for family in families if family.citation]
    markers = {family.name: f"[{number}]" for number, family in enumerate(cited, 1)}
    ordered = [*cited, *(family for family in families if not family.citation)]
    sentences_by_topic: dict[str, Iterable[str]] = {
        "Data": methods_data.describe_corpora(data),
        "Outcomes": methods_data.describe_outcomes(data),
        "Inputs": methods_data.describe_inputs(data),
        "Models": _describe_models(data, ordered, markers),
        **{
            f"Departures from {markers[family.name]}": _describe_departures(data, family)
            for family in cited
        },
        "Cross-validation": methods_validation.describe_cross_validation(data),
        "Probabilities and thresholds": methods_validation.describe_calibration(data),
        "Test set": methods_validation.describe_test_set(data),
        "Site validation": methods_validation.describe_site_validation(data),
        "External validation": methods_validation.describe_external_validation(data),
        "Metrics": methods_statistics.describe_metrics(data),
        "Comparisons": methods_statistics.describe_comparisons(data),
        "Further analyses": methods_statistics.describe_further_analyses(data),
        "Versions": methods_data.describe_versions(data),
    }
    texts = {topic: " ".join(sentences) for topic, sentences in sentences_by_topic.items()}
    references = [f"{markers[family.name]} {family.citation}" for family in cited]
    return [*(f"{topic}. {text}" for topic, text in texts.items() if text), *references]


def _describe_models(
    data: ReportData, families: list[Family], citation_markers: dict[str, str]
) -> Iterator[str]:
    for family in families:
        runs = sorted(data.list_family_runs(family.name), key=lambda run: run.name)
        marker = citation_markers.get(family.name, "")
        yield from family.describe_methods([run.variant for run in runs], marker)
        yield from _describe_confounders(
            [r for r in runs if r.variant.method in CONFOUNDER_METHODS]
        )


def _describe_confounders(runs: list[RunRecord]) -> Iterator[str]:
    """A confounder is recorded only if it varies, which can differ between targets."""
    names_by_confounders = defaultdict(list)
    for run in runs:
        names = [name for value in list_setting_values([run], "confounders") for name in value]
        items = [CONFOUNDER_DESCRIPTIONS.get(name, name) for name in names]
        items += [
            INPUTS[n].description for n in ("examiner", "background") if n in run.variant.inputs
        ]
        if items:
            names_by_confounders[join_words(list(dict.fromkeys(items)))].append(run.name)
    for confounders, run_names in names_by_confounders.items():
        scope = join_words(run_names) if len(names_by_confounders) > 1 else ALL_CONFOUNDERS
        yield f"The confounders of {scope} were {confounders}."


def _describe_departures(data: ReportData, family: Family) -> Iterator[str]:
    """Yield a sentence for each set of runs that share departures, the largest set first."""
    if family.list_departures is None:
        return
    runs = sorted(data.list_family_runs(family.name), key=lambda run: run.name)
    names_by_clause = defaultdict(list)
    for run in runs:
        for clause in family.list_departures(collect_run_facts(data, run)):
            names_by_clause[clause].append(run.name)
    clauses_by_names = defaultdict(list)
    for clause, names in names_by_clause.items():
        clauses_by_names[tuple(names)].append(clause)
    for run_names, clauses in sorted(clauses_by_names.items(), key=lambda item: -len(item[0])):
        if len(run_names) == len(runs) > 1:
            subject = f"every {family.name} run"
        else:
            subject = format_run_names(data.runs[name] for name in run_names)
        yield f"In {subject}, {'; '.join(clauses)}."
