"""Terraform's own command-line options, sorted by the command that takes them."""

import os
import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from eksready.errors import InputError
from eksready.frozen import frozen

VARIABLE = "TF_CLI_ARGS"

_TARGETING = frozenset({"target", "exclude", "target-file", "exclude-file"})
_WITH_VALUE = _TARGETING | frozenset(
    {"chdir", "var", "var-file", "replace", "parallelism", "lock-timeout", "state", "state-out", "backup", "out"}
)
_TRUE = ("true", "t", "1")
_LOCKING = frozenset({"lock", "lock-timeout"})
_APPLYING = _LOCKING | {"parallelism"}
_VARIABLES = frozenset({"var", "var-file"})
_OURS = frozenset({"chdir", "auto-approve"})
_REFUSED = {
    "json": "eksready reads Terraform's JSON itself",
    "out": "eksready saves the plan itself; run `terraform plan -out=FILE`, then give it FILE",
    "state": "set the local backend's path instead",
    "state-out": "set the local backend's path instead",
    "backup": "set the local backend's path instead",
}


@frozen
class Options:
    pairs: tuple[tuple[str, str | None], ...] = ()
    positional: tuple[str, ...] = ()

    @classmethod
    def parse(cls, arguments: Sequence[str], command: str = "apply") -> "Options":
        """Those that a user has given us to pass on."""
        options = cls.read(arguments, command)
        for name, value in options.pairs:
            if name in _REFUSED:
                raise InputError(f"-{name} cannot be used here: {_REFUSED[name]}.")
            if name in _WITH_VALUE and value is None:
                raise InputError(f"-{name} needs a value.")
        return options

    @classmethod
    def read(cls, arguments: Sequence[str], command: str) -> "Options":
        """Reads them as ``terraform <command>`` would: after those of TF_CLI_ARGS, and in any of its spellings."""
        pairs: list[tuple[str, str | None]] = []
        positional = []
        remaining = iter((*_from_environment(f"{VARIABLE}_{command}"), *_from_environment(VARIABLE), *arguments))
        for argument in remaining:
            if not argument.startswith("-"):
                positional.append(argument)
                continue
            name, equals, given = argument.lstrip("-").partition("=")
            value = given if equals else next(remaining, None) if name in _WITH_VALUE else None
            pairs.append((name, value))
        return cls(tuple(pairs), tuple(positional))

    def _last(self, name: str, default: str) -> str:
        values = ["true" if value is None else value for each, value in self.pairs if each == name]
        return values[-1] if values else default

    @property
    def folder(self) -> Path:
        return Path(self._last("chdir", "."))

    @property
    def auto_approve(self) -> bool:
        return self._last("auto-approve", "false").lower() in _TRUE

    @property
    def destroys(self) -> bool:
        return self._last("destroy", "false").lower() in _TRUE

    @property
    def is_targeted(self) -> bool:
        return any(name in _TARGETING for name, _ in self.pairs)

    @property
    def may_ask(self) -> bool:
        return self._last("input", "true").lower() not in ("false", "f", "0")

    @property
    def sets_variables(self) -> bool:
        return any(name in _VARIABLES for name, _ in self.pairs)

    def replaces(self, address: str) -> bool:
        return ("replace", address) in self.pairs

    def for_plan(self, without: Collection[str] = ()) -> list[str]:
        return _spelled(pair for pair in self.pairs if pair[0] not in _OURS and pair[0] not in without)

    def for_apply(self, *, variables: bool = False) -> list[str]:
        """A saved plan holds its variables, except for ephemeral ones."""
        return _spelled(pair for pair in self.pairs if pair[0] in _APPLYING or (variables and pair[0] in _VARIABLES))

    def for_reading(self) -> list[str]:
        """For a plan that is only looked at."""
        return _spelled(pair for pair in self.pairs if pair[0] in _LOCKING | _VARIABLES)

    def for_untaint(self) -> list[str]:
        return _spelled(pair for pair in self.pairs if pair[0] in _LOCKING)

    def only_for_planning(self) -> list[str]:
        harmless = _APPLYING | _VARIABLES | _OURS | {"input", "no-color", "compact-warnings"}
        return [f"-{name}" for name, _ in self.pairs if name not in harmless]


def _from_environment(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise InputError(f"{variable} cannot be read: {error}.") from None


def _spelled(pairs: Iterable[tuple[str, str | None]]) -> list[str]:
    return [f"-{name}" if value is None else f"-{name}={value}" for name, value in pairs]
