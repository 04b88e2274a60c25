"""Applying each family's model to new recordings."""

import re

import numpy as np
import pytest

import cogledger
from cogledger.catalog.params import read_params
from cogledger.core.executor.cached import CachedExecutor
from cogledger.core.store import Store
from cogledger.evaluation.contract import Rows
from cogledger.inputs.load import load_input
from cogledger.llm.ledger import Ledger
from cogledger.pipeline.datasets import DatasetLoader
from cogledger.pipeline.plans import read_preprocessing
from cogledger.pipeline.prediction import preprocess_files
from cogledger.pipeline.recipe import parse_recipe
from cogledger.study.study import find_study

ONE_RUN_PER_FAMILY = [
    "baseline/bert",
    "control/non-speech",
    "fusion/lstm",
    "recurrence/rqa",
    "augmentation/none",
    "ensemble/label",
]


def convert_to_numbers(values):
    """Return one visit's input as an array: sparse, numeric, text or a list of segments."""
    if hasattr(values, "indptr"):
        return np.append(values.indices, values.data)
    if getattr(values, "dtype", None) != np.dtype(object):
        return np.asarray(values, float)
    if isinstance(values[0], str):
        return list(values[0].encode())
    return np.vstack([segment.load_frames() for segment in values[0]])


@pytest.mark.parametrize("name", ONE_RUN_PER_FAMILY)
def test_prediction_computes_the_same_inputs_as_training(built_study, llm_server, name, tmp_path):
    study, call_count = find_study(built_study.directory), len(llm_server.requests)
    recipe = parse_recipe((study.root / "models" / name / "recipe.json").read_bytes())
    loader = DatasetLoader(study, "verbatim", read_preprocessing(study))
    dataset = loader.load_run_data(recipe.variant, uses_test_set=False).dataset
    expected = Rows(dataset.inputs).take([0]).inputs
    files = sorted((study.root.parent / "corpus").glob("d01-1.*"))
    # The empty store makes every model run again. Only the LLM's replies come from the study.
    executor, ledger = CachedExecutor(Store(tmp_path / "store")), Ledger(study.store)
    llm = read_params(study.root).llm
    cohort = preprocess_files(recipe, files, tmp_path / "frames", executor, ledger, llm)
    for input_name in recipe.variant.inputs:
        actual = convert_to_numbers(load_input(cohort, input_name).values)
        np.testing.assert_allclose(actual, convert_to_numbers(expected[input_name]), atol=1e-3)
    assert len(llm_server.requests) == call_count


def test_predict_writes_an_explanation_and_rejects_unsuitable_files(built_study, study, tmp_path):
    chat, audio = sorted((built_study.directory.parent / "corpus").glob("d13-1.*"))
    (result,) = study.run_json("predict", "fusion/lstm", chat, audio, "--explain")
    assert result["prediction"] == max(result["probabilities"], key=result["probabilities"].get)
    assert "attention" in (study.directory / "reports/explanation.html").read_text().lower()

    (french := tmp_path / "french.cha").write_text(chat.read_text().replace("eng", "fra"))
    for run, file, message in [
        ("baseline/tfidf", audio, "trained on manual transcripts"),
        ("fusion/lstm", chat, re.escape(f"Give the audio of {chat}")),
        ("baseline/tfidf", french, "french is in fr"),
        ("control/demographics", chat, "which is not in a recording"),
        ("baseline/tfidf", tmp_path / "absent.txt", "is not a file"),
    ]:
        with pytest.raises(cogledger.UserError, match=message):
            cogledger.predict(run, [file], study.directory)
