import os
import subprocess
import sys

from cogledger.core.hub import fetch_model, find_cached_revision

MODEL = "openai/whisper-tiny"


def test_cached_model_is_found_with_no_network_access_and_no_output(network_guard):
    directory = fetch_model(MODEL)
    assert find_cached_revision(MODEL) == directory.name
    script = f"from cogledger.core.hub import fetch_model; print(fetch_model({MODEL!r}))"
    process = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | network_guard,
        capture_output=True,
        text=True,
    )
    assert (process.stdout, process.stderr) == (f"{directory}\n", "")
