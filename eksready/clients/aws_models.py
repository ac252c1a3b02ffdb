"""Loads botocore's descriptions of services faster. Each step of the guard is a process that needs several."""

import gzip
from pathlib import Path
from typing import Any

import msgspec
from botocore.loaders import JSONFileLoader, Loader, create_loader


class _Files(JSONFileLoader):
    def load_file(self, file_path: str) -> Any:
        """botocore's own makes an OrderedDict of each object, though a dict keeps its order too."""
        plain, packed = Path(f"{file_path}.json"), Path(f"{file_path}.json.gz")
        if plain.is_file():
            return msgspec.json.decode(plain.read_bytes())
        return msgspec.json.decode(gzip.decompress(packed.read_bytes())) if packed.is_file() else None


class _Loader(Loader):
    def list_available_services(self, type_name: str) -> list[str]:
        """botocore's own looks inside each of 400 folders. A file that one lacks is still an error to load."""
        return [each.name for folder in map(Path, self.search_paths) if folder.is_dir() for each in folder.iterdir()]


def loader(data_path: str | None) -> Loader:
    """It searches where botocore's does. ``data_path`` is the session's setting of that name."""
    return _Loader(create_loader(data_path).search_paths, _Files(), include_default_search_paths=False)
