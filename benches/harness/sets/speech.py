"""Asterisk's English voice prompts, as samples and as mel spectra."""

import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from harness.sets.debian import unpack
from harness.sets.layout import Split, as_floats, split_by_source
from harness.vectors import Doubles

BASE_SIZE = 100_000
SAMPLE_RATE = 8000
FRAME, HOP = 256, 80
BANDS = 40
# A row joins this many frames, each so many hops after the last.
JOINED_FRAMES, FRAME_STEP = 5, 3
LEAST_AMPLITUDE = 30


def recordings(debs: Path) -> Iterator[NDArray[np.int16]]:
    for path in sorted(unpack(debs, "asterisk-core-sounds-en-wav").rglob("*.wav")):
        with wave.open(str(path)) as file:
            yield np.frombuffer(file.readframes(file.getnframes()), "<i2")


def mel_filters() -> Doubles:
    """A triangle for each band, over the frequencies of a frame."""
    mels = np.log1p(np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE) / 700)
    centres, step = np.linspace(0, mels[-1], BANDS + 2, retstep=True)
    return np.asarray(np.maximum(1 - np.abs(mels[:, None] - centres[1:-1]) / step, 0))


def spectra(samples: NDArray[np.int16]) -> Doubles:
    """Silence is left out."""
    frames = sliding_window_view(samples, FRAME)[::HOP]
    bands = np.log1p(np.abs(np.fft.rfft(frames * np.hanning(FRAME))) ** 2 @ mel_filters())
    joined = np.arange(len(bands) - (JOINED_FRAMES - 1) * FRAME_STEP)[:, None] + FRAME_STEP * np.arange(JOINED_FRAMES)
    is_loud = frames.std(1)[joined].max(1) >= LEAST_AMPLITUDE
    return np.asarray(bands[joined[is_loud]].reshape(-1, JOINED_FRAMES * BANDS))


def make(debs: Path) -> Split:
    return as_floats(*split_by_source([spectra(samples) for samples in recordings(debs)], BASE_SIZE))
