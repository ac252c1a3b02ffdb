"""Where a Helm chart comes from: a repository, an OCI registry, an address, or a folder or archive beside the code."""

import hashlib
import os
import re
import tarfile
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path

from eksready.catalogue import charts as known
from eksready_cdktf import arguments, terraform
from eksready_cdktf.binding import App, Construct, TerraformAsset

_URL = r"(https?|oci|[a-z][a-z0-9+]+)://\S+"
_EXACT_VERSION = r"v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?"
_MANIFEST = "Chart.yaml"


@dataclass(frozen=True)
class Chart:
    """A chart, as ``helm_release`` names it. One with a ``path`` is on this machine."""

    name: str
    """Without a repository, a folder or a version. Empty if only Terraform knows it."""
    version: str
    reference: str = ""
    repository: str | None = None
    path: Path | None = None
    digest: str = ""

    def arguments(self, scope: Construct) -> dict[str, str | None]:
        """A local chart is copied into the stack's folder, under a name that changes whenever the chart does."""
        chart = terraform.literal(self.reference)
        if self.path:
            # A plan shows only the path, so ``eksready check`` knows a chart by the end of that.
            is_named = self.path.is_dir() and re.fullmatch(r"\w[\w.-]*", self.name, re.ASCII)
            folder = f"{self.digest}/{self.name}" if is_named else self.digest
            chart = TerraformAsset(scope, "chart", path=str(self.path), asset_hash=folder).path
        return {"chart": chart, **terraform.literal({"repository": self.repository, "version": self.version})}


def checked(scope: Construct, owner: str, chart: str | Path, repository: str | None, version: str | None) -> Chart:
    """The version is always written: without one, the provider asks the cluster for it, which may not exist yet."""
    if not isinstance(chart, str | Path) or not str(chart).strip():
        raise ValueError(f"{owner}: chart is {chart!r}. Write its name, its address, or the path of a folder or .tgz.")
    is_address = isinstance(chart, str) and (terraform.has_tokens(chart) or re.fullmatch(_URL, chart))
    if repository is None and not is_address:
        return _local(scope, owner, chart, version)
    if repository is not None:
        arguments.matching(f"{owner}: repository", repository, _URL, "an address that starts with https:// or oci://")
        arguments.matching(f"{owner}: chart", chart, r"\w[\w./-]*", "the chart's name, or leave out repository")
    exact = "one exact version, such as '1.2.3', so that a deploy installs what was reviewed"
    version = arguments.matching(f"{owner}: version", version, _EXACT_VERSION, exact)
    name = known.name_of(str(chart))
    return Chart("" if terraform.has_tokens(name) else name, version, str(chart), repository)


def _local(scope: Construct, owner: str, chart: str | Path, version: str | None) -> Chart:
    """The CLI runs the app in the folder of cdktf.json, so a relative path starts there."""
    path = Path(chart).expanduser().resolve()
    if not path.exists():
        raise ValueError(f"{owner}: there is no chart at {path}. For one that is published, give repository too.")
    if Path(App.of(scope).outdir).resolve().is_relative_to(path):
        raise ValueError(f"{owner}: the chart's folder, {path}, holds synth's output. Give it a folder of its own.")
    name, own_version = _identity(owner, path)
    if version is not None and str(version).removeprefix("v") != own_version.removeprefix("v"):
        raise ValueError(f"{owner}: version is {version!r}, and the chart at {path} is {own_version}. Leave it out.")
    try:
        return Chart(name, own_version, path=path, digest=_digest(path))
    except OSError as error:
        raise ValueError(f"{owner}: {error.filename} cannot be read: {error.strerror}.") from None


def _identity(owner: str, path: Path) -> tuple[str, str]:
    import yaml  # Deferred: it is slow to import, and most stacks have no local chart.

    try:
        # Every scalar stays text, as it does for Helm: the version 1.10 is not 1.1.
        manifest = yaml.load(_manifest(path), Loader=yaml.BaseLoader)
        if isinstance(manifest, dict) and all(manifest.get(key) for key in ("name", "version")):
            return str(manifest["name"]), str(manifest["version"])
        fault = f"its {_MANIFEST} lacks a name or a version"
    except (FileNotFoundError, StopIteration):
        fault = f"it has no {_MANIFEST}"
    except yaml.YAMLError:
        fault = f"its {_MANIFEST} is not YAML"
    except (OSError, EOFError, tarfile.TarError):
        fault = "it cannot be read as a folder or a .tgz"
    raise ValueError(f"{owner}: {path} is not a chart: {fault}.")


def _manifest(path: Path) -> bytes:
    if path.is_dir():
        return (path / _MANIFEST).read_bytes()
    with tarfile.open(path, "r:gz") as archive:
        member = next(each for each in archive if each.isfile() and each.name.partition("/")[2] == _MANIFEST)
        content = archive.extractfile(member)
        return content.read() if content else b""


def _digest(path: Path) -> str:
    """The libraries' own hashes differ, count Git's line endings, and may leave out the files' names."""
    walk = os.walk(path, followlinks=True)
    files = [Path(folder, name) for folder, _, names in walk for name in names] if path.is_dir() else [path]
    digest, ignored = hashlib.sha256(), _ignored(path)
    for name, file in sorted((each.relative_to(path).as_posix(), each) for each in files):
        if not any(fnmatchcase(part, pattern) for part, pattern in product(_parts(name), ignored)):
            content = hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest()
            digest.update(os.fsencode(name) + b"\0" + content)
    return digest.hexdigest()[:16]


def _ignored(path: Path) -> list[str]:
    """The plain patterns of ``.helmignore``, so that an editor's files plan no upgrade. Any other file counts."""
    file = path / ".helmignore"
    lines = [each.strip() for each in file.read_text(errors="replace").splitlines()] if file.is_file() else []
    plain = [each for each in lines if each and not each.startswith("#") and "/" not in each[:-1]]
    return [".git", ".git/", *(() if any(each.startswith("!") for each in lines) else plain)]


def _parts(name: str) -> list[str]:
    """Of a file's path. Each folder is there twice, since a pattern may end in a slash."""
    *folders, file = name.split("/")
    return [file, *folders, *(f"{each}/" for each in folders)]
