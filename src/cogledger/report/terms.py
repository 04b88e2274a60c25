"""What the text models learned. It shows vocabulary, so it is never part of an export."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogledger.catalog.inputs import TEXT, list_outputs
from cogledger.evaluation.calibration import compute_centered_logits
from cogledger.evaluation.weights import compute_speaker_weights
from cogledger.features.words import split_words
from cogledger.inputs.cohort import VISIT_KEY
from cogledger.inputs.speech import compute_visit_measures
from cogledger.inputs.texts import join_visit_texts
from cogledger.report.blocks import Row, Table
from cogledger.report.leaderboard import SWEEP_RUN_PATTERN
from cogledger.report.scope import Scope
from cogledger.results.record import RunRecord
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.tables import find_table

# A word is considered if this many visits have it, and if it is among the most widespread.
MIN_VISITS = 3
MAX_WORDS = 2000
LISTED_WORDS = 6
LISTED_MEASURES = 3


def build_term_tables(scope: Scope) -> Iterator[Table]:
    """Yield each text model's strongest words and measures, and the best single words."""
    runs = [
        run
        for run in scope.methods
        if TEXT in list_outputs(run.variant.inputs) and not SWEEP_RUN_PATTERN.fullmatch(run.name)
    ]
    if (
        scope.data.public
        or not runs
        or (utterances := find_table(scope.data.study, UTTERANCES)) is None
    ):
        return
    view = next(
        (str(r.params["corpus.view"]) for r in runs if "corpus.view" in r.params), "verbatim"
    )
    visits = scope.get_predictions(runs[0]).query("repeat == 0").sort_values(VISIT_KEY)
    visits = visits.merge(join_visit_texts(utterances, view), on=VISIT_KEY)
    if (rates := _compute_word_rates(visits["text"])).empty:
        return
    yield _build_association_table(scope, runs, visits, rates)
    if scope.target.classes:
        yield _build_single_word_table(scope, visits, rates)


def _compute_word_rates(texts: pd.Series) -> pd.DataFrame:
    counts = [Counter(split_words(text)) for text in texts]
    visit_counts = Counter(word for row in counts for word in row)
    words = sorted(w for w, count in visit_counts.most_common(MAX_WORDS) if count >= MIN_VISITS)
    table = pd.DataFrame(counts, columns=words, dtype=float).fillna(0)
    return table.div([max(1, row.total()) for row in counts], axis=0)


def _build_association_table(
    scope: Scope, runs: list[RunRecord], visits: pd.DataFrame, rates: pd.DataFrame
) -> Table:
    measures = compute_visit_measures(visits)
    weights = compute_speaker_weights(visits["speaker"].to_numpy())
    word_scores, measure_scores = (
        _standardize_columns(t, weights) for t in (np.sqrt(rates), measures)
    )
    classes = list(scope.target.classes)
    high, low = (scope.positive_title, classes[0]) if classes else ("a high score", "a low score")
    rows: list[Row] = []
    for run in runs:
        outputs = _standardize_columns(_average_outputs(scope, run).to_frame(), weights).to_numpy()[
            :, 0
        ]
        words, measure_correlations = (
            weights * outputs @ t / weights.sum() for t in (word_scores, measure_scores)
        )
        strongest = measure_correlations[measure_correlations.abs().nlargest(LISTED_MEASURES).index]
        rows.append(
            {
                "Run": run.name,
                f"Words toward {high}": _format_correlations(
                    words[words > 0].nlargest(LISTED_WORDS)
                ),
                f"Words toward {low}": _format_correlations(
                    words[words < 0].nsmallest(LISTED_WORDS)
                ),
                "Measures": _format_correlations(strongest),
            }
        )
    caption = (
        "The words and measures that each text model's held-out predictions follow most closely, "
        f"with their correlation. A positive one points toward {high}. These are not the model's "
        "weights, so they can be compared across methods. A word about the room, the task or the "
        "examiner suggests a confound."
    )
    return scope.create_table(
        f"strongest-terms-{scope.target.name}", "Strongest words and measures", caption, rows
    )


def _build_single_word_table(scope: Scope, visits: pd.DataFrame, rates: pd.DataFrame) -> Table:
    reference, *others = scope.target.classes
    rows: list[Row] = []
    for name in others:
        members = visits[visits["truth"].isin([reference, name])]
        aucs = _compute_word_aucs(members, rates, name)
        held_out = []
        for _, test in members.groupby("fold"):
            if test["truth"].nunique() == 2:
                training_aucs = _compute_word_aucs(members.drop(test.index), rates, name) - 0.5
                word = training_aucs.abs().idxmax()
                auc = _compute_word_aucs(test, rates[[word]], name).item()
                held_out.append(auc if training_aucs[word] > 0 else 1 - auc)
        best, *next_best = (aucs - 0.5).abs().nlargest(4).index
        rows.append(
            {
                "Classes": f"{name} against {reference}",
                "Word": best,
                "More frequent in": name if aucs[best] > 0.5 else reference,
                "AUC": float(max(aucs[best], 1 - aucs[best])),
                "AUC, chosen in each fold": float(np.mean(held_out)) if held_out else None,
                "Next best": ", ".join(f"{w} {max(aucs[w], 1 - aucs[w]):.2f}" for w in next_best),
            }
        )
    caption = (
        f"The AUC of one word's rate alone. The first AUC is the best of {len(rates.columns):,} "
        "words "
        "on all training speakers, so it is optimistic. The second chooses the word without the "
        "fold that it is scored on. A model that does no better may depend on that word."
    )
    return scope.create_table("single-word", "The best single word", caption, rows)


def _compute_word_aucs(visits: pd.DataFrame, rates: pd.DataFrame, positive_class: str) -> pd.Series:
    """A speaker is one observation in each of their classes: the mean rate over those visits."""
    keys = [visits["truth"] == positive_class, visits["speaker"]]
    ranks = rates.loc[visits.index].groupby(keys).mean().rank()
    is_positive = ranks.index.get_level_values(0).to_numpy(bool)
    return (ranks[is_positive].mean() - (is_positive.sum() + 1) / 2) / (~is_positive).sum()


def _average_outputs(scope: Scope, run: RunRecord) -> pd.Series:
    """Return each visit's mean score, or mean log-odds of a positive class, sorted by visit."""
    rows = scope.get_predictions(run)
    if classes := list(scope.target.classes):
        negative = rows[f"p_{classes[0]}"].to_numpy()
        rows = rows.assign(
            prediction=compute_centered_logits(np.column_stack([negative, 1 - negative]))[:, 1]
        )
    return rows.groupby(VISIT_KEY)["prediction"].mean()


def _standardize_columns(table: pd.DataFrame, weights: np.ndarray) -> pd.DataFrame:
    table = table.fillna(table.mean()).fillna(0)
    centered = table - np.average(table, 0, weights)
    stds = np.sqrt(np.average(centered**2, 0, weights))
    return centered / np.where(stds > 1e-9, stds, np.inf)


def _format_correlations(correlations: pd.Series) -> str:
    return ", ".join(
        f"{name}\u00a0{value:+.2f}".replace("\u00a0-", "\u00a0−")
        for name, value in correlations.items()
    )
