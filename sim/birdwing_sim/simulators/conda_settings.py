"""Where conda-forge is for this user, and how to reach it, according to conda's own settings."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from birdwing_golden.errors import InputError

CHANNEL = "conda-forge"
SYSTEM_FOLDERS = ("/etc/conda", "/var/lib/conda")


class _Settings(BaseModel):
    """The keys of a ``.condarc`` that bear on a download."""

    channel_alias: str = ""
    channels: list[str] = []
    custom_channels: dict[str, str] = {}
    custom_multichannels: dict[str, list[str]] = {}
    proxy_servers: dict[str, str | None] = {}
    ssl_verify: bool | str = True


@dataclass(frozen=True)
class Source:
    """The ``channels`` that stand for conda-forge, and the ``environment`` that reaches them."""

    channels: list[str]
    environment: dict[str, str]


def conda_forge() -> Source:
    settings = _read()
    listed = [url for url in settings.channels if url.rstrip("/").endswith(f"/{CHANNEL}")]
    server = settings.custom_channels.get(CHANNEL) or settings.channel_alias
    named = f"{server.rstrip('/')}/{CHANNEL}" if server else CHANNEL
    channels = settings.custom_multichannels.get(CHANNEL) or listed[:1] or [named]
    environment = {
        name: os.path.expandvars(proxy)
        for scheme in ("http", "https")
        if (proxy := settings.proxy_servers.get(scheme))
        for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY")
    }
    if isinstance(settings.ssl_verify, str):
        certificates = Path(os.path.expandvars(settings.ssl_verify)).expanduser()
        if certificates.exists():
            name = "SSL_CERT_DIR" if certificates.is_dir() else "SSL_CERT_FILE"
            environment[name] = str(certificates)
    return Source([os.path.expandvars(url) for url in channels], environment)


def _read() -> _Settings:
    """Merge as conda does: a later source replaces a value, adds to a map, and leads a list."""
    merged: dict[str, Any] = {}
    for settings in [*map(_parse, _files()), _from_environment()]:
        for key, value in settings.model_dump(exclude_unset=True).items():
            if isinstance(value, dict):
                value = merged.get(key, {}) | value
            elif isinstance(value, list):
                value = value + merged.get(key, [])
            merged[key] = value
    return _Settings(**merged)


def _files() -> list[Path]:
    """conda's search path, from the lowest precedence up."""

    def within(folder: str | Path | None, *parts: str) -> list[Path]:
        names = (".condarc", "condarc", "condarc.d")
        return [Path(folder, *parts, name) for name in names] if folder else []

    variable, home = os.environ.get, Path.home()
    program = variable("CONDA_EXE")
    places = [
        *(place for folder in SYSTEM_FOLDERS for place in within(folder)),
        *within(variable("CONDA_ROOT") or (program and Path(program).parent.parent)),
        *within(variable("XDG_CONFIG_HOME"), "conda"),
        *within(home, ".config", "conda"),
        *within(home, ".conda"),
        home / ".condarc",
        *within(variable("CONDA_PREFIX")),
        *([Path(name).expanduser()] if (name := variable("CONDARC")) else []),
    ]
    files = (
        file
        for place in places
        for file in (sorted(place.glob("*.y*ml")) if place.is_dir() else [place])
    )
    return [file for file in files if file.is_file()]


def _parse(file: Path) -> _Settings:
    # The parsers' own messages quote the text, which may hold a password.
    try:
        content = yaml.safe_load(file.read_bytes()) or {}
        if not isinstance(content, dict):
            raise InputError(f"conda's settings in {file} are not a list of `key: value` lines")
        return _Settings.model_validate({k: v for k, v in content.items() if v is not None})
    except yaml.YAMLError:
        raise InputError(f"conda's settings in {file} are not valid YAML") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"conda's settings in {file}: {first['loc'][0]}: {first['msg']}") from None


def _from_environment() -> _Settings:
    values: dict[str, Any] = {
        key: value
        for key in ("channel_alias", "channels", "ssl_verify")
        if (value := os.environ.get(f"CONDA_{key.upper()}"))
    }
    if "channels" in values:
        values["channels"] = [name.strip() for name in values["channels"].split(",")]
    return _Settings(**values)
