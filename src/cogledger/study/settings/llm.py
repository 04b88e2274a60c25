"""The LLM, and the two stages that call it."""

from ipaddress import ip_address
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from cogledger.study.settings.section import OPERATIONAL, Section, TextView

OPENAI_URL = "https://api.openai.com/v1"


class LlmParams(Section):
    backend: Literal["none", "local", "openai"] = Field(
        "none", description="`none`, `local` (in process) or `openai` (any compatible server)."
    )
    model: str | None = Field(
        None, description="The server's model name, or for `local` a hub name or a directory."
    )
    base_url: str = Field(
        None,
        validate_default=True,
        description="The server's URL. null is OpenAI's. The key comes from `OPENAI_API_KEY`.",
    )
    options: dict[str, JsonValue] = Field(
        {}, description="Request options, sent unchanged, as in `{temperature: 0.7}`."
    )
    replicate: int = Field(0, description="Another number sends every request again.")
    allow_remote: Annotated[bool, OPERATIONAL] = Field(
        False, description="Must be true before text is sent to a host other than loopback."
    )
    offline: Annotated[bool, OPERATIONAL] = Field(
        False, description="Use stored replies only. A missing one is an error."
    )
    max_calls: Annotated[int, OPERATIONAL] = Field(
        5000, ge=0, description="The maximum number of new calls in one stage."
    )
    concurrency: Annotated[int, OPERATIONAL] = Field(
        8, ge=1, le=1024, description="The maximum number of requests in flight."
    )
    timeout: Annotated[float, OPERATIONAL] = Field(
        300, gt=0, le=1_000_000, description="The timeout of one request, in seconds."
    )
    retries: Annotated[int, OPERATIONAL] = Field(
        5, ge=0, le=1000, description="Retries after a server error, with back-off."
    )

    @field_validator("base_url", mode="before")
    @classmethod
    def _normalize_url(cls, url: object) -> str:
        parts = urlsplit(str(url or OPENAI_URL))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError("git would store this; put the key in OPENAI_API_KEY, not the address")
        return parts.geturl().rstrip("/")

    @model_validator(mode="after")
    def _check_remote_consent(self) -> Self:
        if self.backend == "openai" and self.is_remote and not (self.allow_remote or self.offline):
            raise ValueError(
                f"llm.base_url would send speech to {self.host}. If the corpus's terms allow "
                "that, set llm.allow_remote to true; otherwise name a server on this machine"
            )
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_remote(self) -> bool:
        try:
            return not ip_address(self.host).is_loopback
        except ValueError:
            return self.host != "localhost"

    @property
    def endpoint(self) -> str:
        """The server's identity in ledger keys. All loopback addresses and ports are one."""
        if self.backend == "local":
            return "local"
        return self.base_url if self.is_remote else "loopback"


class LlmOverrides(Section):
    model: str | None = Field(None, description="Replaces `llm.model` in this stage.")
    options: dict[str, JsonValue] = Field(
        {}, description="Merged over `llm.options` in this stage. A null option is not sent."
    )


class RewriteParams(LlmOverrides):
    show_score: bool = Field(
        True, description="Tell the LLM the speaker's score, as the paper does."
    )


class AnnotateParams(LlmOverrides):
    backend: Literal["llm", "embedding"] | None = Field(
        None, description="`llm` or `embedding`. null is `llm` if `llm.backend` is `openai`."
    )
    view: TextView = Field("verbatim", description="The text to annotate: `verbatim` or `clean`.")
    sentences_per_call: int = Field(
        60, ge=1, description="A transcript with more sentences is sent in parts."
    )
