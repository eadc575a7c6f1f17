import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

EXAMPLES = Path(__file__).parents[2] / "examples"

QUICK_OPTIONS = {"function_approximation": ["--steps", "1500"]}

# Figures that each example prints, with the range that they must lie in.
FIGURES = {
    "ensembles": [
        (rf"{name} +12 +\S+ +(\S+)%", 93, 99) for name in ("bagging", "AdaBoost", "entry")
    ],
    "function_approximation": [
        (r"1x98x98x1 +9997 +\S+ +(\S+)", 0, 0.02),
        (r"1x3333x1 +10000 +\S+ +(\S+)", 0, 0.02),
    ],
    "spectrum": [(r"white noise: (\S+) dB", 60, 100), (r"two tones: (\S+) dB", 60, 100)],
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_imports_only_the_public_package(script):
    assert not re.search(r"^\s*(from|import) birdwing[._]", script.read_text(), re.MULTILINE)


@pytest.mark.parametrize("name", sorted(script.stem for script in EXAMPLES.glob("*.py")))
def test_an_example_runs_and_draws_its_plot(name, tmp_path):
    command = [sys.executable, EXAMPLES / f"{name}.py", *QUICK_OPTIONS.get(name, [])]
    printed = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    for pattern, low, high in FIGURES[name]:
        assert low < float(re.search(pattern, printed.stdout)[1]) < high
    assert imread(tmp_path / f"{name}.png").std() > 0
