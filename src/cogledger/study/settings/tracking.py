"""What is sent to MLflow."""

from typing import Annotated

from pydantic import (
    Field,
)

from cogledger.study.settings.section import OPERATIONAL, Section


class TrackingParams(Section):
    share_private: Annotated[bool, OPERATIONAL] = Field(
        False, description="Send models, replies and per-person rows to a tracking server too."
    )
