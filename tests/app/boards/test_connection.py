"""The host's code against simulated top levels. No test opens a real serial device."""

import os

import numpy as np
import pytest

import birdwing
import generated_cores
from birdwing.boards.connection import connect
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.transforms.probes import white_noise
from birdwing_hw.bridge import protocol
from birdwing_hw.bridge.protocol import END, ESC, MAX_PAYLOAD, REQUEST, Command
from birdwing_hw.frames import expected_results
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.registers import MAGIC, Control, Register
from birdwing_sim.benches.variants import shuffled
from random_models import random_model
from simulated_board import SimulatedBoard, noise, simulator

PATIENT = 60


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return generated_cores.classifier(tmp_path_factory.mktemp("classifier"))


@pytest.fixture(scope="module")
def icebreaker(core):
    return simulator(core, "icebreaker")


@pytest.fixture
def board(icebreaker):
    with SimulatedBoard(*icebreaker) as board:
        yield board


@pytest.fixture
def connection(core, board):
    with connect(core, board.port, timeout=PATIENT) as connection:
        yield connection


def check(connection, model, samples):
    """Each sample reaches the core once, and its own result comes back."""
    x = white_noise(model, samples)
    run = connection.classify(x)
    assert np.array_equal(run.results, expected_results(model, model.words(x)))
    assert run.predictions.tolist() == model.predict(x).tolist()
    assert run.mismatches == 0
    assert read(connection, Register.RESULTS, Register.BAD_FRAMES) == [samples, 0]


def words(*values):
    return np.array(values, "<u4").tobytes()


def read(connection, *addresses):
    reply = connection.link.request(Command.READ, words(*addresses), 4 * len(addresses))
    return np.frombuffer(reply, "<u4").tolist()


def test_a_board_classifies_grows_and_takes_another_model(core, connection):
    check(connection, core.model, 400)
    grown = generated_cores.grown()
    image = Image.of(core.plan, grown)
    assert connection.load(grown) == len(image.words) - image.words_before(core.info.live) > 0
    check(connection, grown, 40)
    assert connection.load(grown) == 0
    other = shuffled(grown, np.random.default_rng(0))
    assert connection.load(other) == len(image.words)
    check(connection, other, 40)


def test_lost_and_damaged_bytes_change_nothing(core, board, connection):
    board.to_board, board.to_host = noise(0.003, seed=1), noise(0.003, seed=2)
    other = shuffled(core.model, np.random.default_rng(0))
    connection.load(other)
    # Retries vary with timing, so the results alone must be enough bytes for five faults.
    check(connection, other, 600)
    assert min(board.to_board.faults, board.to_host.faults, connection.link.retries) >= 5


def test_a_request_that_comes_again_takes_effect_once(core, board, connection):
    """Every other reply is lost whole, after the bridge has done the work."""
    ends = 0

    def lose(data):
        nonlocal ends
        kept = bytearray()
        for byte in data:
            kept += bytes([byte] * (ends % 4 >= 2))
            ends += byte == END
        return kept

    board.to_host = lose
    check(connection, core.model, 12)
    assert connection.link.retries >= 8


def test_rubbish_and_overlong_frames_are_ignored(core, board, connection):
    pause = words(Register.CONTROL, Control.PAUSE)
    overlong = protocol.framed(REQUEST.pack(0, Command.HELLO, 0) + pause * 200)
    rubbish = [overlong, protocol.framed(b""), protocol.framed(b"abcd"), bytes([ESC, END, ESC])]
    for before in rubbish:
        board.to_board = lambda data, before=before: before + data
        assert read(connection, Register.MAGIC) == [MAGIC]


@pytest.mark.parametrize("skew", [0.97, 1.03])
def test_the_uart_bears_a_host_whose_rate_is_off(core, icebreaker, skew):
    with (
        SimulatedBoard(*icebreaker, skew) as board,
        connect(core, board.port, timeout=PATIENT) as connection,
    ):
        check(connection, core.model, 30)


def test_the_longest_request_and_reply_fit(connection):
    assert read(connection, *[Register.MAGIC] * (MAX_PAYLOAD // 4)) == [MAGIC] * (MAX_PAYLOAD // 4)


def test_a_refused_transfer_ends_its_request(connection):
    with pytest.raises(CheckError, match="refused"):
        connection.link.request(Command.WRITE, words(Register.LIVE, 0, Register.CONTROL, 2))
    assert read(connection, Register.CONTROL) == [0]
    with pytest.raises(CheckError, match="refused"):
        read(connection, 0x31)


def test_a_stall_is_reported_and_the_next_job_starts_clean(core, connection):
    connection.link.request(Command.WRITE, words(Register.CONTROL, Control.PAUSE))
    with pytest.raises(CheckError, match="stalled"):
        connection.link.request(Command.STREAM, bytes(29), wanted=8)
    check(connection, core.model, 5)


def test_a_board_that_lost_power_does_not_answer_with_its_first_model(core, board, connection):
    connection.load(shuffled(core.model, np.random.default_rng(0)))
    board.cycle_power()
    with pytest.raises(CheckError, match="restarted"):
        read(connection, Register.MAGIC)
    with pytest.raises(InputError, match="another model"):
        connection.classify(white_noise(core.model, 5))


def test_a_load_cut_short_leaves_no_model_answering(core, board):
    other = shuffled(core.model, np.random.default_rng(0))

    def cut(data):
        """The first request with weights in it is the last to get through."""
        if connection.link.timeout < PATIENT:
            return b""
        if len(data) > 40 and data.count(END) == 2:
            connection.link.timeout = 0.3
        return data

    with connect(core, board.port, timeout=PATIENT) as connection:
        board.to_board = cut
        with pytest.raises(CheckError, match="no valid reply"):
            connection.load(other)
    board.to_board = bytes
    with connect(core, board.port, timeout=PATIENT) as connection:
        assert read(connection, Register.LIVE) == [0]
        with pytest.raises(InputError, match="another model, or none"):
            connection.classify(white_noise(core.model, 5))
        connection.load(other)
        check(connection, other, 5)


def test_long_samples_and_results_span_requests_on_an_ecp5(tmp_path):
    shape = {"features": 35, "kind": None, "shared": (), "planes": (35,), "functions": 45}
    model = random_model(**shape, word=(16, True), output_bits=11)
    core = birdwing.generate(model, tmp_path, interval=400)
    with (
        SimulatedBoard(*simulator(core, "ulx3s-85f")) as board,
        connect(core, board.port, timeout=PATIENT) as connection,
    ):
        connection.link.room = 32
        check(connection, model, 25)


def test_the_command_loads_and_classifies(core, board, run, tmp_path):
    grown = generated_cores.grown()
    x = white_noise(grown, 30)
    labels = np.roll(grown.predict(x), 1)
    np.savez(data := tmp_path / "data.npz", x=x, y=labels)
    birdwing.save_model(grown, model := tmp_path / "grown.bw")
    command = "board", core.path, data, "--port", board.port
    summary = run(*command, "--load", model, "--json").json
    assert (summary["samples"], summary["mismatches"]) == (30, 0)
    assert summary["accuracy"] == np.mean(labels == grown.predict(x))
    assert summary["words_loaded"] > 0
    assert run(*command, "--load", model, "--predictions").out == run("predict", model, data).out
    assert "another model" in run(*command, status=2).err


def test_a_wrong_result_fails_the_command(core, board, run):
    """The weights change, and the registers that name the model do not."""
    image = Image.of(core.plan, shuffled(core.model, np.random.default_rng(0)))
    pairs = np.stack([image.addresses, image.words], axis=1)[: MAX_PAYLOAD // 8 - 1]
    with connect(core, board.port, timeout=PATIENT) as connection:
        connection.link.request(Command.WRITE, words(Register.CONTROL, Control.OPEN, *pairs.flat))
    command = "board", core.path, "noise", "--port", board.port, "--samples", 20, "--json"
    assert run(*command, status=1).json["mismatches"] > 0
    assert "holds another model" in run(*command, "--load", core.path / "model.bw", status=1).err


def test_a_board_with_another_core_is_refused(board, run, tmp_path):
    other = generated_cores.vector_core(tmp_path)
    assert "another core" in run("board", other.path, "--port", board.port, status=2).err


def test_a_port_that_is_missing_taken_or_silent(core, board, connection, tmp_path):
    for port in str(tmp_path / "missing"), board.port:
        with pytest.raises(InputError, match="cannot open"), connect(core, port, timeout=0.1):
            pass
    near, far = os.openpty()
    with pytest.raises(CheckError, match="no valid reply"):
        with connect(core, os.ttyname(far), timeout=0.3):
            pass
    os.close(near)
    os.close(far)
