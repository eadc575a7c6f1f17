"""Installs a conda package: ``python -m birdwing_sim.simulators.installer FOLDER SPEC``.

It reads the channels from its input, one a line, since their addresses may hold passwords. It
prints the bytes to fetch, then each amount fetched, one number a line. It is a process of its own
so that it stops at once when interrupted, and works beside a notebook's event loop.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler
from rattler.install import InstallerReporter


def _report(amount: int) -> None:
    """One write a line, since downloads report from several threads."""
    os.write(sys.stdout.fileno(), b"%d\n" % amount)


class _Reporter(InstallerReporter):
    def __init__(self) -> None:
        self.fetched: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        _report(progress - self.fetched.get(download_idx, 0))
        self.fetched[download_idx] = progress


async def _install(folder: Path, spec: str, channels: list[str]) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as downloads:
        records = await rattler.solve(
            channels,
            [spec],
            gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        _report(sum(record.size or 0 for record in records))
        await rattler.install(
            records,
            folder,
            cache_dir=Path(downloads, "packages"),
            show_progress=False,
            reporter=_Reporter(),  # type: ignore[abstract]  # The other reports do nothing.
        )


if __name__ == "__main__":
    try:
        asyncio.run(_install(Path(sys.argv[1]), sys.argv[2], sys.stdin.read().splitlines()))
    except Exception as error:
        sys.exit(str(error))
