"""Creating and maintaining a study."""

import json
import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from cogledger.core.errors import UserError
from cogledger.corpus.model import Corpus, CorpusSummary
from cogledger.study.study import find_study

# Dotted keys of params.yaml with their values, or `KEY=VALUE` strings as `--set` takes them.
Settings = Mapping[str, Any] | Sequence[str] | None


def inspect(
    corpus: Path | str, labels: Path | str | None = None, settings: Settings = None
) -> CorpusSummary:
    """Read a corpus without writing anything.

    Args:
        corpus: The corpus's directory.
        labels: The label table, if it is not labels.csv in that directory.
        settings: Dotted keys of params.yaml with their values, as in `{"corpus.language": "pt"}`.

    Returns:
        The layout, every recording, the exclusions and the problems.

    Raises:
        UserError: The directory or the label table cannot be read, or a setting is invalid.
    """
    from cogledger.corpus.summary import serialize_corpus

    return serialize_corpus(read_corpus(corpus, labels, settings))


def init(
    study: Path | str,
    corpus: Path | str | None = None,
    labels: Path | str | None = None,
    settings: Settings = None,
    demo: bool = False,
    preset: Literal["paper"] | None = None,
    external: Path | str | Sequence[Path | str] = (),
) -> Path:
    """Create a study: a git and DVC repository with a copy of a corpus.

    Args:
        study: A new or empty directory.
        corpus: The corpus's directory, which is not modified.
        labels: The label table, if it is not labels.csv in that directory.
        settings: Dotted keys of params.yaml with their values, as in `{"evaluation.folds": 3}`.
        demo: Generate the synthetic demo corpus, in place of `corpus`.
        preset: "paper" selects the published models and hyperparameters.
        external: The directories of external corpora, which every final model scores. Each is
            named after its directory.

    Returns:
        The study's absolute path.

    Raises:
        UserError: The directory is not empty, a setting is invalid, or the corpus has errors.
            Nothing is left behind.
    """
    from cogledger.pipeline.create import create_study

    assignments = _format_assignments(settings)
    directories = (
        [Path(external)] if isinstance(external, Path | str) else list(map(Path, external))
    )
    return create_study(
        Path(study),
        _convert_path(corpus),
        _convert_path(labels),
        assignments,
        demo,
        preset,
        directories,
    )


def upgrade(study: Path | str = ".") -> list[str]:
    """Update dvc.yaml and the ignore files for this version, and migrate the MLflow models.

    Args:
        study: Any path inside the study.

    Returns:
        The files that changed, relative to the study.

    Raises:
        UserError: A stage of the user's has a name that cogledger needs, or MLflow fails.
    """
    from cogledger.pipeline.upgrade import upgrade_study

    return upgrade_study(find_study(study))


def taxonomy(
    name: str,
    description: str | None = None,
    picture: Path | str | None = None,
    study: Path | str = ".",
) -> Path:
    """Have the study's LLM draft a topic taxonomy for a speech task.

    Args:
        name: The task's name, which becomes the file's stem.
        description: What speakers are asked to tell.
        picture: The picture that they describe. Give it, `description`, or both.
        study: Any path inside the study.

    Returns:
        The file in taxonomies/.

    Raises:
        UserError: No LLM is set, every draft was rejected, or the file exists and was edited.
    """
    from cogledger.annotation.draft import draft_taxonomy
    from cogledger.catalog.params import read_params
    from cogledger.llm.ledger import Ledger
    from cogledger.pipeline.planner import resolve_request_settings

    opened = find_study(study)
    params = read_params(opened.root)
    if params.llm.backend == "none":
        raise UserError("Drafting a taxonomy needs an LLM. Set llm.backend and llm.model.")
    request, ledger = resolve_request_settings(opened, params, "annotate"), Ledger(opened.store)
    return draft_taxonomy(
        opened.root, name, description, _convert_path(picture), request, ledger, params.llm
    )


def read_corpus(corpus: Path | str, labels: Path | str | None, settings: Settings) -> Corpus:
    """Return the corpus that `inspect` summarizes."""
    from cogledger.pipeline.create import preview_corpus

    return preview_corpus(Path(corpus), _convert_path(labels), _format_assignments(settings))


def run_stage(name: str, arguments: Sequence[str]) -> None:
    """Run one stage of dvc.yaml in the current directory's study."""
    from filelock import FileLock

    from cogledger.pipeline.upgrade import require_current_pipeline

    study = find_study(home=os.environ.get("DVC_ROOT"))
    require_current_pipeline(study)
    # A stage outlives a killed DVC, and would share its temporary directory with the next one.
    with FileLock(study.root / ".dvc/tmp" / "-".join(["cogledger", name, *arguments])):
        import_module(f"cogledger.pipeline.stages.{name}").run_stage(study, *arguments)


def _convert_path(path: Path | str | None) -> Path | None:
    return None if path is None else Path(path)


def _format_assignments(settings: Settings) -> list[str]:
    if not isinstance(settings, Mapping):
        return list(settings or [])
    return [
        f"{key}={json.dumps(value, default=str, ensure_ascii=False)}"
        for key, value in settings.items()
    ]
