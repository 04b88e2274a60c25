"""Folds and predictions."""

from cogledger.study.schemas.columns import SPEAKER, VISIT, Column, Schema

TARGETS_PATH = "data/folds/targets.json"

REPEAT = Column("repeat", "Int64", "Counted from 0", between=(0, None))
FOLD = Column(
    "fold",
    "str",
    "The fold that holds the visit out, or `test`. In a run's other tables, `site` or `external`",
    pattern=r"^(?:\d+|test|site|external)$",
)
FOLDS = Schema(
    "folds",
    "data/folds/folds.parquet",
    "a visit in one repeat of one target",
    ("target", "speaker", "visit", "repeat"),
    (
        Column(
            "target",
            "str",
            "`label`, `label@CONTRAST` or `score`",
            pattern="^(?:label(?:@.+)?|score)$",
        ),
        SPEAKER,
        VISIT,
        REPEAT,
        FOLD,
    ),
)
PREDICTIONS = Schema(
    "predictions",
    "models/FAMILY/VARIANT/predictions.csv",
    "a held-out visit in one repeat of one run",
    ("run", "speaker", "visit", "repeat"),
    (
        Column("run", "str", "The run's name, taken from the file's directory"),
        SPEAKER,
        VISIT,
        REPEAT,
        FOLD,
        Column("truth", "str", "Empty for an unlabelled test visit", optional=True),
        Column("prediction", "str", "The class or the score", pattern="^(?!-?inf$)"),
    ),
)
