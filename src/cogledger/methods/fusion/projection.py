"""Standardizing Whisper frames, and projecting them onto their principal components."""

from collections.abc import Sequence

import numpy as np

from cogledger.evaluation.contract import ModelArrays, Segment, TrainingError

# The number of segments in memory at a time.
CHUNK_SIZE = 16


def fit_projection(
    examples: Sequence[Segment | None], weights: np.ndarray, component_count: int | None
) -> ModelArrays:
    """Return the projection's arrays. If `component_count` is None, it is the identity.

    Raises:
        TrainingError: No example has a segment, or a frame is not finite.
    """
    segments = [segment for segment in examples if segment]
    if not segments:
        raise TrainingError("No training speaker has any speech in their audio.")
    if component_count is None:
        return {"frames.dimensions": np.array([segments[0].load_frames().shape[1]])}
    segment_weights = weights[[bool(segment) for segment in examples]]
    mean, axes = _compute_components(segments, segment_weights, component_count)
    return {
        "frames.dimensions": np.array([axes.shape[1]]),
        "frames.mean": mean,
        "frames.axes": axes,
    }


def project_frames(model: ModelArrays, segment: Segment) -> np.ndarray:
    """Return the frames of `segment` under the projection in `model`."""
    if "frames.axes" not in model:
        return np.array(segment.load_frames())
    return (segment.load_frames() - model["frames.mean"]) @ model["frames.axes"]


def _compute_components(
    segments: Sequence[Segment], weights: np.ndarray, component_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean frame and the scaled principal axes, in a single pass.

    Frames vary mostly with the phoneme, and segment means with the voice. The two covariances are
    weighted equally, since plain PCA would retain little of the second.
    """
    dimension = segments[0].load_frames().shape[1]
    mean, second_moments = np.zeros(dimension), np.zeros((2, dimension, dimension))
    weights = weights / weights.sum()
    for start in range(0, len(segments), CHUNK_SIZE):
        chunk_weights = weights[start : start + CHUNK_SIZE, None]
        chunk = [
            segment.load_frames().astype(float) for segment in segments[start : start + CHUNK_SIZE]
        ]
        segment_means = np.array([frames.mean(axis=0) for frames in chunk])
        weighted_frames = np.vstack(
            [x * np.sqrt(weight / len(x)) for x, weight in zip(chunk, chunk_weights, strict=True)]
        )
        mean += (chunk_weights * segment_means).sum(axis=0)
        second_moments[0] += weighted_frames.T @ weighted_frames
        second_moments[1] += (chunk_weights * segment_means).T @ segment_means
    if not np.isfinite(mean).all():
        raise TrainingError("Some Whisper frames are not finite. Try another whisper.model.")
    covariances = second_moments - np.outer(mean, mean)
    variance = covariances[0].diagonal()
    scale = (variance > 1e-10) / np.sqrt(variance.clip(min=1e-10))
    frame_covariance, mean_covariance = covariances * np.outer(scale, scale)
    combined = sum(c / max(c.trace(), 1e-10) for c in (frame_covariance, mean_covariance))
    axes = np.linalg.eigh(combined)[1][:, ::-1][:, :component_count]
    std = np.sqrt(max((axes * (frame_covariance @ axes)).sum(axis=0).mean(), 1e-10))
    return mean.astype(np.float32), np.ascontiguousarray(scale[:, None] * axes / std, np.float32)
