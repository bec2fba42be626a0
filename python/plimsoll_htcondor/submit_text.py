"""A Submit object and its item data, as a submit file."""
import re
from itertools import chain
from typing import IO, Any, Iterable, Mapping, Union

Item = Union[str, Mapping[str, str]]

FIELD_SEPARATOR = "\x1f"
# A count, which may be an expression; then perhaps the variables, and where the items come from.
QUEUE_ARGUMENTS = re.compile(r"(?is)(?P<count>.*?)(?P<items>(?<!\S)(?:[a-z_][\w.]*[\s,]+)*(?:in|from|matching)\b.*|)")
SLICE = re.compile(r"\[[^]]*]")


def assignment(name: str, value: str) -> str:
    """No part of the value runs into the next line, or is taken for a statement."""
    value += "$(PlimsollNothing:)" if value.endswith("\\") else ""
    return f"{name} @=plimsoll\n{value}\n@plimsoll\n" if "\n" in value else f"{name} = {value}\n"


def assignments(description: Mapping[str, str]) -> str:
    return "".join(assignment(name, value) for name, value in description.items())


def write_items(file: IO[str], itemdata: Iterable[Item], chosen: str = "") -> str:
    """Returns the queue arguments that read them, or the slice `chosen` of them."""
    items = iter(itemdata)
    first = next(items, None)
    if first is None:
        raise ValueError("itemdata is empty")
    if not isinstance(first, (str, Mapping)):
        raise TypeError("itemdata must be a list of strings or dictionaries")
    names = ["item"] if isinstance(first, str) else list(first)
    for item in chain([first], items):
        row = item if isinstance(item, str) else FIELD_SEPARATOR.join([item.get(name, "") for name in names])
        if "\n" in row:
            raise ValueError("itemdata must not contain newlines")
        # With a column to spare, a row is never blank, and so never skipped.
        file.write(f"{row}{FIELD_SEPARATOR}\n" if not isinstance(item, str) else f"{row}\n")
    file.flush()
    spare = "" if isinstance(first, str) else ",PlimsollSpareColumn"
    return f"{','.join(names)}{spare} from {chosen} {file.name}"


def count_and_items(arguments: str) -> tuple[str, str]:
    parts = QUEUE_ARGUMENTS.fullmatch(arguments)
    return (parts["count"], parts["items"]) if parts else (arguments, "")


def own_queue_arguments(description: Any, file: IO[str]) -> str:
    """A list that takes several lines is kept apart from the rest of the statement."""
    arguments: str = description.getQArgs() or ""
    if not arguments.rstrip().endswith("("):
        return arguments
    count, items = count_and_items(arguments)
    chosen = SLICE.search(items)
    return f"{count} {write_items(file, description.itemdata() or (), chosen[0] if chosen else '')}"


def with_count(arguments: str, count: int) -> str:
    if count < 0:
        raise ValueError("invalid Queue statement")
    return f"{count} {count_and_items(arguments)[1]}" if count else arguments
