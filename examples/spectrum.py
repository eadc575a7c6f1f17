"""A 256-point FFT of 16-bit samples as a butterfly network, against SciPy's.

    python examples/spectrum.py [--model fft.bw]

The saved model goes on to `birdwing generate` and `birdwing simulate DIR noise`.
"""

import argparse
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.signal
from matplotlib.figure import Figure

import birdwing

POINTS = 256
FULL_SCALE = 1 << 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, help="where to save the model")
    parser.add_argument("--plot", type=Path, default=Path("spectrum.png"))
    options = parser.parse_args()

    model = birdwing.fft(POINTS)
    print(f"{model.network.macs:,} multiply-accumulates; a matrix takes {4 * POINTS**2:,}")

    turns = 2j * np.pi * np.arange(POINTS) / POINTS
    tones = 0.9 * np.exp(30.4 * turns) + 0.0009 * np.exp(-71.7 * turns)
    window = scipy.signal.get_window("blackmanharris", POINTS)
    signals = {
        "white noise": birdwing.load_data("noise", model=model).x @ [1, 1j],
        "two tones": np.round(FULL_SCALE * window * tones)[None],
    }
    for name, x in signals.items():
        exact, fixed = scipy.fft.fft(x), birdwing.predict(model, x)
        snr_db = 20 * np.log10(np.linalg.norm(exact) / np.linalg.norm(fixed - exact))
        print(f"{name}: {snr_db:.1f} dB against SciPy")

    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    bins = np.arange(POINTS) - POINTS // 2
    for label, spectrum, style in ("SciPy", exact, "-"), ("fixed point", fixed, "."):
        levels = np.ma.log10(np.abs(scipy.fft.fftshift(spectrum[0])) / (FULL_SCALE * window.sum()))
        axes.plot(bins, 20 * levels, style, label=label)
    axes.set(
        title="Two tones, 60 dB apart", xlabel="bin", ylabel="dB of full scale", ylim=(-125, 5)
    )
    axes.legend(title="bins that round to zero have no dot")
    figure.savefig(options.plot)
    if options.model:
        birdwing.save_model(model, options.model)


if __name__ == "__main__":
    main()
