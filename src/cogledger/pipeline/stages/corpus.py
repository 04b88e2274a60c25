"""Read data/raw and data/external into validated tables, and assign the folds."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from cogledger.core.csv_files import encode_csv_table
from cogledger.core.english import format_count
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.files import encode_json
from cogledger.core.progress import log_status
from cogledger.corpus.external import list_external_directories
from cogledger.corpus.model import Corpus, Problem
from cogledger.corpus.read import read_corpus
from cogledger.corpus.summary import format_problems
from cogledger.evaluation.folds import create_outer_folds
from cogledger.evaluation.targets import Target, ask_for_classes, find_targets
from cogledger.pipeline.external import load_external_corpora
from cogledger.pipeline.plans import CorpusPlan, read_plan
from cogledger.pipeline.steps.corpus import CorpusTables, build_corpus_tables
from cogledger.study.schemas.corpus import (
    CONFOUNDERS,
    EXTERNAL_DIRECTORY,
    EXTERNAL_EXCLUSIONS_PATH,
    EXTERNAL_VISITS,
    RECORDINGS,
    TRANSCRIPTS,
    VISITS,
    CorpusMetadata,
)
from cogledger.study.schemas.evaluation import FOLDS
from cogledger.study.study import Study
from cogledger.study.tables import write_table


def run_stage(study: Study) -> None:
    """Write data/corpus and data/folds. Raises UserError for an error or a bias in the corpus."""
    plan = read_plan(study, "corpus", CorpusPlan)
    own_directory = study.root / "data/raw"
    corpus = read_corpus(own_directory, settings=plan.corpus, reads_audio=plan.reads_audio)
    _require_usable("data/raw", corpus.problems)
    directories = list_external_directories(study.root)
    external = load_external_corpora(directories, corpus, own_directory, plan.corpus, plan.external)
    _require_usable(EXTERNAL_DIRECTORY, external.problems)
    tables = build_corpus_tables(corpus, own_directory, external.corpora)
    visits = tables.visits
    if plan.requires_test_set and not (visits["split"] == "test").any():
        raise UserError(
            "evaluation.test_runs is set, but the corpus has no official test set. "
            "Add a `split` column to the label table, or empty the setting."
        )
    available = find_targets(visits, plan.evaluation, plan.target, corpus.classes, corpus.scale)
    targets = [target for target in available if target.name in plan.target_names]
    folds = [create_outer_folds(visits, target) for target in targets]
    exclusions = pd.DataFrame(
        [
            row
            for pair in zip(targets, folds, strict=True)
            for row in _find_exclusions(visits, *pair)
        ],
        columns=["target", "speaker", "visit", "reason"],
    )

    with (
        study.open_output("data/corpus") as corpus_output,
        study.open_output("data/folds") as folds_output,
    ):
        _write_corpus(study, corpus, external.corpora, tables, corpus_output)
        if tables.external_visits is not None:
            _write_external(study, external.corpora, tables.external_visits, targets, corpus_output)
        if folds:
            write_table(study, FOLDS, pd.concat(folds, ignore_index=True), folds_output)
        (folds_output / "excluded.csv").write_bytes(encode_csv_table(exclusions))
        definitions = {target.key: asdict(target) for target in targets}
        (folds_output / "targets.json").write_bytes(encode_json(definitions))

    noun = "synthetic speakers" if corpus.synthetic else "speakers"
    log_status(f"Read {len(visits)} visits of {visits['speaker'].nunique()} {noun}.")
    for name, member in external.corpora.items():
        speakers = format_count(len({r.speaker for r in member.recordings}), "speaker")
        log_status(f"Read the external corpus {name}: {speakers}.")
    if problems := corpus.problems + external.problems:
        log_status(format_problems(problems))
    labels = set(visits.loc[visits["split"] == "train", "label"].dropna())
    if "label" in plan.target_names and (
        question := ask_for_classes(labels, plan.target, corpus.classes)
    ):
        log_status(question)
    if corpus.excluded:
        log_status(f"Excluded files: {len(corpus.excluded)}. See data/corpus/excluded.csv.")
    for name, count in exclusions["target"].value_counts(sort=False).items():
        log_status(f"Visits excluded from {name} runs: {count}. See data/folds/excluded.csv.")


def _require_usable(directory: str, problems: list[Problem]) -> None:
    if blocking := [problem for problem in problems if problem.severity != "note"]:
        raise UserError(f"{directory} cannot be used as it is.\n{format_problems(blocking)}")


def _write_external(
    study: Study,
    corpora: dict[str, Corpus],
    visits: pd.DataFrame,
    targets: list[Target],
    output_directory: Path,
) -> None:
    write_table(study, EXTERNAL_VISITS, visits, output_directory)
    rows = [
        {"corpus": name, **asdict(exclusion)}
        for name, c in corpora.items()
        for exclusion in c.excluded
    ]
    for target in targets:
        excluded = visits[~target.covers_visits(visits)]
        reasons = excluded["label"] + " is not among the classes"
        rows += excluded.assign(target=target.key, reason=reasons).to_dict("records")
        for name, count in excluded["corpus"].value_counts(sort=False).items():
            log_status(
                f"Visits of {name} excluded from {target.key} runs: {count}. "
                f"See {EXTERNAL_EXCLUSIONS_PATH}."
            )
        _warn_of_absent_classes(visits, target)
    table = pd.DataFrame(rows, columns=["corpus", "file", "target", "speaker", "visit", "reason"])
    (output_directory / Path(EXTERNAL_EXCLUSIONS_PATH).name).write_bytes(encode_csv_table(table))


def _warn_of_absent_classes(external_visits: pd.DataFrame, target: Target) -> None:
    for corpus_name, visits in external_visits.groupby("corpus"):
        labels = set(visits["label"])
        if absent := [name for name, group in target.classes.items() if labels.isdisjoint(group)]:
            remedy = " A contrast in target.contrasts can leave out that class."
            log_status(
                f"{corpus_name} has no speaker in the class {format_truncated_list(absent)}, so "
                f"{target.key} runs get no AUC and no verdict on it."
                + (remedy if len(target.classes) - len(absent) > 1 else "")
            )


def _write_corpus(
    study: Study,
    corpus: Corpus,
    external: dict[str, Corpus],
    tables: CorpusTables,
    output_directory: Path,
) -> None:
    write_table(study, RECORDINGS, tables.recordings, output_directory)
    write_table(study, VISITS, tables.visits, output_directory)
    if tables.confounders is not None:
        write_table(study, CONFOUNDERS, tables.confounders, output_directory)
    # A directory with a file in it gives DVC a dependency even without transcripts.
    (transcripts_directory := output_directory / "transcripts").mkdir()
    if tables.transcripts is not None:
        write_table(study, TRANSCRIPTS, tables.transcripts, transcripts_directory)
    utterance_count = 0 if tables.transcripts is None else len(tables.transcripts)
    (transcripts_directory / "about.json").write_bytes(encode_json({"utterances": utterance_count}))
    excluded = pd.DataFrame(map(asdict, corpus.excluded), columns=["file", "reason"])
    (output_directory / "excluded.csv").write_bytes(encode_csv_table(excluded))
    metadata = CorpusMetadata(
        layout=corpus.layout,
        scale=corpus.scale,
        synthetic=any(c.synthetic for c in (corpus, *external.values())),
        external=list(external),
    )
    (output_directory / "about.json").write_bytes(encode_json(metadata))


def _find_exclusions(
    visits: pd.DataFrame, target: Target, folds: pd.DataFrame
) -> Iterator[list[str]]:
    included = set(zip(folds["speaker"], folds["visit"], strict=True))
    for speaker, visit, value in visits[["speaker", "visit", target.name]].to_numpy():
        if (speaker, visit) not in included:
            reason = f"no {target.name}" if pd.isna(value) else f"{value} is not among the classes"
            yield [target.key, speaker, visit, reason]
