import base64
import hashlib
import io
import json
import logging
import os
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from birdwing_golden.errors import InputError
from birdwing_sim.simulators import conda_settings
from birdwing_sim.simulators.conda_settings import conda_forge
from birdwing_sim.simulators.tools import ICARUS_VERSION, find_icarus

LOGIN = "ada:swordfish"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with no settings and an empty cache."""
    for name in list(os.environ):
        if name.upper().startswith(("CONDA", "XDG_", "BIRDWING_")) or "PROXY" in name.upper():
            monkeypatch.delenv(name)
    monkeypatch.setattr(conda_settings, "SYSTEM_FOLDERS", [tmp_path / "etc"])
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BIRDWING_CACHE", str(tmp_path / "cache"))
    return tmp_path


class WithLogin(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            return super().send_head()
        return self.send_error(401)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(tmp_path):
    """The address of a server whose conda-forge has one package: an Icarus made of two scripts."""
    record = {"name": "iverilog", "version": ICARUS_VERSION, "build": "0", "build_number": 0}
    record |= {"subdir": "noarch", "noarch": "generic", "depends": []}
    scripts = dict.fromkeys(["bin/iverilog", "bin/vvp"], "#!/bin/sh\necho from the mirror\n")
    paths = [{"_path": name, "path_type": "hardlink"} for name in scripts]
    files = scripts | {
        "info/index.json": json.dumps(record),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
    }
    folder = tmp_path / "served" / "conda-forge" / "noarch"
    folder.mkdir(parents=True)
    package = folder / f"iverilog-{ICARUS_VERSION}-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    record["sha256"] = hashlib.sha256(package.read_bytes()).hexdigest()
    (folder / "repodata.json").write_text(json.dumps({"packages": {package.name: record}}))
    handler = partial(WithLogin, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_simulator_comes_from_the_users_mirror(home, mirror, caplog):
    (home / ".condarc").write_text(f"channel_alias: http://{LOGIN}@{mirror}\n")
    with caplog.at_level(logging.WARNING):
        assert find_icarus().version == "from the mirror\n"
    assert f"from http://{mirror}/conda-forge into" in caplog.text


def test_a_mirror_that_refuses_is_named_without_its_secrets(home, mirror, monkeypatch):
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"http://ada:herring@{mirror}/t/haddock")
    with pytest.raises(InputError, match=f"from http://{mirror}/conda-forge: .*401") as refusal:
        find_icarus()
    assert "herring" not in str(refusal.value) and "haddock" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("", ["conda-forge"]),
        ("channels:\ncustom_channels:\nauto_activate_base: false", ["conda-forge"]),
        ("channels: [defaults, conda-forge, file:///a/bioconda]", ["conda-forge"]),
        ("channel_alias: file:///a/", ["file:///a/conda-forge"]),
        ("channel_alias: file:///$SITE", ["file:///lab/conda-forge"]),
        ("channels: [defaults, file:///a/conda-forge/]", ["file:///a/conda-forge/"]),
        (
            "channel_alias: file:///a\ncustom_channels: {conda-forge: file:///b}",
            ["file:///b/conda-forge"],
        ),
        ("custom_multichannels: {conda-forge: [file:///a, file:///b]}", ["file:///a", "file:///b"]),
    ],
)
def test_each_way_of_naming_a_mirror(home, monkeypatch, text, channels):
    monkeypatch.setenv("SITE", "lab")
    (home / ".condarc").write_text(text)
    assert conda_forge().channels == channels


def test_later_settings_win_in_condas_order(home, monkeypatch):
    monkeypatch.setenv("CONDA_EXE", str(home / "base/bin/conda"))
    monkeypatch.setenv("CONDA_PREFIX", str(home / "env"))
    monkeypatch.setenv("CONDARC", str(home / "chosen.yml"))
    names = ["etc/condarc.d/site.yaml", "base/.condarc", ".config/conda/condarc", ".conda/condarc"]
    for name in [*names, ".condarc", "env/.condarc", "chosen.yml"]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"channel_alias: file:///{name}")
        assert conda_forge().channels == [f"file:///{name}/conda-forge"]
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "file:///last")
    assert conda_forge().channels == ["file:///last/conda-forge"]
    (home / names[0]).write_text("custom_channels: {conda-forge: file:///site}")
    (home / ".condarc").write_text("custom_channels: {bioconda: file:///mine}")
    assert conda_forge().channels == ["file:///site/conda-forge"]


def test_a_proxy_is_used(home, mirror):
    """The proxy refuses, where the mirror itself would have answered."""
    asked = []

    class Proxy(WithLogin):
        def send_head(self):
            asked.append(self.path)
            return self.send_error(403)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        (home / ".condarc").write_text(
            f"channel_alias: http://{LOGIN}@{mirror}\n"
            f"proxy_servers: {{http: 'http://127.0.0.1:{proxy.server_port}'}}"
        )
        try:
            with pytest.raises(InputError, match="403"):
                find_icarus()
        finally:
            proxy.shutdown()
    assert asked and all(path.startswith(f"http://{mirror}/conda-forge/") for path in asked)


def test_a_sites_certificates_are_passed_on(home):
    (home / "site.pem").touch()
    (home / ".condarc").write_text("ssl_verify: ~/site.pem")
    assert conda_forge().environment == {"SSL_CERT_FILE": str(home / "site.pem")}


@pytest.mark.parametrize("text", ["channels: [swordfish", "swordfish", "channels: swordfish"])
def test_damaged_settings_are_named_and_not_quoted(home, text):
    (home / ".condarc").write_text(text)
    with pytest.raises(InputError, match=r"\.condarc") as refusal:
        conda_forge()
    assert "swordfish" not in str(refusal.value).replace(str(home), "")
