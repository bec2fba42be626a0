"""A ClassAd that is parsed when it has to be. A job's ad has many attributes, and most clients read a few."""
import re
from typing import Any

from classad2 import ClassAd

PLAIN_VALUE = re.compile(r'(?:(\d+)|"([^"\\]*)")(?:;| ])')


class LazyAd(ClassAd):  # type: ignore[misc]
    """`text` is "[ A = 1; B = 2 ]". Any use but reading a plain value turns this into a real ClassAd."""

    def __init__(self, text: str) -> None:
        self._text = text

    def _parse(self) -> ClassAd:
        self.__dict__ = ClassAd(self._text).__dict__
        self.__class__ = ClassAd
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parse(), name)

    def __eq__(self, other: object) -> Any:
        return self._parse() == other

    def __getitem__(self, key: str) -> Any:
        before, _, rest = self._text.partition(f" {key} = ")
        is_own = before.count("[") == 1 and before.count('"') % 2 == 0 and "\\" not in before
        plain = PLAIN_VALUE.match(rest) if is_own and before.endswith((";", "[")) else None
        if not plain:
            return self._parse()[key]
        return int(plain[1]) if plain[1] else plain[2]
