"""Speech synthesis for the demo."""

from cogledger.audio.decode import SAMPLES_PER_MS, read_waveform
from cogledger.demo.speaker import Turn
from cogledger.demo.voice import synthesize_recording


def test_impairment_slows_the_participant_and_does_not_affect_the_examiner_or_noise(tmp_path):
    turns = [Turn("INV", "what else ?"), Turn("PAR", "the boy (..) is on the stool .")]
    paths = [tmp_path / "unimpaired.flac", tmp_path / "impaired.flac"]
    unimpaired, impaired = (
        synthesize_recording(path, turns, "male", impairment, speaker_seed=1, visit_seed=2)
        for path, impairment in zip(paths, (0, 1), strict=True)
    )
    assert unimpaired[0] == impaired[0]
    assert impaired[1][1] > unimpaired[1][1] + 600
    participant_start = unimpaired[1][0] * SAMPLES_PER_MS
    first, second = (read_waveform(path)[:participant_start].tobytes() for path in paths)
    assert first == second
