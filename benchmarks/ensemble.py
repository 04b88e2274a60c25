"""The figures of docs/reference/performance.md: the ensembles, the baselines and each member alone.

python -m benchmarks.ensemble [--seeds 100 110] [--no-members] [--cache DIRECTORY]
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from support.synthetic_data import UncachedExecutor

from benchmarks.harness import DATA_DIRECTORY
from cogledger.catalog.params import Params
from cogledger.catalog.selection import select_variants
from cogledger.catalog.specs import TargetName, Variant
from cogledger.core.hashing import hash_values
from cogledger.corpus.read import read_corpus
from cogledger.evaluation.contract import Method, Rows
from cogledger.evaluation.dataset import Dataset, arrange_folds
from cogledger.evaluation.folds import create_outer_folds
from cogledger.evaluation.runner import Runner
from cogledger.evaluation.targets import Target
from cogledger.features.counts import count_character_ngrams, count_words
from cogledger.features.embedding import embed_text
from cogledger.features.measures import compute_text_measures
from cogledger.features.perplexity import compute_surprisal
from cogledger.methods.ensemble.members import MEMBERS
from cogledger.methods.ensemble.method import Ensemble

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LANGUAGE_MODEL = "distilbert/distilgpt2"
LANGUAGE = "pt"
# The corpus and the positive labels of each task. A task without labels predicts the score.
TASKS = {
    "AD": ("cinderella", ["AD"]),
    "MCI": ("cinderella", ["MCI"]),
    "dog-story": ("dog-story", ["AD", "MCI"]),
    "MMSE": ("cinderella", []),
}
MEMBER_PREFIX = "member "


class MemberRunner(Runner):
    """Restricts the ensemble of a variant named `member <name>` to that member."""

    def create_method(self) -> Method:
        method = super().create_method()
        if isinstance(method, Ensemble) and self.variant.name.startswith(MEMBER_PREFIX):
            name = self.variant.name.removeprefix(MEMBER_PREFIX)
            method.members = {name: MEMBERS[name]}
        return method


def load_corpus(name: str, cache_directory: Path) -> tuple[pd.DataFrame, Rows]:
    """Return the corpus's visits and their inputs."""
    visits = pd.DataFrame(
        {"speaker": r.speaker, "visit": r.visit, "label": r.label, "score": r.score}
        | {"split": "train", "text": " ".join(utterance.verbatim for utterance in r.utterances)}
        for r in read_corpus(DATA_DIRECTORY / name).recordings
    )

    def compute_cached(compute: Callable[[str, str, None], Any], model: str, text: str) -> Any:
        path = cache_directory / hash_values(model, text)
        if not path.exists():
            path.write_text(json.dumps(compute(text, model, None), default=np.ndarray.tolist))
        return json.loads(path.read_text())

    texts = visits["text"].to_numpy(object)
    surprisals = map(partial(compute_cached, compute_surprisal, LANGUAGE_MODEL), texts)
    inputs = {
        "text": texts,
        "words": count_words(texts),
        "characters": count_character_ngrams(texts),
        "embedding": np.array([compute_cached(embed_text, ENCODER, text) for text in texts]),
        "measures": pd.DataFrame(compute_text_measures(text, LANGUAGE) for text in texts),
        "perplexity": pd.DataFrame(surprisals),
    }
    return visits, Rows(inputs)


def create_variants(
    target: TargetName, input_names: list[str], include_members: bool
) -> Iterator[Variant]:
    """Yield the baselines of `input_names`, the ensemble, and optionally each member alone."""
    for variant in select_variants(Params(runs=["baseline"])):
        if variant.target == target and variant.inputs[0] in input_names:
            yield replace(variant, name=variant.name.removesuffix("-score"))
    method = f"{target.title()}Ensemble"
    yield Variant("ensemble", target, method, input_names)
    for name, member in MEMBERS.items():
        if include_members and member.input_name in input_names:
            yield Variant(MEMBER_PREFIX + name, target, method, [member.input_name])


def create_dataset(target: Target, visits: pd.DataFrame, rows: Rows) -> Dataset:
    """Return the visits that have a value of `target`, with their inputs and folds."""
    outer_folds = create_outer_folds(visits, target)
    selected, folds = arrange_folds(visits.reset_index(), outer_folds, target, official=False)
    inputs = rows.take(selected["index"].to_numpy()).inputs
    ids = selected["speaker"].to_numpy(str), selected["visit"].to_numpy(str)
    return Dataset(target, *ids, target.encode_values(selected), folds, inputs)


def create_target(positive_labels: list[str], seed: int) -> Target:
    """Return the label of controls against `positive_labels`, or the score if there are none."""
    if positive_labels:
        return Target("label", 5, 1, seed, {"Control": ["Control"], "patient": positive_labels})
    return Target("score", 5, 1, seed, minority_below=28)


def print_results(results: pd.DataFrame) -> None:
    """Print each run's metrics by task, averaged over the fold seeds."""
    results["headline"] = results["auc"].fillna(results["rmse"])
    table = results.pivot_table("headline", ["run", "seed"], "task", sort=False)
    table["summed error"] = (1 - table.drop(columns="MMSE")).sum(axis=1)
    print("AUC, or RMSE for MMSE\n", table.groupby("run", sort=False).mean().round(3))
    print("\nIts SD over fold seeds\n", table.groupby("run", sort=False).std().round(3))
    for name in ("balanced_accuracy", "brier", "auc_low", "auc_high"):
        print(f"\n{name}\n", results.pivot_table(name, "run", "task", sort=False).head(4).round(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[100, 110], metavar=("START", "STOP"))
    parser.add_argument("--no-members", action="store_true")
    parser.add_argument("--cache", type=Path, help="keeps embeddings and surprisals between runs")
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        cache_directory = options.cache or Path(temporary_directory)
        cache_directory.mkdir(parents=True, exist_ok=True)
        corpora = {name: load_corpus(name, cache_directory) for name in ("cinderella", "dog-story")}
    for task, (corpus_name, positive_labels) in TASKS.items():
        visits, rows = corpora[corpus_name]
        for seed in range(*options.seeds):
            target = create_target(positive_labels, seed)
            data = create_dataset(target, visits, rows)
            for variant in create_variants(target.name, list(rows.inputs), not options.no_members):
                runner = MemberRunner(variant, data, "benchmark", UncachedExecutor(None))
                metrics = runner.evaluate().metrics
                results.append({"run": variant.name, "task": task, "seed": seed} | metrics)
    print_results(pd.DataFrame(results))


if __name__ == "__main__":
    main()
