"""recipe.json: all that a run needs, beside its weights, to predict for a new recording."""

import json
from typing import Any

from pydantic import BaseModel

from cogledger.audio.roles import RoleModel
from cogledger.catalog.specs import Variant
from cogledger.core.errors import UserError
from cogledger.core.files import encode_json
from cogledger.core.store import check_format
from cogledger.evaluation.calibration import Calibration
from cogledger.evaluation.novelty import VoiceProfile, WordProfile
from cogledger.features.fillers import ALL_LANGUAGES
from cogledger.features.text_profile import TextProfile
from cogledger.pipeline.preprocessing import Preprocessing

RECIPE_FORMAT = 4


class Recipe(BaseModel, frozen=True):
    """A run's method and preprocessing, and what its training data were like.

    Attributes:
        classes: The class names. Empty for a score run.
        calibration: None for a score run, and for a model from before format 3.
        prevalence: Each class's share of the training speakers. Empty without `calibration`.
        margin: The half-width of a predicted score's interval. None with too few speakers.
        max_score: The top of the score's scale, if it is known.
        text_profile: Describes the training texts, if the run reads text.
        word_profile: Tells a text that is unlike the training texts.
        voice_profile: Likewise for audio, if the run reads it.
        filler_language: Replaces each text's language in the choice of fillers.
        languages: The training recordings' languages. Empty if any is unknown.
        timed: Whether the run reads audio that was cut to the participant's timed turns.
        role_model: Identifies the participant's voice, if the training corpus's was separated.
    """

    format: int = RECIPE_FORMAT
    variant: Variant
    classes: list[str]
    calibration: Calibration | None = None
    prevalence: list[float] = []
    margin: float | None
    max_score: float | None
    text_profile: TextProfile | None
    word_profile: WordProfile | None = None
    voice_profile: VoiceProfile | None = None
    filler_language: str | None = None
    languages: list[str]
    timed: bool
    role_model: RoleModel = RoleModel()
    preprocessing: Preprocessing

    def to_json(self) -> bytes:
        return encode_json(self.model_dump())


def parse_recipe(content: bytes) -> Recipe:
    """Parse a recipe of any format. Raises UserError if it is invalid or its format is newer."""
    try:
        fields = json.loads(content)
        check_format(fields["format"], "The model", RECIPE_FORMAT)
        # Before format 3, the measures counted the fillers of every language.
        defaults = {"filler_language": ALL_LANGUAGES} if fields["format"] < 3 else {}
        migrated = _migrate_format_1(fields) if fields["format"] == 1 else fields
        if fields["format"] < 4:
            migrated["preprocessing"]["listen"] |= {"speakers": "single", "detector": "loudness"}
        return Recipe.model_validate(defaults | migrated)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"The model's recipe.json is damaged: {error}") from None


def _migrate_format_1(fields: Any) -> Any:
    # Format 1 has `module:Class`. The class's name is the method's id, and the module is ignored.
    method_id = fields["variant"]["method"].rpartition(":")[2]
    return {
        **{key: fields[key] for key in ("classes", "margin", "languages", "timed")},
        "variant": fields["variant"] | {"method": method_id},
        "max_score": fields["top"],
        "text_profile": fields["familiar"],
        "preprocessing": {
            **{key: fields[key] for key in ("corpus", "listen", "embed")},
            "annotator": fields["annotate"]["annotator"],
        },
    }
