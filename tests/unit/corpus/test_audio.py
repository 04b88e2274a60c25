import numpy as np
import pytest

from cogledger.corpus.audio import MAX_DURATION_HOURS


@pytest.mark.parametrize(
    ("seconds", "message"),
    [(0, "no audio samples"), (MAX_DURATION_HOURS * 3600 + 360, "4.1 hours")],
)
def test_empty_or_overlong_audio_is_rejected(builder, seconds, message):
    builder.write_wav("a.wav", np.zeros(seconds * 100), rate=100)
    builder.write_file("labels.csv", "file,label\na,AD\n")
    [problem] = builder.get_blocking_problems()
    assert message in problem
