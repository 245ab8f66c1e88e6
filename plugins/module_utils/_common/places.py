"""Data that knows the file and line of each value, and problems that name them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .spellings import folded
from .types import Json


@dataclass(frozen=True, repr=False)
class Located:
    """A scalar, a list of these or a mapping of these."""

    value: Any
    # Such as "prod.yml, line 12". It is blank for what came from no file.
    place: str = ""
    # True for a null that takes its key out of whatever it is merged into.
    is_removal: bool = False

    @classmethod
    def of(cls, data: Any, place: str = "") -> Located:
        if isinstance(data, Mapping):
            return cls({key: cls.of(item, place) for key, item in data.items()}, place)
        return cls([cls.of(item, place) for item in data] if isinstance(data, list) else data, place)

    @property
    def entries(self) -> dict[str, Located]:
        """Those of a mapping, without the removed ones."""
        found = self.value if isinstance(self.value, dict) else {}
        return {key: item for key, item in found.items() if not item.is_removal}

    @property
    def items(self) -> list[Located]:
        return self.value if isinstance(self.value, list) else []

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.entries.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value


@dataclass(frozen=True, repr=False)
class Source:
    """The files that a document was merged from."""

    paths: list[str] = field(default_factory=list)
    root: Located = Located(None)
    # The path in the document of each resource that was read from it, by label.
    scopes: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(self.paths)

    def place_of(self, path: str) -> str:
        return _follow(self.root, path)[0].place

    def locate(self, problem: str, scope: str = "") -> str:
        """The problem with its file and line in front. `scope` is the path of the part that it is about.

        A problem that starts with a path is about that value. Rules are written for modules too and know no paths, so
        beyond that the value is the one that it names best, in its first sentence if that names any.
        """
        if not self.paths or problem.startswith(tuple(f"{path}, line " for path in self.paths)):
            return problem
        start = _follow(self.root, scope)[0]
        value, rest = _follow(start, problem.removeprefix('Unknown key "'))
        if value is start or not problem.startswith("Unknown key"):
            found = (_best_named(value, text, is_root=value is self.root) for text in (rest.partition(". ")[0], rest))
            value = next((each for each in found if each is not value), value)
        return f"{value.place}: {self._with_names(problem)}"

    def locate_for(self, label: str, problem: str) -> str:
        """For a resource that the document does not list, such as a default role, only if it quotes a key."""
        keys = {key for path, _value in _inside(self.root, (), enters_items=False) for key in path}
        if label in self.scopes or keys.intersection(_quoted(problem)):
            return self.locate(problem, self.scopes.get(label, ""))
        return problem

    def _with_names(self, problem: str) -> str:
        """An index into a merged list fits no file."""

        def named(found: re.Match[str]) -> str:
            item, rest = _follow(self.root, found[0])
            name = None if rest else item.entries.get("name")
            return f"{found[1]}[{name.value}]" if name and isinstance(name.value, str) else found[0]

        return re.sub(r"(?<![\w.])(\w+)\[\d+\]", named, problem)


def source_of(options: Json) -> Source:
    """That of a task's spec. Without spec files, it leaves problems as they are."""
    source: Source = options.get("spec_file") or Source()
    return source


def _follow(start: Located, text: str) -> tuple[Located, str]:
    """The value at the path that the text starts with, and the rest of the text."""
    if (index := re.match(r"\[(\d+)\]\.?", text)) and int(index[1]) < len(start.items):
        return _follow(start.items[int(index[1])], text[index.end() :])
    for key in sorted(start.entries, key=len, reverse=True):
        if step := re.match(rf"{re.escape(key)}(?![\w-])\.?", text):
            return _follow(start.entries[key], text[step.end() :])
    return start, text


def _quoted(text: str) -> list[str]:
    return re.findall(r'"([^"]*)"', text)


def _best_named(start: Located, sentence: str, *, is_root: bool) -> Located:
    """A value scores for each of its keys that is named, and for being quoted. The earliest named wins a tie."""
    words = [folded(word).removesuffix("s") for word in re.findall(r"\w+", sentence)]
    quoted = _quoted(sentence)

    def rank(found: tuple[tuple[str, ...], Located]) -> tuple[int, int, int]:
        keys, value = found
        text = "" if isinstance(value.value, (dict, list)) else str(value.value)
        positions = [words.index(word) for key in keys if (word := folded(key).removesuffix("s")) in words]
        score = len(positions) + 2 * any(each in quoted for each in (*keys[-1:], text) if each)
        # The name is in most problems, whatever they are about.
        if len(text) > 2 and keys[-1:] != ("name",) and text in sentence:
            score += bool(re.search(rf"(?<![\w-]){re.escape(text)}(?![\w-])", sentence))
        return score, -min(positions, default=len(words)), -len(keys)

    return max(_inside(start, (), enters_items=not is_root), key=rank)[1]


def _inside(value: Located, keys: tuple[str, ...], *, enters_items: bool) -> Iterator[tuple[tuple[str, ...], Located]]:
    """Each value with the keys that lead to it. The items of a document's lists are scopes of their own."""
    yield keys, value
    for key, entry in value.entries.items():
        yield from _inside(entry, (*keys, key), enters_items=enters_items)
    for item in value.items:
        if enters_items or not item.entries:
            yield from _inside(item, keys, enters_items=enters_items)
