"""What the pipeline passes to this package. Importing this does not load MLflow."""

from collections.abc import Callable
from pathlib import Path

from cogledger.results.record import RunRecord

# Writes a run's plots into a directory. The flag allows plots that show single speakers.
PlotRenderer = Callable[[RunRecord, Path, bool], None]
# The name of the saved view that `cogledger ui` opens.
LEADERBOARD_VIEW = "leaderboard"
