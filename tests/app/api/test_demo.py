import birdwing


def test_the_demo_goes_the_whole_way(run, tmp_path):
    result = run("demo", "-o", tmp_path, "--json").json
    assert (result["samples"], result["mismatches"]) == (450, 0)
    assert result["accuracy"] == result["fixed_accuracy"] > 0.95
    assert min(result["lut4"], result["multipliers"], result["block_rams"]) > 0
    model = birdwing.load_model(result["model"])
    assert (len(model.network.layers), len(model.records)) == (2, 2)
    assert f"{result['lut4']:,} of 83,640" in (tmp_path / "report.html").read_text(encoding="utf-8")
