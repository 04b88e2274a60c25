"""Which LLM calls a run read, and in which folds. Importing this loads no heavy library."""

from typing import NamedTuple, TypedDict

# A repeat, and a fold's index or "test". JSON has no tuples.
FoldId = list[int | str]


class CallOrigin(NamedTuple):
    """The call behind a derived value. `speaker` is "" if the request held nobody's speech."""

    stage: str
    call_id: str
    speaker: str

    @property
    def hash_key(self) -> str:
        """The form in which the origin enters a run's data hashes."""
        return " ".join(self)


class CallUse(TypedDict):
    """`read_in_folds` adds the folds that only ranked, tuned or predicted with the reply."""

    trained_in_folds: list[FoldId]
    read_in_folds: list[FoldId]
    trained_in_final_model: bool


class LineageEntry(CallUse):
    """An entry of a run's lineage.json."""

    id: str
    stage: str
    speaker: str | None


Lineage = dict[CallOrigin, CallUse]


def record_calls(
    lineage: Lineage,
    fold_id: FoldId | None,
    read_origins: set[CallOrigin],
    trained_origins: set[CallOrigin],
    is_final: bool = False,
) -> None:
    """Add the calls of one fit to `lineage`. `fold_id` is None if the fit predicted no row."""
    for origin in read_origins:
        use = lineage.setdefault(
            origin, {"trained_in_folds": [], "read_in_folds": [], "trained_in_final_model": False}
        )
        if fold_id and fold_id not in use["read_in_folds"]:
            use["read_in_folds"].append(fold_id)
        if origin in trained_origins:
            use["trained_in_folds"] += [fold_id] if fold_id else []
            use["trained_in_final_model"] |= is_final
