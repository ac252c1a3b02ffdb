"""The line of a CDKTF app that adds an add-on. A synthesized stack holds no path, so the app's files are searched."""

import os
import re
from contextlib import suppress
from pathlib import Path

from eksready.errors import InputError
from eksready.model.location import Location
from eksready.text_files import read_text

_CALL = re.compile(r"""\.add_addon\(\s*["']([\w.-]+)["']""")


def addon_calls(stack: Path) -> dict[str, Location]:
    """By the add-on's name. One that is added in several places is left out, since any of them may be meant."""
    app = next((each for each in stack.absolute().parents if (each / "cdktf.json").is_file()), None)
    found: dict[str, list[Location]] = {}
    for path in (*app.glob("*.py"), *app.glob("[!.]*/*.py")) if app else ():
        with suppress(InputError):
            text = read_text(path)
            for call in _CALL.finditer(text):
                place = Location(os.path.relpath(path), text.count("\n", 0, call.start()) + 1)
                found.setdefault(call[1], []).append(place)
    return {name: places[0] for name, places in found.items() if len(places) == 1}
