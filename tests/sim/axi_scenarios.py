"""What test_traffic plays on the AXI bench. The simulator imports this file."""

from itertools import cycle, product

from cocotb.triggers import gather

from birdwing_hw.interface import loading
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.registers import Control, Register, Status
from birdwing_sim.benches.variants import shuffled


async def gaps_crossed_with_back_pressure(bench):
    long = 2 * bench.info.latency_clocks
    patterns = [[0], [1, 0], [0] * 7 + [1] * long, (bench.rng.random(97) < 0.6).tolist()]
    for gaps, stalls in product(patterns, patterns):
        bench.source.set_pause_generator(cycle(gaps))
        bench.sink.set_pause_generator(cycle(stalls))
        bench.send(5)
        await bench.finish()
    bench.source.clear_pause_generator()
    bench.source.pause = False


async def a_blocked_sink_holds_the_source_up(bench):
    info = bench.info
    frames = 2 * info.latency_clocks // info.clocks_per_sample + 20
    bench.sink.pause = True
    bench.send(frames)
    await bench.clocks(frames * info.clocks_per_sample + info.latency_clocks)
    assert not bench.source.idle()
    bench.sink.pause = False


async def frames_of_the_wrong_length(bench):
    beats = bench.info.beats_per_sample
    lengths = {1, beats - 1, beats + 1, 2 * beats, 3 * beats + 1} - {0, beats}
    for length in lengths:
        bench.send(1, length)
        bench.send(1)
    await bench.finish()
    assert await bench.read(Register.RESULTS) == 2 * len(lengths)
    assert await bench.read(Register.BAD_FRAMES) == len(lengths)


async def a_short_frame_on_every_clock(bench):
    for stalls in [0], [1, 1, 0]:
        bench.sink.set_pause_generator(cycle(stalls))
        bench.send(2)
        bench.send(bench.info.latency_clocks, beats=1)
        bench.send(2)
        await bench.finish()


async def reset_at_any_clock(bench):
    info = bench.info
    for clocks in range(1, info.latency_clocks + info.clocks_per_sample + info.output_beats):
        bench.sink.pause = clocks % 3 == 0
        bench.send(3)
        await bench.clocks(clocks)
        await bench.reset()
        bench.sink.pause = False
        bench.send(1)
        await bench.finish()


async def identity(bench):
    info = bench.info
    wanted = {
        "MAGIC": int.from_bytes(b"BIRD"),
        "SHAPE_ID": info.shape_id,
        "FEATURES": bench.model.features.count,
        "CAPACITY": info.capacity,
        "INTERVAL": info.clocks_per_sample,
        "LATENCY": info.latency_clocks,
        "RESULTS": 0,
        "BAD_FRAMES": 0,
        "STATUS": Status.IDLE,
        "CONTROL": 0,
        "MODEL_ID": info.model_id,
        "LIVE": info.live,
    }
    assert {name: await bench.read(at) for name, at in info.registers.items()} == wanted


async def bad_accesses_get_an_error_and_change_nothing(bench):
    plan, image = bench.folder.plan, Image.of(bench.folder.plan, bench.model)
    weight = int(image.addresses[0])
    for address in Register.MODEL_ID, Register.LIVE, weight:
        assert not await bench.write(address, 0), "the core is not open"
    assert await bench.read(weight) is None, "the core is not paused"

    assert await bench.write(Register.CONTROL, Control.OPEN | Control.PAUSE)
    for address in range(Register.MAGIC, Register.CONTROL, 4):
        assert not await bench.write(address, 0), "read only"
    assert not await bench.write(Register.LIVE, bench.info.capacity + 1)
    assert not await bench.write(weight, 0x55, size=1), "part of a word"
    mapped = set(Register) | {
        store["address"] + bank * store["bank_stride"] + 4 * row
        for store in bench.info.stores.values()
        for bank in range(store["banks"])
        for row in range(store["depth"])
    }
    top = 1 << bench.info.address_bits
    holes = {address + 4 for address in mapped} | {plan.memory_start - 4, top - 4}
    for address in sorted(holes - mapped - {top}):
        assert await bench.read(address) is None, hex(address)
        assert not await bench.write(address, 0xFFFFFFFF), hex(address)
    await bench.carry_out(loading.read_back(image))
    bench.send(3)


async def reset_closes_a_load_and_keeps_the_model(bench):
    image = Image.of(bench.folder.plan, bench.model)
    assert await bench.write(Register.CONTROL, Control.OPEN | Control.PAUSE)
    await bench.reset()
    assert not await bench.write(image.addresses[0], 0)
    await identity(bench)
    bench.send(2)


async def loading_and_reading_back_on_a_slow_bus(bench):
    """Each channel pauses in its own rhythm, so address and data come in either order."""
    write, read = bench.bus.write_if, bench.bus.read_if
    channels = write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel
    for channel in channels:
        channel.set_pause_generator(cycle((bench.rng.random(31) < 0.4).tolist()))

    async def read_meanwhile():
        for _ in range(20):
            assert await bench.read(Register.SHAPE_ID) == bench.info.shape_id

    model = shuffled(bench.model, bench.rng)
    image = Image.of(bench.folder.plan, model)
    operations = loading.load(image, bench.info.model_id, bench.info.live)
    await gather(bench.carry_out(operations), read_meanwhile())
    await bench.reset()
    bench.answer_with(model)
    bench.send(8)
    await bench.carry_out(loading.read_back(image))


STREAM = [
    gaps_crossed_with_back_pressure,
    a_blocked_sink_holds_the_source_up,
    frames_of_the_wrong_length,
    a_short_frame_on_every_clock,
    reset_at_any_clock,
]
BUS = [
    identity,
    bad_accesses_get_an_error_and_change_nothing,
    reset_closes_a_load_and_keeps_the_model,
    loading_and_reading_back_on_a_slow_bus,
]
