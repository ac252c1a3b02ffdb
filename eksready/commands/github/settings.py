"""The action's inputs, and what GitHub says of the run."""

import json
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from eksready.errors import InputError

TOKEN_VARIABLE = "INPUT_GITHUB_TOKEN"
_LONGEST_NAME = 100
_OPTIONS = ("source", "fail-on", "baseline", "config")
"""The inputs that are the options of the same names."""


@dataclass(frozen=True)
class PullRequest:
    api_url: str
    repository: str
    number: int
    app_login: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Settings:
    plan: str
    name: str
    arguments: tuple[str, ...]
    pull_request: PullRequest | None
    """Where to comment, if anywhere."""

    @property
    def plans(self) -> list[str]:
        """One on each line. Spaces part them only where that, and nothing else, gives paths that exist."""
        if os.path.lexists(self.plan):
            return [self.plan]
        plans = []
        for line in filter(None, map(str.strip, self.plan.split("\n"))):
            words = line.split()
            plans += words if not os.path.lexists(line) and all(map(os.path.lexists, words)) else [line]
        return plans


def read(env: Mapping[str, str]) -> Settings:
    plan, name, comment = (env.get(f"INPUT_{key}", "").strip() for key in ("PLAN", "NAME", "COMMENT"))
    if not plan:  # GitHub does not enforce `required`.
        raise InputError("The input plan is empty. Give the file that `terraform show -json` wrote, or a folder.")
    if len(name) > _LONGEST_NAME:
        raise InputError(f"The input name has {len(name)} characters. Keep it within {_LONGEST_NAME}.")
    if comment.lower() not in ("true", "false"):
        raise InputError(f"The input comment is {comment!r}. Write true or false.")
    try:
        arguments = tuple(shlex.split(env.get("INPUT_ARGUMENTS", "")))
    except ValueError as error:
        raise InputError(f"The input arguments cannot be split into words: {error}.") from error
    values = {each: env.get(f"INPUT_{each.upper().replace('-', '_')}", "").strip() for each in _OPTIONS}
    arguments += tuple(f"--{option}={value}" for option, value in values.items() if value)
    return Settings(plan, name, arguments, _pull_request(env) if comment.lower() == "true" else None)


def _pull_request(env: Mapping[str, str]) -> PullRequest | None:
    given = env.get("INPUT_PULL_REQUEST", "").strip()
    if given and not given.isdecimal():
        raise InputError(f"The input pull-request is {given!r}. Write its number.")
    number = int(given) if given else _number_in_event(Path(env["GITHUB_EVENT_PATH"]))
    if number is None:
        return None
    login, token = (env.get(key, "").strip() for key in ("INPUT_COMMENT_AUTHOR", TOKEN_VARIABLE))
    return PullRequest(env["GITHUB_API_URL"], env["GITHUB_REPOSITORY"], number, login, token)


def _number_in_event(path: Path) -> int | None:
    with suppress(OSError, ValueError):
        match json.loads(path.read_bytes()):
            case (
                {"pull_request": {"number": int(number)}}
                | {"issue": {"number": int(number), "pull_request": _}}
                | {"workflow_run": {"pull_requests": [{"number": int(number)}]}}
            ):
                return number
    return None
