"""Keeps one comment on a pull request up to date."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import httpx2

from eksready.commands.github.settings import PullRequest
from eksready.errors import UnreachableError


def upsert(target: PullRequest, body: str, is_earlier_version: Callable[[str], bool]) -> None:
    if not target.token:
        raise UnreachableError("the input github-token is empty")
    headers = {"Authorization": f"Bearer {target.token}", "Accept": "application/vnd.github+json"}
    issues = f"repos/{target.repository}/issues"
    try:
        with httpx2.Client(base_url=target.api_url, headers=headers, timeout=30) as client:
            # Anyone can paste our first line, and a token with write access could edit their comment.
            login, path = _login(client, target), f"{issues}/{target.number}/comments"
            ours = (each for each in _comments(client, path) if (each["user"] or {}).get("login") == login)
            earlier = next((each for each in ours if is_earlier_version(each.get("body") or "")), None)
            if earlier is None:
                client.post(path, json={"body": body}).raise_for_status()
            elif earlier["body"] != body:
                client.patch(f"{issues}/comments/{earlier['id']}", json={"body": body}).raise_for_status()
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        hint = ". The token needs `pull-requests: write`, which a fork's never has" if status in (403, 404) else ""
        raise UnreachableError(f"GitHub answered {status}{hint}") from error
    except (httpx2.HTTPError, KeyError, TypeError, ValueError) as error:
        # Only the kind of error: its text could quote the token's header.
        raise UnreachableError(f"GitHub could not be asked ({type(error).__name__})") from error


def _login(client: httpx2.Client, target: PullRequest) -> str:
    """An app's token, which the workflow's own is, may not ask who it is."""
    reply = client.get("user")
    return target.app_login if reply.status_code == 403 else str(reply.raise_for_status().json()["login"])


def _comments(client: httpx2.Client, path: str) -> Iterator[dict[str, Any]]:
    for page in itertools.count(1):
        reply = client.get(path, params={"per_page": 100, "page": page}).raise_for_status()
        yield from reply.json()
        if "next" not in reply.links:
            return
