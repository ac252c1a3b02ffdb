"""What instances write to their consoles. moto has one sample for all."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from moto.core.responses import ActionResult
from moto.core.types import Base64EncodedString
from moto.ec2.responses.general import General


class Consoles:
    """Answers GetConsoleOutput. There is one for each process."""

    def __init__(self) -> None:
        self._lines: dict[str, list[str]] = defaultdict(list)
        response_class: Any = General
        response_class.get_console_output = lambda response: self._answer(response)

    def write(self, instance_id: str, line: str | None) -> None:
        """Add a line, unless it is the last one already."""
        if line and self._lines[instance_id][-1:] != [line]:
            self._lines[instance_id].append(line)

    def _answer(self, response: Any) -> ActionResult:
        instance = response.ec2_backend.get_instance(response._get_param("InstanceId"))
        reply = {"InstanceId": instance.id, "Timestamp": datetime.now(UTC)}
        if lines := self._lines.get(instance.id):
            reply["Output"] = Base64EncodedString.from_raw_string("".join(f"{line}\n" for line in lines))
        return ActionResult(reply)
