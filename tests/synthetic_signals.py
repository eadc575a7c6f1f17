"""Small labelled signals: chirps that come as events, and steady hums."""

import numpy as np

RATE = 2000
WORDS = {"down": (0.35, 0.1), "flat": (0.2, 0.2), "up": (0.1, 0.35)}


def chirp(word, rng):
    """A sweep of 150 to 300 samples that swells and fades, at any loudness."""
    length = int(rng.integers(150, 300))
    phase = np.cumsum(np.linspace(*WORDS[word], length) * rng.uniform(0.93, 1.07))
    sound = np.sin(2 * np.pi * phase) * np.hanning(length) ** 2 * 2 ** rng.uniform(10, 14)
    return np.rint(sound + rng.normal(0, 3, length)).astype(np.int16)


def chirps(count, seed=0):
    rng = np.random.default_rng(seed)
    words = np.resize(list(WORDS), count)
    return [chirp(word, rng) for word in words], words


def padded(clips, window=304):
    return np.stack([np.pad(clip, (0, window - len(clip))) for clip in clips])[..., None]


def joined(clips, seed=0):
    """One stream, with gaps of quiet noise."""
    rng = np.random.default_rng(seed)
    parts = [np.pad(clip, (rng.integers(200, 400), 0)) for clip in clips]
    stream = np.concatenate([*parts, np.zeros(200)])
    return np.rint(stream + rng.normal(0, 10, len(stream))).astype(np.int16)


def hum(kind, length, rng):
    """Two channels: a tone whose pitch tells ``kind``, and noise about a level."""
    tone = np.sin((0.6, 1.2, 2.1)[kind] * np.arange(length) + rng.uniform(0, 7))
    return np.stack([tone, np.full(length, 9.8)], axis=1) + rng.normal(0, 0.3, (length, 2))


def hums(count, length=32, seed=0):
    rng, kinds = np.random.default_rng(seed), np.arange(count) % 3
    return np.stack([hum(kind, length, rng) for kind in kinds]), kinds


def quick(**signal):
    """A recipe that leaves nothing to choose about the classifier's training."""
    tuning = {"epochs": 1, "min_steps": 120, "decay": 0.1}
    return {"method": "auto", "signal": signal, "tuning": tuning}
