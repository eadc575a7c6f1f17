import numpy as np
import pytest
import soundfile

from birdwing.data import Data, load_data
from birdwing_golden.errors import InputError
from signal_cores import signal_model

RATE = 8000


def tone(length, rate=RATE):
    return 0.25 * np.sin(2 * np.pi * 440 * np.arange(length) / rate)


def write(path, values, rate=RATE, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, values, rate, subtype, format="WAV")
    return path


def test_a_folder_gives_a_padded_clip_for_each_file_of_its_split(tmp_path):
    for name, length in ("Train/7/a.WAV", 100), ("val/10/x/b.wav", 60), ("TEST/7/c.wav", 80):
        write(tmp_path / name, np.full(length, 0.5))
    (tmp_path / "Train/7/._a.wav").write_bytes(b"a Mac's notes")
    (tmp_path / "README.txt").write_text("hello")
    data = load_data(tmp_path)
    assert (data.x.shape, data.y.tolist(), data.sampling.rate) == ((2, 100, 1), [7, 10], RATE)
    assert set(data.x.ravel()) == {16384}
    assert [len(load_data(tmp_path, split)) for split in ("test", "all")] == [1, 3]


def test_other_rates_widths_and_stereo_are_converted(tmp_path):
    write(tmp_path / "a/1.wav", tone(400))
    write(tmp_path / "a/2.wav", tone(400), subtype="PCM_24")
    write(tmp_path / "b/3.wav", np.stack([2 * tone(400), np.zeros(400)], axis=1), subtype="FLOAT")
    write(tmp_path / "b/4.wav", tone(2205, 44_100), 44_100)
    data = load_data(tmp_path)
    assert data.y.tolist() == ["a", "a", "b", "b"]
    assert np.abs(data.x[:, 20:-20, 0] - 32768 * tone(400)[20:-20]).max() < 30


def test_a_long_clip_gives_its_loudest_part_to_a_model(tmp_path):
    write(tmp_path / "0/a.wav", np.pad(tone(65)[1:], 100))
    clip = load_data(tmp_path, model=signal_model("events")).x
    assert np.abs(clip[0, :, 0] - 32768 * tone(65)[1:]).max() <= 1


def test_long_recordings_are_cut_into_windows_that_keep_their_file(tmp_path):
    for name in "ab":
        write(tmp_path / name / "1.wav", tone(250))
    data = load_data(tmp_path, window=100, hop=70)
    assert (data.x.shape, data.groups.tolist()) == ((6, 100, 1), [0, 0, 0, 1, 1, 1])
    assert not data.sampling.clips


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"a/1.wav": (9, 2), "b/2.wav": (9, 3)}, r"2\.wav has 3 channels, and other files have 2"),
        ({"a/1.wav": (9, 1), "2.wav": (9, 1)}, r"2\.wav has no class"),
        ({"a/1.wav": (9, 1), "b/2.wav": (0, 1)}, r"2\.wav holds no samples"),
        ({"a/1.wav": (9, 1), "b/2.wav": None}, r"2\.wav is not a sound file"),
        (dict.fromkeys(("train/a/1.wav", "test/a/1.wav", "b/1.wav"), (9, 1)), "b is in neither"),
    ],
)
def test_a_file_that_does_not_belong_is_named(files, complaint, tmp_path):
    for name, shape in files.items():
        write(tmp_path / name, np.zeros(shape or 1))
        if not shape:
            (tmp_path / name).write_bytes(b"RIFF and no more")
    with pytest.raises(InputError, match=complaint):
        load_data(tmp_path)


def log(tmp_path, runs):
    """Rows whose first channel counts up in squares, for runs of (label, person, rows)."""
    rows = [(label, person) for label, person, count in runs for _ in range(count)]
    lines = [f"{n * n},{n % 3 - 0.5},{person},{label}" for n, (label, person) in enumerate(rows)]
    (tmp_path / "log.csv").write_text("\n".join(["x,y,person,activity", *lines]))
    return tmp_path / "log.csv"


def test_no_window_crosses_a_change_of_label_or_group(tmp_path):
    runs = (
        ("walk", "ann", 7),
        ("walk", "bo", 5),
        ("sit", "bo", 3),
        ("run", "bo", 4),
        ("sit", "bo", 4),
    )
    data = load_data(log(tmp_path, runs), window=4, hop=3, group="person", keep="*")
    assert np.sqrt(data.x[:, 0, 0]).tolist() == [0, 3, 7, 15, 19]
    assert data.y.tolist() == ["walk", "walk", "walk", "run", "sit"]
    assert (data.groups == data.groups[0]).tolist() == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"window": 6}, "'sit' never lasts for a window of 6"),
        ({"window": 99}, "longest run of rows with one label and group has 9"),
        ({"window": 1}, "at least 2 samples"),
        ({"hop": 2}, "a table with --window"),
    ],
)
def test_a_window_that_the_log_cannot_fill_is_refused(options, complaint, tmp_path):
    file = log(tmp_path, [("walk", "ann", 9), ("sit", "ann", 5)])
    with pytest.raises(InputError, match=complaint):
        load_data(file, ignore="person", **options)


def test_windows_past_the_limit_are_refused_before_they_are_made():
    rows = Data(np.zeros((200_000, 2)), np.zeros(200_000, int))
    with pytest.raises(InputError, match="use a longer hop"):
        load_data(rows, window=50_000, hop=1)


def test_arrays_of_another_shape_are_refused_for_a_model():
    with pytest.raises(InputError, match="2 channels"):
        load_data(np.zeros((5, 2, 25), np.int16), model=signal_model("hops"))
