"""Installs packages from conda-forge with py-rattler, so that the machine needs no conda."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import rattler
from rattler import exceptions
from rattler.install import InstallerReporter

from eksready_sandbox.errors import SandboxError

_FAILURES = (
    exceptions.ConfigError,
    exceptions.FetchRepoDataError,
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.IoError,
    exceptions.SolverError,
)
_MEGABYTE = 1_000_000
_REPORT_EVERY = 25 * _MEGABYTE


def create(folder: Path, packages: Sequence[str], cache: Path, report: Callable[[str], None]) -> None:
    """Make an environment of these packages. Its files are hard links into `cache`, where downloads are kept."""
    report(f"Installing from conda-forge: {' '.join(packages)}")
    try:
        asyncio.run(_create(folder, packages, cache, report))
    except _FAILURES as error:
        raise SandboxError(
            f"Could not install from conda-forge: {error}\n"
            "Run `eksready sandbox install` again to go on. A mirror or a proxy goes in ~/.rattler/config.toml."
        ) from error


async def _create(folder: Path, packages: Sequence[str], cache: Path, report: Callable[[str], None]) -> None:
    client = rattler.Client.from_config(rattler.Config.load_from_default_locations("rattler"))
    gateway = rattler.Gateway(cache / "repodata", client=client)
    records = await rattler.solve(["conda-forge"], packages, gateway, virtual_packages=rattler.VirtualPackage.detect())
    sizes = {each.name.normalized: each.size or 0 for each in records}
    progress = _Progress(sizes, report)  # type: ignore[abstract]  # The protocol's other methods do nothing.
    await rattler.install(records, folder, cache, client=client, reporter=progress)


class _Progress(InstallerReporter):
    """Reports in whole lines, which suit a terminal and a log alike. rattler calls it from several threads."""

    def __init__(self, sizes: Mapping[str, int], report: Callable[[str], None]) -> None:
        self._names, self._sizes = list(sizes), list(sizes.values())
        self._received = [0] * len(sizes)
        self._reported = 0
        self._report = report
        self._lock = threading.Lock()

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return self._names.index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        with self._lock:
            self._received[download_idx] = progress
            received, size = sum(self._received), sum(self._sizes)
            if received - self._reported >= _REPORT_EVERY or self._reported < received == size:
                self._reported = received
                self._report(f"  {received / _MEGABYTE:.0f} of {size / _MEGABYTE:.0f} MB")

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        # One that was in the cache has had no download.
        self.on_download_progress(cache_entry, self._sizes[cache_entry], None)
