"""Creating a study. It is built in a temporary directory, and appears complete or not at all."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.catalog.families import FAMILIES
from cogledger.catalog.params import Params, apply_assignments, parse_params
from cogledger.catalog.selection import select_variants
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.files import JsonValue, write_directory_atomically
from cogledger.core.git import run_git
from cogledger.core.progress import log_status
from cogledger.corpus.model import Corpus
from cogledger.corpus.read import copy_corpus, read_corpus
from cogledger.corpus.summary import format_problems, require_readable_corpus
from cogledger.pipeline.templates import iterate_study_files
from cogledger.study.dvc import DvcWorkspace
from cogledger.study.schemas.corpus import EXTERNAL_DIRECTORY

DEMO_SETTINGS = [
    "llm.backend=local",
    "llm.model=HuggingFaceTB/SmolLM2-135M-Instruct",
    "llm.options={max_tokens: 96, temperature: 0.7, top_p: 0.9}",
    "task=cookie-theft",
    "whisper.model=openai/whisper-tiny",
    "bert.model=distilbert/distilbert-base-uncased",
    "evaluation.repeats=1",
]


def preview_corpus(directory: Path, labels: Path | None, assignments: list[str]) -> Corpus:
    """Read a corpus as `init` would with these `KEY=VALUE` assignments. Writes nothing."""
    return read_corpus(directory, labels, build_params(assignments).corpus)


def create_study(
    directory: Path,
    corpus_directory: Path | None,
    labels: Path | None,
    assignments: list[str],
    demo: bool,
    preset: Literal["paper"] | None,
    external_directories: Sequence[Path] = (),
) -> Path:
    """Create a study with a first commit, and return its absolute path. See `cogledger.init`."""
    directory = directory.resolve()
    if demo == (corpus_directory is not None) or (demo and labels):
        raise UserError("Give either --corpus DIRECTORY, optionally with --labels, or --demo.")
    external = _name_external_corpora(external_directories)
    if corpus_directory and corpus_directory.resolve() in map(Path.resolve, external.values()):
        raise UserError("--external names the study's own corpus. Give one with other speakers.")
    _check_destination(directory, filter(None, [corpus_directory, *external.values()]))
    params = build_params([*DEMO_SETTINGS, *assignments] if demo else assignments, preset)
    select_variants(params)
    if params.task:
        load_taxonomy(params.task, Path.cwd())

    with write_directory_atomically(directory) as root:
        if corpus_directory is None:
            from cogledger.demo.corpus import write_demo_corpus

            write_demo_corpus(corpus_directory := root.with_name("demo"))
        corpus = read_corpus(corpus_directory, labels, params.corpus)
        _check_corpus(corpus, corpus_directory, external, params)
        if params.task and (taxonomy := Path(params.task)).is_file():
            params = params.model_copy(update={"task": f"taxonomies/{taxonomy.name}"})
            (root / "taxonomies").mkdir()
            shutil.copyfile(taxonomy, root / "taxonomies" / taxonomy.name)
        elif not demo and not any(assignment.startswith("task=") for assignment in assignments):
            params = params.model_copy(update={"task": corpus.task})
        write_study_files(root, params)
        copy_corpus(corpus_directory, labels, root / "data/raw")
        for name, source in external.items():
            copy_corpus(source, None, root / EXTERNAL_DIRECTORY / name)
        _initialize_repository(root)
    return directory


def build_params(assignments: list[str], preset: Literal["paper"] | None = None) -> Params:
    """Return the defaults, overridden by `preset` and then by the `KEY=VALUE` assignments."""
    values = apply_assignments(_build_paper_settings(assignments) if preset else {}, assignments)
    for section in values.values():
        # Stages run in the study, so a model directory's path must not be relative.
        model = section.get("model") if isinstance(section, dict) else None
        if isinstance(model, str) and Path(model, "config.json").is_file():
            section["model"] = str(Path(model).absolute())
    return parse_params(values, "--set")


def write_study_files(root: Path, params: Params) -> None:
    """Write dvc.yaml, params.yaml, the prompts and the ignore files into `root`."""
    for name, content in iterate_study_files(params):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def _build_paper_settings(assignments: list[str]) -> dict[str, dict[str, JsonValue]]:
    settings: dict[str, dict[str, JsonValue]] = {
        "whisper": {"model": "openai/whisper-large-v3", "frames_per_second": 50, "pad": True},
        "annotate": {"view": "clean"},
        "rewrite": {},
        "evaluation": {"folds": "loo"},
        **{name: dict(f.paper_settings) for name, f in FAMILIES.items() if f.paper_settings},
    }
    # A stage's model would override the user's own llm.model.
    if not any(assignment.startswith("llm.model=") for assignment in assignments):
        settings["annotate"]["model"], settings["rewrite"]["model"] = "gpt-5.2", "gpt-5"
    return settings


def _name_external_corpora(directories: Sequence[Path]) -> dict[str, Path]:
    """Name each corpus after its directory, without the characters that a name cannot have."""
    named: dict[str, Path] = {}
    for path in directories:
        if not path.is_dir():
            raise UserError(f"--external {path} is not a directory. Give a corpus's directory.")
        directory_name = path.resolve().name if path.name in ("", "..") else path.name
        name = re.sub(r"[^\w-]+", "-", directory_name).strip("-")[:64]
        if name.casefold() in map(str.casefold, named):
            raise UserError(f"Two external corpora would be named {name}. Rename one's directory.")
        named[name] = path
    return named


def _check_destination(directory: Path, corpus_directories: Iterable[Path]) -> None:
    if directory.is_file():
        raise UserError(f"{directory} is a file. Name a new directory for the study.")
    if directory.exists() and (entries := sorted(path.name for path in directory.iterdir())):
        raise UserError(
            f"{directory} is not empty: it contains {format_truncated_list(entries, 3)}. "
            "Name a new directory for the study."
        )
    if any(directory.is_relative_to(path.resolve()) for path in corpus_directories):
        raise UserError(
            f"{directory} is inside the corpus, which is never modified. Name a path outside it."
        )


def _check_corpus(
    corpus: Corpus, directory: Path, external_directories: dict[str, Path], params: Params
) -> None:
    """Raise UserError for an error, and print what is better corrected inside the study."""
    from cogledger.evaluation.targets import ask_for_classes, find_contrasts
    from cogledger.pipeline.external import load_external_corpora

    require_readable_corpus(corpus)
    labels = {r.label for r in corpus.recordings if r.label is not None and r.split != "test"}
    find_contrasts(labels, params.target, None)
    overrides = params.external or {}
    external = load_external_corpora(
        external_directories, corpus, directory, params.corpus, overrides
    )
    if errors := [problem for problem in external.problems if problem.severity == "error"]:
        raise UserError(f"An external corpus cannot be used as it is.\n{format_problems(errors)}")
    for name, problems in (("data/raw", corpus.problems), (EXTERNAL_DIRECTORY, external.problems)):
        if problems:
            log_status(format_problems(problems))
        if any(problem.severity == "bias" for problem in problems):
            log_status(f"`dvc repro` will stop until these are corrected in the study's {name}.")
    if question := ask_for_classes(labels, params.target, corpus.classes):
        log_status(question)
    for message in find_fold_errors(corpus, params):
        log_status(f"`dvc repro` will stop: {message}")


def find_fold_errors(corpus: Corpus, params: Params) -> Iterator[str]:
    """Yield the corpus stage's error for each target that has too few speakers for the folds."""
    import pandas as pd

    from cogledger.evaluation.folds import create_outer_folds
    from cogledger.evaluation.targets import find_targets

    rows = pd.DataFrame(
        [(r.speaker, r.visit, r.label, r.score, r.split or "train") for r in corpus.recordings],
        columns=["speaker", "visit", "label", "score", "split"],
    )
    visits = rows.drop_duplicates(["speaker", "visit"])
    target_names = {variant.target for variant in select_variants(params)}
    evaluation = params.evaluation.model_copy(update={"repeats": 1})
    for target in find_targets(visits, evaluation, params.target, corpus.classes, corpus.scale):
        if target.name in target_names:
            try:
                create_outer_folds(visits, target)
            except UserError as error:
                yield str(error)


def _initialize_repository(root: Path) -> None:
    """Version the corpora, and make the first commit, which `dvc exp run` requires."""
    run_git(root, "init", "--quiet", "--initial-branch=main")
    DvcWorkspace(root).add_data(["data/raw", EXTERNAL_DIRECTORY])
    run_git(root, "add", "--all")
    try:
        run_git(root, "var", "GIT_COMMITTER_IDENT")
        identity = []
    except UserError:
        identity = ["-c", "user.name=cogledger", "-c", "user.email=cogledger@localhost"]
    run_git(root, *identity, "commit", "--quiet", "--message", "Start the study")
