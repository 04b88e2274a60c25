"""Choosing the participant, among voices that are simulated as Gaussian cepstra."""

import numpy as np
import pytest

from cogledger.audio.cepstra import COEFFICIENT_COUNT
from cogledger.audio.roles import RoleModel, UnclearRolesError, assign_roles, fit_role_model
from cogledger.audio.spans import sum_seconds
from cogledger.audio.voices import Voice, VoiceAnalysis

BLOCK_MS = 250


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def draw_voice(rng):
    return rng.normal(0, 0.5, COEFFICIENT_COUNT)


def simulate_analysis(rng, *speech, evidence=0, levels_db=(-20, -20)):
    """Each of `speech` is (mean cepstrum, seconds), and starts 100 s after the one before."""
    voices, block_spans, block_means = [], [], []
    for index, (mean, seconds) in enumerate(speech):
        starts = 100_000 * index + np.arange(0, 1000 * seconds, BLOCK_MS)
        means = mean + rng.normal(0, 0.9, (len(starts), COEFFICIENT_COUNT))
        block_spans += [(start, start + BLOCK_MS) for start in starts]
        block_means += means.tolist()
        voices.append(Voice(turns=[(starts[0], starts[-1] + BLOCK_MS)], mean=means.mean(axis=0)))
    has_parts = evidence > -1
    return VoiceAnalysis(
        whole=Voice(turns=[v.turns[0] for v in voices], mean=np.mean(block_means, axis=0)),
        parts=sorted(voices, key=lambda voice: -voice.seconds) if has_parts else [],
        evidence=evidence,
        covariance=np.eye(COEFFICIENT_COUNT).tolist(),
        levels_db=levels_db,
        block_spans=block_spans,
        block_means=block_means,
    )


def fit_model(analyses, speakers=None):
    return fit_role_model(analyses, speakers or list(map(str, range(len(analyses)))))


def simulate_interviews(rng, examiners, participant_s, examiner_s, count=12):
    return [
        simulate_analysis(
            rng, (draw_voice(rng), participant_s), (examiners[i % len(examiners)], examiner_s)
        )
        for i in range(count)
    ]


@pytest.mark.parametrize("examiner_count", [1, 3])
def test_a_recurring_voice_is_the_examiners_although_it_speaks_longer(rng, examiner_count):
    examiners = [draw_voice(rng) for _ in range(examiner_count)]
    analyses = simulate_interviews(rng, examiners, 6, 20, count=15)
    model = fit_model(analyses)
    for analysis in analyses:
        assert assign_roles(analysis, model) == (
            [(0, 6000)],
            [(100_000, 120_000)],
            "recurring examiner",
        )


def test_without_recurrence_the_longer_voice_is_the_participants(rng):
    analyses = simulate_interviews(rng, [draw_voice(rng) for _ in range(60)], 15, 7, count=60)
    model = fit_model(analyses)
    assert model == RoleModel(has_interviews=True)
    assert assign_roles(analyses[0], model) == (
        [(0, 15_000)],
        [(100_000, 107_000)],
        "speaking time",
    )


def test_a_participants_own_visits_are_no_recurrence(rng):
    participants = [draw_voice(rng) for _ in range(3)] * 5
    analyses = [simulate_analysis(rng, (p, 20), (draw_voice(rng), 5)) for p in participants]
    assert fit_model(analyses, list("abc") * 5).examiners is None
    assert fit_model(analyses).examiners is not None


def test_two_voices_that_both_recur_are_no_profile(rng):
    first, second = draw_voice(rng), draw_voice(rng)
    analyses = [simulate_analysis(rng, (first, 20), (second, 5)) for _ in range(6)]
    assert fit_model(analyses).examiners is None


def test_a_known_examiner_is_found_where_clustering_found_one_voice(rng):
    model = fit_model(simulate_interviews(rng, [examiner := draw_voice(rng)], 20, 6))
    analysis = simulate_analysis(rng, (draw_voice(rng), 30), (examiner, 3), evidence=-1)
    assert sum_seconds(assign_roles(analysis, model).examiner) == pytest.approx(3, abs=0.5)
    monologue = simulate_analysis(rng, (draw_voice(rng), 30), evidence=-1)
    assert assign_roles(monologue, model) == ([(0, 30_000)], [], "one voice")
    with pytest.raises(UnclearRolesError, match="only voice found is like the examiner's"):
        assign_roles(simulate_analysis(rng, (examiner, 30), evidence=-1), model)


def test_equal_speaking_times_are_unclear_unless_a_channel_decides(rng):
    speech = (draw_voice(rng), 10), (draw_voice(rng), 9)
    analysis = simulate_analysis(rng, *speech, levels_db=[-40, -20])
    with pytest.raises(UnclearRolesError, match=r"equally long, 10\.0 s and 9\.0 s"):
        assign_roles(analysis, RoleModel())
    roles = assign_roles(analysis, RoleModel(), is_own_channel=True)
    assert (roles.participant, roles.basis) == ([(100_000, 109_000)], "own channel")


def test_weak_evidence_suffices_only_among_interviews(rng):
    analysis = simulate_analysis(rng, (draw_voice(rng), 10), (draw_voice(rng), 4), evidence=-0.5)
    assert assign_roles(analysis, RoleModel()).basis == "one voice"
    assert assign_roles(analysis, RoleModel(has_interviews=True)).basis == "speaking time"
