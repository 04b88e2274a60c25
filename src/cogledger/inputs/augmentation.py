"""Inputs from which synthetic training samples are drawn."""

import numpy as np

from cogledger.evaluation.contract import Rewrite
from cogledger.evaluation.lineage import CallOrigin
from cogledger.inputs.cohort import Cohort, LoadedInput, MissingInputError
from cogledger.inputs.speech import look_up_vectors
from cogledger.study.schemas.synthetic import REWRITES, SYNTHETIC_VECTORS, get_vectors_schema


def load_anchor_flags(cohort: Cohort) -> LoadedInput:
    """Return whether each visit is the one that its speaker's samples derive from."""
    return LoadedInput(cohort.visits["anchor"].to_numpy(bool))


def load_written_answers(cohort: Cohort) -> LoadedInput:
    """Return the embedding of each anchor's written answer, and zeros for other visits."""
    has_answer = (cohort.visits["anchor"] & cohort.visits["written"].notna()).to_numpy()
    if not has_answer.any():
        raise MissingInputError("written answers: add a `written` column to the label table")
    table = cohort.require_table(get_vectors_schema("embedding"))
    embeddings = look_up_vectors(table, cohort.visits["written"][has_answer])
    vectors = np.zeros((len(has_answer), embeddings.shape[1]))
    vectors[has_answer] = embeddings
    return LoadedInput(vectors)


def load_rewrite_counts(cohort: Cohort) -> LoadedInput:
    """Return the number of accepted rewrites of each visit."""
    table = cohort.require_table(REWRITES)
    return LoadedInput(np.array([len(row) for row in cohort.group_by_visit(table, table["call"])]))


def load_rewrites(cohort: Cohort) -> LoadedInput:
    """Return a list of accepted Rewrites for each visit."""
    requirement = "an LLM: set llm.backend and llm.model"
    if cohort.outputs.has_rejected_rewrites():
        requirement = (
            "rewrites, but every one was rejected (see data/synthetic/excluded.csv): raise the "
            "token limit in llm.options, or change llm.model or prompts/rewrite.yaml"
        )
    table = cohort.require_table(REWRITES, requirement)
    vectors = look_up_vectors(cohort.require_table(SYNTHETIC_VECTORS), table["text"], np.float32)
    rewrites = (
        Rewrite(CallOrigin("rewrite", row.call, row.speaker), row.style, vector)
        for row, vector in zip(table.itertuples(), vectors, strict=True)
    )
    return LoadedInput(cohort.group_by_visit(table, rewrites))
