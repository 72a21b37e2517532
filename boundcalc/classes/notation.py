"""Writing trees as text, without recursion."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import singledispatch
from typing import NamedTuple, TypeAlias

from boundcalc.classes.unknowns import Unknown
from boundcalc.symbolic.terms import Term

UNION, SUM, PRODUCT, UNARY, POWER, ATOM = range(6)  # Python's own order of binding

Piece: TypeAlias = str | tuple[object, int]  # text, or a value and the binding that its place needs


class Layout(NamedTuple):
    binding: int
    pieces: list[Piece]


class Written:
    """A value that says how it is written, and that may be given a name in its place."""

    def layout(self) -> Layout:
        raise NotImplementedError


def atom(text: str) -> Layout:
    return Layout(ATOM, [text])


def joined(items: Iterable[list[Piece]], separator: str) -> list[Piece]:
    return [piece for item in items for piece in (separator, *item)][1:]


def arguments(*args: object, **kwargs: object) -> Layout:
    """Those of a call, without its brackets."""
    items: list[list[Piece]] = [[(arg, UNION)] for arg in args]
    items += [[f"{key}=", (value, UNION)] for key, value in kwargs.items()]
    return Layout(ATOM, joined(items, ", "))


def call(name: str, /, *args: object, **kwargs: object) -> Layout:
    """A call. An `Unknown` given as `name=` is written only where it has a label."""
    last: list[Piece] = []
    if isinstance(kwargs.get("name"), Unknown):
        last = [(kwargs.pop("name"), UNION)]
    return Layout(ATOM, [name, "(", *arguments(*args, **kwargs).pieces, *last, ")"])


@singledispatch
def _layout(value: object) -> Layout:
    """A function is written by its name, and anything else by its `repr`."""
    name = getattr(value, "__name__", None) if callable(value) else None
    return atom("".join(c for c in name or repr(value) if c.isprintable()))


_layout.register(Layout, lambda layout: layout)
_layout.register(Written, lambda value: value.layout())


@_layout.register(Term)
def _formula(value: Term) -> Layout:
    text = repr(value)
    is_product = text.startswith("-") or "*" in text or "/" in text
    return Layout(SUM if " " in text else PRODUCT if is_product else ATOM, [text])


@_layout.register(tuple)
def _tuple(value: tuple[object, ...]) -> Layout:
    inner = joined(([(item, UNION)] for item in value), ", ")
    return Layout(ATOM, ["(", *inner, ",)" if len(value) == 1 else ")"])


def write(root: object, names: Mapping[Hashable, str], limit: int) -> str:
    """`root` as text, with the nodes and unknowns in `names` under it replaced by those names."""
    out: list[str] = []
    stack = _layout(root).pieces[::-1]
    length = 0
    while stack and length <= limit:
        piece = stack.pop()
        if isinstance(piece, str):
            out.append(names.get(piece, piece))
            length += len(out[-1])
            continue
        value, needed = piece
        if isinstance(value, Unknown):
            if value in names:
                stack.append(f"{'' if out[-1] == '(' else ', '}name={names[value]!r}")
            continue
        if not isinstance(value, Written):
            binding, pieces = _layout(value)
        elif names and value in names:
            binding, pieces = atom(names[value])
        else:
            binding, pieces = value.layout()
        stack.extend(reversed(pieces if binding >= needed else ["(", *pieces, ")"]))
    return cut("".join(out), limit)


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
