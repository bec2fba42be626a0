"""A ClassAd that is parsed only as far as it has to be. A job's ad has many attributes, and most clients read a few."""
import re
from functools import lru_cache
from typing import Any, Optional

from classad2 import ClassAd

VALUE = re.compile(r'[^";\]]*(?:"[^"]*"[^";\]]*)*')
PLAIN_VALUE = re.compile(r'(\d+) ?|"([^"]*)" ?')
WORD = re.compile(r'"[^"]*"|\b([a-z_]\w*)|(\')')

# Through these an expression may reach an attribute that it does not name.
INDIRECT = {"'", "eval", "evalineachcontext", "countmatches", "unresolved", "unparse", "self", "root", "toplevel",
            "parent"}


@lru_cache(maxsize=256)
def words_of(expression: str) -> Optional[frozenset[str]]:
    """Every attribute that it uses is among them. None if there may be others."""
    words = frozenset(name or quote for name, quote in WORD.findall(expression.lower())) - {""}
    return None if words & INDIRECT or re.search(r"(?i)\bmy\b(?!\.)", expression) else words


@lru_cache(maxsize=256)
def parsed(excerpt: str) -> ClassAd:
    """The jobs of a cluster have most attributes in common."""
    return ClassAd(excerpt)


class LazyAd(ClassAd):  # type: ignore[misc]
    """`text` is "[ A = 1; B = 2 ]", and must suit. A use that needs all of it turns this into a real ClassAd."""

    def __init__(self, text: str) -> None:
        self._text = text

    @staticmethod
    def suits(text: str) -> bool:
        """With no escape and no inner ad, a count of quotes tells where an attribute begins."""
        return text.isascii() and "\\" not in text and text.find("[", 1) < 0

    def _parse(self) -> ClassAd:
        self.__dict__ = ClassAd(self._text).__dict__
        self.__class__ = ClassAd
        return self

    def _source(self, lowered: str, name: str) -> Optional[str]:
        mark = f" {name} = "
        at = lowered.find(mark)
        while at >= 0 and (lowered[at - 1] not in ";[" or lowered.count('"', 0, at) % 2):
            at = lowered.find(mark, at + 1)
        value = VALUE.match(self._text, at + len(mark)) if at >= 0 else None
        return value[0] if value else None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parse(), name)

    def __eq__(self, other: object) -> Any:
        return self._parse() == other

    def __getitem__(self, key: str) -> Any:
        source = self._source(self._text.lower(), key.lower()) if isinstance(key, str) and key.isidentifier() else ""
        if source is None:
            raise KeyError(key)
        plain = PLAIN_VALUE.fullmatch(source)
        if not plain:
            return self._parse()[key]
        return int(plain[1]) if plain[1] else plain[2]

    def eval(self, attr: str) -> Any:
        """HTCondor evaluates it, in an ad of just the attributes that it leads to."""
        if not (isinstance(attr, str) and attr.isidentifier()):
            return self._parse().eval(attr)
        lowered, names, excerpt = self._text.lower(), [attr.lower()], ""
        for name in names:
            source = self._source(lowered, name)
            if source is None:
                continue
            excerpt += f"'{name}' = {source};"
            words = () if source.isdigit() else words_of(source)
            if words is None:
                return self._parse().eval(attr)
            names += [word for word in words if word not in names]
        value = parsed(f"[{excerpt}]").eval(attr)
        # The items of a list may be expressions, which keep their ad.
        return self._parse().eval(attr) if isinstance(value, list) else value
