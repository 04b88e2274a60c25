"""How the corpus and the external corpora are read."""

import codecs
from typing import Literal, Self

from pydantic import (
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from cogledger.core.languages import normalize_language
from cogledger.study.settings.section import Names, Section, TextView

CORPUS_COLUMNS = (
    *("file", "speaker", "label", "score", "mmse", "moca", "hds"),
    *("visit", "split", "age", "sex", "education", "site", "written", "participant"),
)


class CorpusParams(Section):
    language: str | None = Field(
        None,
        pattern="^[a-z]{2,3}$",
        description="ISO 639 code, such as `en` or `yue`. null takes it from the transcripts, or "
        "else Whisper detects it.",
    )
    transcripts: Literal["auto", "manual", "asr"] = Field(
        "auto",
        description="`manual`, `asr`, or `auto`: manual if every recording has one, else ASR.",
    )
    view: TextView = Field(
        "verbatim", description="The text that models read: `verbatim` or `clean`."
    )
    visits: Literal["all", "first"] = Field(
        "all", description="Each speaker's `first` visit, or `all`."
    )
    participant: str | None = Field(
        None,
        description="The participant's speaker code, tag, tier or channel, where roles are "
        "ambiguous. A `participant` column replaces it for its row.",
    )
    gem: str | None = Field(
        None, description="The task to read from CHAT files, as `@G` or `@Bg` names it, or `all`."
    )
    speakers: Literal["auto", "single"] = Field(
        "auto",
        description="In audio without time marks, `auto` separates the participant's voice from "
        "the examiner's, and `single` takes all speech as the participant's.",
    )
    encoding: str | None = Field(
        None,
        description="The encoding of text files that are not Unicode. null detects it, or is Shift "
        "JIS if `corpus.language` is `ja`.",
    )
    columns: dict[str, str] = Field(
        {}, description="Your label table's column names, as in `{label: Group}`."
    )
    confounders: Names = Field(
        [],
        description="Further columns of the label table that `control/all` reads, numeric or "
        "categorical, as in `[hearing, examiner]`.",
    )

    @field_validator("columns")
    @classmethod
    def _check_column_names(cls, columns: dict[str, str]) -> dict[str, str]:
        for name in columns:
            if name not in CORPUS_COLUMNS:
                raise ValueError(
                    f"{name} is none of {', '.join(CORPUS_COLUMNS)}. "
                    "Put that name first and your heading second, as in {label: Diagnosis}"
                )
        return columns

    @field_validator("language")
    @classmethod
    def _normalize_language(cls, code: str | None) -> str | None:
        if code and not normalize_language(code):
            raise ValueError(f"{code} is not an ISO 639 code. Give one such as en, pt or yue")
        return code and normalize_language(code)

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str | None) -> str | None:
        try:
            codec = name and codecs.lookup(name).name
        except LookupError:
            raise ValueError("give an encoding such as windows-1252 or shift-jis") from None
        return "cp932" if codec == "shift_jis" else codec  # Windows saves cp932 under that name.

    @property
    def legacy_encoding(self) -> str | None:
        """The encoding of files that are not Unicode, or None to detect it."""
        return self.encoding or ("cp932" if self.language == "ja" else None)


class ExternalParams(Section):
    labels: dict[str, str] = Field(
        {}, description="The study's label for each of this corpus's, as in `{ProbableAD: AD}`."
    )
    columns: dict[str, str] | None = Field(None, description="Replaces `corpus.columns`.")
    language: str | None = Field(None, description="Replaces `corpus.language`.")
    participant: str | None = Field(None, description="Replaces `corpus.participant`.")
    gem: str | None = Field(None, description="Replaces `corpus.gem`.")
    encoding: str | None = Field(None, description="Replaces `corpus.encoding`.")

    @model_validator(mode="after")
    def _check_corpus_settings(self) -> Self:
        try:
            CorpusParams(**self.model_dump(exclude={"labels"}, exclude_none=True))
        except ValidationError as error:
            detail = error.errors()[0]
            raise ValueError(f"{detail['loc'][0]} is invalid: {detail['msg']}") from None
        return self
