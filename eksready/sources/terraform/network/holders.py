"""What has arguments: a resource, or one of its nested blocks."""

from eksready.frozen import frozen
from eksready.model.values import Values
from eksready.sources.terraform.resources import Resource


@frozen(eq=False)
class Nested:
    """One of a resource's nested blocks."""

    resource: Resource
    values: Values
    name: str
    position: int
    siblings: list[Values]

    def __getitem__(self, name: str) -> Values:
        return self.values[name]


Holder = Resource | Nested


def resource_of(holder: Holder) -> Resource:
    return holder.resource if isinstance(holder, Nested) else holder


def is_pending(value: Values) -> bool:
    """Whether it, or an item of it, is known only after apply."""
    marks = value.with_marks()[1]
    return marks is True or (isinstance(marks, list) and True in marks)
