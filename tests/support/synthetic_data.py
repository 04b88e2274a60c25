"""Synthetic visits and inputs for the runner, with an adjustable signal.

tests/gpu imports this under Python 3.12 and without icu4py, so features are imported on use.
"""

from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cogledger.catalog.inputs import INPUTS as INPUT_SPECS
from cogledger.catalog.params import parse_params
from cogledger.catalog.selection import select_variants
from cogledger.core.executor.cached import CachedExecutor
from cogledger.evaluation.contract import Rewrite, Rows, TrainingData
from cogledger.evaluation.dataset import Dataset, arrange_folds
from cogledger.evaluation.folds import create_inner_folds, create_outer_folds
from cogledger.evaluation.lineage import CallOrigin
from cogledger.evaluation.metrics import compute_metrics
from cogledger.evaluation.runner import Runner
from cogledger.evaluation.targets import Target
from cogledger.evaluation.weights import compute_speaker_weights
from cogledger.methods.fusion.curated import CURATED_FEATURES

DIMENSIONS = 12
# The leading dimensions of a visit's vector, which depend on its score.
SIGNAL_DIMENSIONS = 4
MEASURES_FUNCTION = "cogledger.features.measures:compute_text_measures"
CLASSES = {"Control": ["Control"], "AD": ["AD"]}


class UncachedExecutor(CachedExecutor):
    """Runs every task in this process, without a store."""

    def run_tasks(self, kind, tasks, description, previous=None):
        with threadpool_limits(1):
            return [task.function() for task in tasks]

    def run_task(self, kind, task):
        return task.function()


def select_variant(name, **settings):
    """Return the run `name` under `settings`, without the controls that are selected with it."""
    variants = select_variants(parse_params(settings | {"runs": [name]}))
    return next(variant for variant in variants if variant.name == name)


def create_runner(variant, data):
    return Runner(variant, data, "code", UncachedExecutor(None))


def evaluate_variant(variant, data):
    return create_runner(variant, data).evaluate()


def cross_validate(variant, data):
    """Return the cross-validated metrics, without the cost of the final model."""
    splits = [split for split in data.iterate_splits() if not split.is_final]
    return compute_metrics(create_runner(variant, data).predict_splits(splits, ""), data.target)


def fit_split(variant, data, split):
    with threadpool_limits(1):
        return create_runner(variant, data).fit(split)


def is_same_model(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def create_target(name, folds=5, repeats=1, seed=0):
    options = {"classes": CLASSES} if name == "label" else {"minority_below": 28}
    return Target(name, folds, repeats, seed, **options)


def create_visits(seed, speaker_count=30, signal=1.0, visit_count=1):
    """Return a visits table with a `text` and a `vector` column, and `visits` rows per speaker.

    A speaker's visits resemble each other. With a `signal` of 0, they are independent of the label.
    """
    random = np.random.default_rng(seed)
    is_patient = random.permutation(speaker_count) < speaker_count * 0.45
    scores = (30 - random.poisson(1 + 5 * is_patient)).astype(float)
    rows = []
    for index, score in enumerate(scores):
        speaker_vector = random.normal(size=DIMENSIONS)
        speaker_vector[:SIGNAL_DIMENSIONS] += signal * (27 - score) / 3
        words = [f"w{word}" for word in random.integers(200, size=15)]
        words += ["um"] * int(signal * (30 - score))
        rows += [
            {
                "speaker": f"s{index:04}",
                "visit": str(visit),
                "label": "AD" if is_patient[index] else "Control",
                "score": score,
                "split": "train",
                "anchor": visit == 0,
                "text": " ".join(random.permutation(words)),
                "vector": speaker_vector + 0.1 * random.normal(size=DIMENSIONS),
            }
            for visit in range(visit_count)
        ]
    return pd.DataFrame(rows)


def create_gaussian_visits(seed, class_sizes, distance):
    """Return visits whose `vector` is standard normal, with class means `distance` apart.

    `class_sizes` has the number of speakers of each label. The means lie on one line.
    """
    indices = np.repeat(np.arange(len(class_sizes)), list(class_sizes.values()))
    vectors = np.random.default_rng(seed).normal(size=(len(indices), DIMENSIONS))
    vectors[:, :SIGNAL_DIMENSIONS] += distance / SIGNAL_DIMENSIONS**0.5 * indices[:, None]
    speakers, labels = [f"s{i:04}" for i in range(len(indices))], np.array(list(class_sizes))
    return pd.DataFrame({"speaker": speakers, "visit": "0", "split": "train"}).assign(
        label=labels[indices], vector=list(vectors)
    )


def create_repetitive_visits(seed, pattern, speaker_count=40):
    """Return visits whose classes repeat equally many words, and differ only in their order.

    With the `pattern` "echoing", patients repeat phrases immediately. With "retelling", they repeat
    the whole text. Controls' repeats are shuffled.
    """
    random = np.random.default_rng(seed)
    letters, frequencies = list("etaoinshrdlcumwfgypbvk"), 1 / np.arange(3, 25)
    words = [
        "".join(random.choice(letters, length, p=frequencies / frequencies.sum()))
        for length in random.integers(2, 8, 300)
    ]

    def create_text(is_patient):
        phrases = [" ".join(random.choice(words, 4)) for _ in range(random.integers(14, 26))]
        if pattern == "echoing":
            units = [phrase for phrase in phrases for _ in range(random.integers(1, 3))]
        else:
            units = " ".join(phrases * 2).split()
        return " ".join(units if is_patient else random.permutation(units))

    visits = create_visits(seed, speaker_count, signal=0)
    return visits.assign(text=[create_text(label == "AD") for label in visits["label"]])


@dataclass(eq=False)
class InMemorySegment:
    """A substitute for `Segment` that holds its frames in memory."""

    values: np.ndarray

    frame_count = property(lambda self: len(self.values))
    hashed_values = property(lambda self: (self.values.tobytes(),))

    def load_frames(self):
        return self.values


def _stack_vectors(rows):
    return np.stack(rows["vector"])


def _create_rewrites(row):
    noise = np.random.default_rng(int(row.speaker[1:])).normal(size=(7, DIMENSIONS))
    return [
        Rewrite(
            CallOrigin("rewrite", f"call{style}", row.speaker),
            f"style{style}",
            row.vector + noise[style] / 2,
        )
        for style in range(7 if row.anchor else 0)
    ]


def _create_segments(rows):
    noise = np.random.default_rng(0).normal(size=(2, 4, DIMENSIONS)) / 4
    segments = (
        [InMemorySegment((vector + frames).astype(np.float16)) for frames in noise]
        for vector in rows["vector"]
    )
    return np.fromiter(segments, object)


def _create_discourse_features(rows):
    names = [*sorted(CURATED_FEATURES)[: DIMENSIONS - 2], "avg_fluency", "meta_ratio"]
    return pd.DataFrame(_stack_vectors(rows), columns=names).assign(min_fluency=np.nan)


def _apply_text_function(path, rows):
    return pd.DataFrame(map(resolve_name(path), rows["text"]))


def _count_terms(function_name, rows):
    return resolve_name(f"cogledger.features.counts:{function_name}")(rows["text"])


# The inputs for which the default of `create_input` has the wrong type or shape.
INPUT_FACTORIES = {
    "text": lambda rows: rows["text"].to_numpy(object),
    **dict.fromkeys(
        ["words", "examiner", "metadata"], lambda rows: _count_terms("count_words", rows)
    ),
    "characters": lambda rows: _count_terms("count_character_ngrams", rows),
    "measures": lambda rows: _apply_text_function(MEASURES_FUNCTION, rows),
    **dict.fromkeys(
        ["perplexity", "timing", "length", "demographics", "examiner_length", "confounders"],
        lambda rows: pd.DataFrame(_stack_vectors(rows)[:, 2:5]),
    ),
    "frames": _create_segments,
    "discourse": _create_discourse_features,
    "nothing": lambda rows: np.zeros(len(rows)),
    "anchor": lambda rows: rows["anchor"].to_numpy(),
    "rewrite_counts": lambda rows: rows["anchor"].to_numpy() * 7,
    "written": lambda rows: _stack_vectors(rows) * 0.9,
    "rewrites": lambda rows: np.fromiter(map(_create_rewrites, rows.itertuples()), object),
}


def create_input(name, rows):
    """Return the input `name` for `rows`. One that INPUTS lacks is derived from its InputSpec."""
    if name in INPUT_FACTORIES:
        return INPUT_FACTORIES[name](rows)
    spec = INPUT_SPECS[name]
    if not spec.is_tabular:
        raise LookupError(f"The input {name} is not tabular, so add it to INPUTS in {__file__}.")
    if spec.text_function is None:
        return _stack_vectors(rows)
    # The function may be constant on these texts, so further columns carry the signal.
    signal = pd.DataFrame(_stack_vectors(rows)[:, :SIGNAL_DIMENSIONS]).add_prefix("signal_")
    return _apply_text_function(spec.text_function, rows).join(signal)


def create_dataset(visits, variant, target=None, folds=None, official=False, inputs=None):
    """Return the variant's Dataset. `inputs` overrides `create_input`, in the format of INPUTS."""
    target = target or create_target(variant.target)
    folds = create_outer_folds(visits, target) if folds is None else folds
    rows, fold_indices = arrange_folds(visits, folds, target, official)
    values = {
        name: inputs[name](rows) if name in (inputs or {}) else create_input(name, rows)
        for name in variant.required_inputs
    }
    ids = rows["speaker"].to_numpy(str), rows["visit"].to_numpy(str)
    return Dataset(target, *ids, target.encode_values(rows), fold_indices, values)


def create_training_data(visits, targets=None, seed=0):
    """Return a classifier's TrainingData of all the texts. `targets` replace the visits' labels."""
    speakers = visits["speaker"].to_numpy(str)
    targets = (visits["label"] == "AD").to_numpy(int) if targets is None else targets
    return TrainingData(
        rows=Rows({"text": create_input("text", visits)}),
        targets=targets,
        class_count=targets.max() + 1,
        weights=compute_speaker_weights(speakers),
        inner_folds=create_inner_folds(speakers, targets, 0),
        seed=seed,
        compute_shared=None,
    )
