"""The page that `predict --explain` writes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cogledger.core.english import join_words
from cogledger.evaluation.contract import FusionExplanation
from cogledger.features.recurrence import RecurrencePlotter, encode_characters
from cogledger.report.blocks import Block, Chart, Row, Sections, Table
from cogledger.report.explain_features import build_feature_blocks
from cogledger.report.page import render_page
from cogledger.report.plots import COLORS, MAX_FIGURE_WIDTH, REFERENCE_LINE, render_chart
from cogledger.report.provenance import NO_INTERVAL_NOTE, describe_probabilities
from cogledger.results.prediction import PredictionResult
from cogledger.results.record import RunRecord
from cogledger.results.types import Prediction

NOTICE = (
    "This is not a diagnosis. It is the output of a research model, which can be wrong about any "
    "one person, especially for speech that differs from its training corpus. Keep this page as "
    "private as the speech."
)
MAX_IMAGE_SIZE = 256  # Pixels.
PLOTTER_SETTINGS = ("dimension", "delay", "threshold")
SENTENCE_COLUMNS = ("text", "cluster", "topic", "confidence", "fluency")


def render_explanation_page(
    run: RunRecord, results: list[PredictionResult], training_features: pd.DataFrame | None
) -> str:
    """Return an HTML page with a section for each of `results`.

    Args:
        run: The run whose model made the predictions.
        results: The predictions, with their intermediate values.
        training_features: The discourse features and `truth` of the run's training visits, or
            None if the run reads no annotations.
    """
    sections: Sections = {
        f"{number}. {result.prediction['file']}": [
            *_describe_prediction(run, result.prediction),
            *_build_recurrence_chart(run, result.text),
            *_build_transcript_blocks(result),
            *_build_attention_chart(run, result),
            *build_feature_blocks(run, result.features, training_features),
        ]
        for number, result in enumerate(results, 1)
    }

    def render_svg(chart: Chart) -> bytes:
        return render_chart(chart, False, ["svg"])["svg"]

    return render_page(f"Predictions of {run.name}", NOTICE, sections, run.synthetic, render_svg)


def _describe_prediction(run: RunRecord, prediction: Prediction) -> Iterator[str]:
    predicted = prediction["prediction"]
    if probabilities := prediction.get("probabilities"):
        details = join_words([f"{value:.2f} for {name}" for name, value in probabilities.items()])
        yield (
            f"The model predicts {predicted}, with probabilities of {details}. "
            f"{describe_probabilities(prediction)}"
        )
    elif interval := prediction["interval"]:
        yield (
            f"The model predicts {predicted:.1f}, between {interval[0]:.1f} and {interval[1]:.1f}."
        )
    else:
        yield f"The model predicts {predicted:.1f}. {NO_INTERVAL_NOTE}"
    if prediction.get("unlike_training"):
        yield "This speech is unlike the training corpus. Do not rely on the prediction."
    speaker_count = run.cohort["speakers"]
    yield f"In cross-validation on {speaker_count:,} speakers, run {run.id} had {run.headline}."


def _build_recurrence_chart(run: RunRecord, text: str | None) -> Iterator[Chart]:
    if not text:
        return
    is_model_input = run.family == "recurrence"
    setting_names = PLOTTER_SETTINGS if is_model_input else ()
    plotter = RecurrencePlotter(**{name: run.variant.settings[name] for name in setting_names})
    length = len(encode_characters(text))
    caption = (
        "A dark pixel marks two positions in the text with the same characters. A line parallel "
        "to the diagonal is a repeated passage, and a block is a repetitive passage."
    )
    if length > MAX_IMAGE_SIZE:
        caption += " Each pixel is the mean of a patch, which blurs short repetitions."
    if not is_model_input:
        caption += " This run does not read the plot."
    draw = partial(
        _draw_recurrence, plotter.render_image(text, min(MAX_IMAGE_SIZE, length)), length
    )
    yield Chart("recurrence", "Recurrence plot", caption, draw, (5, 4.2))


def _draw_recurrence(image: np.ndarray, length: int, figure: Figure) -> None:
    axes = figure.subplots()
    # The diagonal always recurs, and would otherwise dominate the color scale.
    max_rate = np.triu(image, 1).max() or 1
    extent = (0, length, 0, length)
    mappable = axes.imshow(
        image, "Greys", vmin=0, vmax=max_rate, origin="lower", extent=extent, interpolation="none"
    )
    figure.colorbar(mappable, label="Share that recurs", shrink=0.7)
    axes.set(xlabel="Character", ylabel="Character")


def _build_transcript_blocks(result: PredictionResult) -> Iterator[Block]:
    if (sentences := result.sentences) is None or sentences.empty:
        if result.text:
            yield f"Transcript: {result.text}"
        return
    caption = (
        "Each point is a sentence, in the row of its topic cluster. A return to a row is a "
        "revisit. Each row is labeled with its most frequent topic in this transcript."
    )
    main_topics = sentences.groupby("cluster")["topic"].agg(lambda topics: topics.mode().iloc[0])
    draw = partial(_draw_topics, list(sentences["cluster"]), main_topics.to_dict())
    size = (MAX_FIGURE_WIDTH, 1 + 0.2 * sentences["cluster"].nunique())
    yield Chart("topics", "Topics along the transcript", caption, draw, size)

    cells = sentences.filter(SENTENCE_COLUMNS).astype(object).where(pd.notna, None)
    rows: list[Row] = [
        {"Sentence": number} | {name.capitalize(): value for name, value in row.items()}
        for number, row in enumerate(cells.to_dict("records"), 1)
    ]
    caption = "A model produced the annotations, and they can be wrong."
    yield Table("sentences", "Transcript", caption, rows)


def _draw_topics(clusters: list[str], main_topics: dict[str, str], figure: Figure) -> None:
    names = sorted(set(clusters), key=lambda name: (len(name), name))
    axes, sentence_numbers = figure.subplots(), range(1, len(clusters) + 1)
    row_indices = [names.index(cluster) for cluster in clusters]
    axes.plot(sentence_numbers, row_indices, color="#bbbbbb", linewidth=0.8)
    axes.plot(sentence_numbers, row_indices, "o", color=COLORS[0])
    axes.set_yticks(range(len(names)), [f"{name} ({main_topics[name]})" for name in names], size=8)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set(xlabel="Sentence", ylim=(len(names) - 0.5, -0.5))


def _build_attention_chart(run: RunRecord, result: PredictionResult) -> Iterator[Chart]:
    explanation = result.explanation
    if not result.segments or explanation is None or "attention" not in explanation:
        return
    caption = (
        "Within each speech segment, attention above 1 marks the frames with more than average "
        "weight. It shows which frames the network weighted, and not why. Below is each segment's "
        f"probability of {run.classes[-1]}."
    )
    if has_gate := "gate" in explanation:
        caption += " The gate is 1 for acoustic input only, and 0 for discourse features only."
    draw = partial(_draw_attention, np.array(result.segments) / 1000, explanation)
    size = (MAX_FIGURE_WIDTH, 4.2 if has_gate else 3.2)
    yield Chart("attention", "Attention over time", caption, draw, size)


def _draw_attention(segments_s: np.ndarray, explanation: FusionExplanation, figure: Figure) -> None:
    segment_values = {"Probability": [values[-1] for values in explanation["probabilities"]]}
    if "gate" in explanation:
        segment_values["Gate"] = explanation["gate"]
    top_panel, *lower_panels = figure.subplots(1 + len(segment_values), sharex=True)
    for (start, end), weights in zip(segments_s, explanation["attention"], strict=True):
        edges = np.linspace(start, end, len(weights) + 1)
        top_panel.stairs(np.multiply(weights, len(weights)), edges, fill=True, color=COLORS[0])
    top_panel.axhline(1, **REFERENCE_LINE | {"color": "black", "zorder": 3})
    top_panel.set_ylabel("Attention")
    for axes, (name, values) in zip(lower_panels, segment_values.items(), strict=True):
        axes.hlines(values, *segments_s.T, color=COLORS[0], linewidth=2)
        axes.axhline(0.5, **REFERENCE_LINE)
        axes.set(ylabel=name, ylim=(-0.05, 1.05))
    lower_panels[-1].set_xlabel("Seconds into the recording")
