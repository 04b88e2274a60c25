"""Applying stored models to new recordings."""

from collections.abc import Iterable
from pathlib import Path

from cogledger.core.errors import UserError
from cogledger.results.types import Prediction
from cogledger.study.study import find_study

Files = Path | str | Iterable[Path | str]


def predict(
    run: str,
    files: Files,
    study: Path | str = ".",
    explain: Path | str | None = None,
    prevalence: float | None = None,
) -> list[Prediction]:
    """Apply a run's model to new recordings.

    Args:
        run: A current run's name, or a prefix of any run's id.
        files: Transcripts and audio files. Files with one stem are one recording.
        study: Any path inside the study.
        explain: A path at which to write an HTML page that explains the predictions.
        prevalence: The share of patients, between 0 and 1, that the probabilities assume. None
            is their share in the training corpus. It does not change the predicted class.

    Returns:
        A prediction for each recording, in the order given.

    Raises:
        UserError: The run does not exist or reads more than a recording contains, a file is
            unreadable or unlike the run's training data, or `prevalence` is invalid.
    """
    from cogledger.pipeline.prediction import predict_files
    from cogledger.pipeline.recipe import parse_recipe
    from cogledger.results.repository import find_run, read_run_file

    opened = find_study(study)
    record = find_run(opened, run)
    opened.add_import_path()
    recipe = parse_recipe(read_run_file(opened, record, "recipe.json"))
    weights = read_run_file(opened, record, "model.safetensors")
    results = predict_files(recipe, weights, _list_paths(files), opened, prevalence)
    if explain:
        from cogledger.report.explain import render_explanation_page
        from cogledger.results.tables import read_training_features

        page = render_explanation_page(record, results, read_training_features(opened, record))
        Path(explain).parent.mkdir(parents=True, exist_ok=True)
        Path(explain).write_text(page, encoding="utf-8")
    return [{**result.prediction, "synthetic": record.synthetic} for result in results]


def apply_model(
    recipe: Path | str, weights: Path | str, files: Files, prevalence: float | None = None
) -> list[Prediction]:
    """Apply a model from its two files. This is the function that MLflow models call.

    If the current directory is inside a study, that study's cache and LLM settings are used.

    Args:
        recipe: The path of a run's recipe.json.
        weights: The path of the same run's model.safetensors.
        files: Transcripts and audio files. Files with one stem are one recording.
        prevalence: The share of patients that the probabilities assume, as in `predict`.

    Returns:
        A prediction for each file. The files of one recording have the same values.

    Raises:
        UserError: The model is in a newer format or needs a study's LLM, a file is unreadable
            or unlike the run's training data, or `prevalence` is invalid.
    """
    from cogledger.corpus.files import get_recording_key
    from cogledger.pipeline.prediction import predict_files
    from cogledger.pipeline.recipe import parse_recipe

    try:
        study = find_study()
        study.add_import_path()
    except UserError:
        study = None
    paths, parsed = _list_paths(files), parse_recipe(Path(recipe).read_bytes())
    results = predict_files(parsed, Path(weights).read_bytes(), paths, study, prevalence)
    by_key = {get_recording_key(r.prediction["file"]): r.prediction for r in results}
    return [{**by_key[get_recording_key(path.name)], "file": str(path)} for path in paths]


def get_explanation_path(study: Path | str = ".") -> Path:
    """Return where `predict --explain` writes. The page contains speech, and git ignores it."""
    return find_study(study).root / "reports/explanation.html"


def _list_paths(files: Files) -> list[Path]:
    if not (paths := [Path(files)] if isinstance(files, Path | str) else list(map(Path, files))):
        raise UserError("`files` is empty. Give at least one transcript or audio file.")
    return paths
