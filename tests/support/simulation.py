"""Simulated studies, evaluated by the real runner and judged by the real verdicts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from cogledger.catalog.params import parse_params
from cogledger.catalog.selection import select_variants
from cogledger.catalog.specs import Variant
from cogledger.evaluation.headline import estimate_headline
from cogledger.results.sets import CROSS_VALIDATION
from cogledger.results.verdicts import compute_verdicts
from support.synthetic_data import create_dataset, create_target, evaluate_variant

VOCABULARY = np.array([f"w{index}" for index in range(150)])
CONTROLS = ["control/length", "control/demographics"]
INPUTS = {
    "demographics": lambda rows: rows[["age", "education", "sex"]],
    "confounders": lambda rows: rows[["age", "education", "sex", "site"]],
    "length": lambda rows: rows["text"].str.count(" ").to_frame().map(np.log1p),
    "embedding": lambda rows: np.stack(rows["vector"]),
}


@dataclass(frozen=True)
class Scenario:
    """How a cohort is drawn. Speech reflects one latent value per speaker.

    Attributes:
        auc: The latent value's AUC. With 0.5, speech is independent of the label.
        confounding: "linear" or "curved": the label and the latent value both follow age and site.
    """

    patient_count: int
    control_count: int
    auc: float = 0.5
    confounding: str | None = None
    repeats: int = 3
    folds: int = 5


def draw_visits(scenario, seed):
    random, count = np.random.default_rng(seed), scenario.patient_count + scenario.control_count
    age, site = random.normal(size=count), random.integers(2, size=count)
    risk = {None: 0 * age, "linear": age + 2 * site, "curved": age**2 + age * (2 * site - 1)}
    risk = risk[scenario.confounding]
    is_patient = (
        np.argsort(np.argsort(-risk - random.logistic(size=count))) < scenario.patient_count
    )
    if scenario.confounding:
        latent = (risk - risk.mean()) / risk.std()
    else:
        latent = random.normal(size=count) + np.sqrt(2) * ndtri(scenario.auc) * is_patient
    latent -= latent.mean()

    def draw_text(value):
        # The latent value is the log-odds of a word from the first five.
        is_marker = random.random(length := random.integers(80, 160)) < expit(value - 1)
        indices = np.where(
            is_marker, random.integers(5, size=length), random.integers(5, 150, length)
        )
        return " ".join(VOCABULARY[indices])

    vectors = random.normal(size=(count, 6))
    vectors[:, :3] = latent[:, None] + 0.3 * vectors[:, :3]
    return pd.DataFrame(
        {
            "speaker": [f"s{index:04}" for index in range(count)],
            "visit": "1",
            "split": "train",
            "label": np.where(is_patient, "AD", "Control"),
            "score": 30.0 - random.poisson(1 + 5 * is_patient),
            "age": 70 + 8 * age,
            "site": site,
            "education": random.integers(4, 17, count),
            "sex": random.integers(2, size=count),
            "text": list(map(draw_text, latent)),
            "vector": list(vectors),
        }
    )


def evaluate_runs(scenario, seed, run_names, noise_run_count=0):
    """Return each run's predictions and its target. A noise run reads random numbers of its own."""
    visits, results = draw_visits(scenario, seed), {}
    noise_runs = [
        Variant(f"custom/noise{i}", "label", "Logistic", ["embedding"])
        for i in range(noise_run_count)
    ]
    for index, variant in enumerate(
        [*select_variants(parse_params({"runs": run_names})), *noise_runs]
    ):
        # These would need pretrained models.
        variant = replace(variant, inputs=[name for name in variant.inputs if name != "perplexity"])
        noise = np.random.default_rng([seed, index]).normal(size=(len(visits), 12))
        inputs = INPUTS | (
            {"embedding": lambda _, noise=noise: noise} if variant in noise_runs else {}
        )
        target = create_target(variant.target, scenario.folds, scenario.repeats, seed)
        data = create_dataset(visits, variant, target, inputs=inputs)
        results[variant.name] = evaluate_variant(variant, data).predictions[0], variant.target
    return results


def judge_runs(results):
    """Return the verdicts of what `evaluate_runs` returned."""
    estimates = {name: estimate_headline(table) for name, (table, _) in results.items()}
    targets = {name: target for name, (_, target) in results.items()}
    return compute_verdicts({CROSS_VALIDATION: estimates}, targets)
