"""`eksready sandbox install`, against a conda channel on loopback."""

import functools
import hashlib
import http.server
import io
import json
import os
import random
import tarfile
import threading

import pytest
from click.testing import CliRunner
from rattler import Channel, Subdir

from eksready_sandbox import conda_forge, installation, programs
from eksready_sandbox.cli import sandbox as cli

SCRIPT = b"#!/bin/sh\n" + random.Random(0).randbytes(3_000_000)


def publish(folder):
    index = {"name": "tool", "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    files = {"info/index.json": json.dumps(index).encode(), "info/files": b"bin/tool\n", "bin/tool": SCRIPT}
    for subdir in ("noarch", str(Subdir.current())):
        (folder / subdir).mkdir(parents=True)
        (folder / subdir / "repodata.json").write_text(json.dumps({"info": {"subdir": subdir}, "packages": {}}))
    package = folder / "noarch/tool-1.0-0.tar.bz2"
    with tarfile.open(package, "w:bz2", compresslevel=1) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    record = index | {"size": package.stat().st_size, "sha256": hashlib.sha256(package.read_bytes()).hexdigest()}
    (folder / "noarch/repodata.json").write_text(json.dumps({"packages": {package.name: record}}))
    return package


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The one package of a mirror of conda-forge, on a machine with nothing on PATH."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "channel")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        (tmp_path / ".rattler").mkdir()
        mirror = f'"{Channel("conda-forge").base_url}" = ["http://127.0.0.1:{server.server_port}/"]'
        (tmp_path / ".rattler/config.toml").write_text(f"[mirrors]\n{mirror}\n")
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "PATH"):
            monkeypatch.setenv(name, os.fspath(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(programs, "CONDA_ENVIRONMENTS", {"tools": ("tool=1.0",)})
        monkeypatch.setattr(programs, "ACTIONLINT", "tool=1.0")
        monkeypatch.setattr(installation, "_from_npm", lambda *arguments: arguments[-1].mkdir())
        monkeypatch.setattr(conda_forge, "_REPORT_EVERY", 1_000_000)
        yield publish(tmp_path / "channel")
        server.shutdown()


def test_it_installs_without_conda_and_shows_progress(package):
    assert "Run `eksready sandbox install`" in CliRunner().invoke(cli, ["run", "true"]).output
    lines = []
    installation.install(lines.append)
    assert programs.is_installed()
    assert programs.program("tool").read_bytes() == SCRIPT
    assert lines[0] == "Installing from conda-forge: tool=1.0"
    assert lines[1] in ("  1 of 3 MB", "  2 of 3 MB")
    assert "  3 of 3 MB" in lines


def test_a_failed_download_says_so_and_the_next_run_finishes(package):
    hidden = package.rename(package.with_name("hidden"))
    result = CliRunner().invoke(cli, ["install"])
    assert result.exit_code == 3
    assert "Could not install from conda-forge" in result.output
    assert "tool-1.0-0.tar.bz2" in result.output
    assert not programs.is_installed()
    hidden.rename(package)
    installation.install(print)
    assert programs.is_installed()


def test_a_version_that_the_channel_lacks_is_named(package, monkeypatch):
    monkeypatch.setattr(programs, "CONDA_ENVIRONMENTS", {"tools": ("tool=2.0",)})
    result = CliRunner().invoke(cli, ["install"])
    assert result.exit_code == 3
    assert "No candidates were found for tool 2.0" in result.output
