"""Each visit's speech as one text."""

import pandas as pd


def join_visit_texts(utterances: pd.DataFrame, view: str) -> pd.DataFrame:
    """Return a row per visit: speaker, visit, `text` in `view`, `utterances` count and language."""
    visits = utterances.groupby(["speaker", "visit"], sort=False).agg(
        text=(view, lambda texts: " ".join(filter(None, texts))),
        verbatim=("verbatim", " ".join),
        utterances=("position", "size"),
        language=("language", "first"),
    )
    # The clean view is empty for a speaker who said nothing but fillers.
    texts = visits["text"].replace("", None).fillna(visits.pop("verbatim"))
    return visits.assign(text=texts).reset_index()
