"""Joining external corpora to a study: their labels, their scores and their visits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cogledger.core.errors import UserError, format_suggestion, format_truncated_list
from cogledger.corpus.cells import SCALE_NAMES, normalize_label
from cogledger.corpus.external import find_shared_speakers, read_external_corpora
from cogledger.corpus.model import Corpus, Problem
from cogledger.evaluation.labels import is_control_label
from cogledger.study.settings.corpus import CorpusParams, ExternalParams


@dataclass(frozen=True)
class ExternalCorpora:
    """`corpora` have the study's labels. `problems` covers all of them, and their overlaps."""

    corpora: dict[str, Corpus]
    problems: list[Problem]


def load_external_corpora(
    directories: Mapping[str, Path],
    own: Corpus,
    own_directory: Path,
    settings: CorpusParams,
    overrides: Mapping[str, ExternalParams],
) -> ExternalCorpora:
    """Read and check each external corpus. `own` is the study's corpus, in `own_directory`.

    Raises:
        UserError: A corpus cannot be read, or `overrides` is invalid.
    """
    corpora = read_external_corpora(directories, own_directory, settings, overrides)
    problems = find_shared_speakers(own, corpora.values(), own_directory)
    own_labels = {recording.label for recording in own.recordings if recording.label}
    for name, corpus in corpora.items():
        requested = overrides[name].labels if name in overrides else {}
        labels = _match_labels(name, corpus, own_labels, requested)
        problems += [*corpus.problems, *_check_labels(name, labels, own_labels)]
        problems += _report_inferred_labels(name, labels, requested)
        is_same_scale = own.scale == corpus.scale or "score" in (own.scale, corpus.scale)
        if not is_same_scale and any(r.score is not None for r in corpus.recordings):
            scales = SCALE_NAMES[corpus.scale], SCALE_NAMES[own.scale]
            message = "Its scores are on the {} and the study's on the {}.".format(*scales)
            problems.append(Problem("note", name, message, "Score runs get no metrics on it."))
        corpus.recordings = [
            replace(r, label=r.label and labels[r.label], score=r.score if is_same_scale else None)
            for r in corpus.recordings
        ]
    return ExternalCorpora(corpora, problems)


def _match_labels(
    name: str, corpus: Corpus, own_labels: set[str], requested: Mapping[str, str]
) -> dict[str, str]:
    """Return the study's label for each of the corpus's, or that label itself if there is none."""
    labels = {recording.label for recording in corpus.recordings if recording.label}
    for names, valid, owner in (
        (requested, labels, name),
        (requested.values(), own_labels, "the study"),
    ):
        for label in names:
            if normalize_label(label) not in map(normalize_label, valid):
                raise UserError(
                    f"params.yaml: external.{name}.labels names {label}, but {owner} has no such "
                    f"label. {format_suggestion(label, valid)}"
                )
    by_form = {normalize_label(label): label for label in own_labels}
    by_form |= {normalize_label(k): by_form[normalize_label(v)] for k, v in requested.items()}
    controls = [label for label in own_labels if is_control_label(label)]
    return {
        label: by_form.get(
            normalize_label(label),
            controls[0] if len(controls) == 1 and is_control_label(label) else label,
        )
        for label in labels
    }


def _report_inferred_labels(
    name: str, labels: Mapping[str, str], requested: Mapping[str, str]
) -> Iterator[Problem]:
    """Yield a note for each label that was matched only as a synonym of the controls' label."""
    stated = set(map(normalize_label, requested))
    for label, own_label in sorted(labels.items()):
        if normalize_label(label) not in {*stated, normalize_label(own_label)}:
            message = f"Its label {label} is read as the study's {own_label}."
            yield Problem("note", name, message, f"If that is wrong, set external.{name}.labels.")


def _check_labels(name: str, labels: Mapping[str, str], own_labels: set[str]) -> Iterator[Problem]:
    if not own_labels or not (unknown := sorted(set(labels.values()) - own_labels)):
        return
    # With two labels in common there is something to score, and the rest may be other diagnoses.
    is_usable = len(set(labels.values()) & own_labels) > 1
    example = max(own_labels - set(labels.values()) or own_labels)
    yield Problem(
        "note" if is_usable else "error",
        name,
        f"The study has no label {format_truncated_list(unknown)}, only "
        f"{format_truncated_list(sorted(own_labels))}, so label runs cannot score those visits.",
        f"To map one, set external.{name}.labels, as in {{{unknown[0]}: {example}}}.",
    )
