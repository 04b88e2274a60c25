"""The chart of real and rewritten speech in embedding space."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy.linalg import eigh
from threadpoolctl import threadpool_limits

from cogledger.core.hashing import hash_values
from cogledger.inputs.texts import join_visit_texts
from cogledger.report.blocks import Chart
from cogledger.report.data import ReportData
from cogledger.report.plots import COLORS, add_legend_below, draw_scatter
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.schemas.synthetic import REWRITES, SYNTHETIC_VECTORS, get_vectors_schema
from cogledger.study.tables import read_table


def build_embedding_chart(data: ReportData) -> Iterator[Chart]:
    """Yield the chart if a run read rewrites. It has a point per visit, so it is never public."""
    study = data.study
    run = next((run for run in data.runs.values() if "rewrites" in run.variant.inputs), None)
    if data.public or run is None or not (study.root / SYNTHETIC_VECTORS.path).exists():
        return
    # The table of real vectors also has written answers and test speakers, which have no rewrites.
    rewritten_visits = read_table(study, REWRITES)[["speaker", "visit"]].drop_duplicates()
    visit_texts = join_visit_texts(read_table(study, UTTERANCES), str(run.params["corpus.view"]))
    text_hashes = visit_texts.merge(rewritten_visits)["text"].map(hash_values)
    real = read_table(study, get_vectors_schema("embedding"))
    real_vectors = np.stack(real[real["text"].isin(text_hashes)]["vector"])
    synthetic_vectors = np.stack(read_table(study, SYNTHETIC_VECTORS)["vector"])
    caption = (
        "Sentence embeddings on their first two principal components. Each point is a visit or a "
        "rewrite. Separate clusters mean that the rewrites differ from real speech, so a model "
        "trained on them may not generalize."
    )
    draw = partial(_draw_principal_components, real_vectors, synthetic_vectors)
    yield Chart(
        "embeddings",
        "Real against synthetic speech",
        caption,
        draw,
        (5.2, 4),
        "the training speakers",
    )


def _draw_principal_components(real: np.ndarray, synthetic: np.ndarray, figure: Figure) -> None:
    vectors = np.vstack([real, synthetic], dtype=float)
    vectors -= vectors.mean(axis=0)
    with threadpool_limits(1):
        eigenvalues, eigenvectors = eigh(vectors.T @ vectors)
        # `eigh` sorts in ascending order.
        x, y = (vectors @ eigenvectors[:, :-3:-1]).T
    axes, real_count = figure.subplots(), len(real)
    draw_scatter(axes, x[real_count:], y[real_count:], COLORS[1], marker="^", label="Rewrites")
    draw_scatter(axes, x[:real_count], y[:real_count], COLORS[0], label="Real speech")
    first_share, second_share = eigenvalues[:-3:-1] / eigenvalues.sum()
    axes.set_xlabel(f"First component ({first_share:.0%} of the variance)")
    axes.set_ylabel(f"Second component ({second_share:.0%})")
    add_legend_below(figure, axes, 2)
    for handle in figure.legends[0].get_lines():
        handle.set(alpha=1, markersize=5)
