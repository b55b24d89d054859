"""Varies a call's arguments by their types. They stay close to the examples, which show what input is allowed."""

import random
from collections.abc import Iterator
from typing import Any

_SEQUENCES = (list, tuple, set, frozenset)
_MOST_CHANGES = 3


def parts_of(value: Any) -> Iterator[Any]:
    """The value, and all that it holds."""
    yield value
    if isinstance(value, (dict, *_SEQUENCES)):
        for item in value.values() if isinstance(value, dict) else _in_order(value):
            yield from parts_of(item)


class Varier:
    """Varies one argument. `seen` holds the parts of every value that the tests gave it."""

    def __init__(self, seen: list[Any], chance: random.Random) -> None:
        self.seen, self.chance = seen, chance

    def varied(self, value: Any) -> Any:
        """A value of any other type stays as it is."""
        kind = type(value)
        if kind is bool:
            return not value
        if kind in (int, float):
            return self._number(value)
        if kind is str:
            return self._text(value)
        if kind is bytes:
            return bytes(self._changed(list(value), list(value), vary=False))
        if kind is dict:
            return {key: self._sometimes(item) for key, item in value.items() if self.chance.random() > 0.1}
        if kind is tuple or (kind is list and len(set(map(type, value)) - {int, float}) > 1):
            return kind(map(self._sometimes, value))  # A record keeps its fields.
        if kind in _SEQUENCES:
            others = [item for each in self.seen if type(each) is kind for item in _in_order(each)]
            return kind(self._changed(_in_order(value), _in_order(value) or others, vary=True))
        return value

    def _sometimes(self, value: Any) -> Any:
        return self.varied(value) if self.chance.random() < 0.5 else value

    def _number(self, value: float) -> float:
        """A neighbour, or another of its size. It is zero or negative only if some example is."""
        lowest = min(each for each in [value, *self.seen] if type(each) in (int, float))
        reach = max(10, 2 * abs(value))
        if isinstance(value, int):
            new: float = self.chance.choice(
                [value + self.chance.choice([-2, -1, 1, 2]), self.chance.randint(-int(reach), int(reach))]
            )
        else:
            new = round(self.chance.choice([value * self.chance.uniform(0, 2), self.chance.uniform(-reach, reach)]), 2)
        return new if lowest < 0 else abs(new) or (new if lowest == 0 else value)

    def _text(self, value: str) -> str:
        """By words or by characters, from those that the examples use."""
        texts = [each for each in self.seen if isinstance(each, str)]
        if " " in value and self.chance.random() < 0.5:
            return " ".join(self._changed(value.split(" "), " ".join(texts).split(), vary=False))
        return "".join(self._changed(list(value), list("".join(texts)), vary=False))

    def _changed(self, items: list[Any], supply: list[Any], *, vary: bool) -> list[Any]:
        """With a few items added, replaced, removed or moved."""
        for _ in range(self.chance.randint(1, _MOST_CHANGES) if supply else 0):
            new = self.chance.choice(supply)
            new = self._sometimes(new) if vary else new
            change, place = self.chance.choice(["add", "replace", "remove", "move"]), self.chance.random()
            if items and change != "add":
                old = items.pop(int(place * len(items)))
                new = old if change == "move" else new
            if change != "remove":
                items.insert(int((place if change == "replace" else self.chance.random()) * (len(items) + 1)), new)
        return items


def _in_order(items: Any) -> list[Any]:
    """A set's own order may differ from one process to the next."""
    return sorted(items, key=repr) if isinstance(items, (set, frozenset)) else list(items)
