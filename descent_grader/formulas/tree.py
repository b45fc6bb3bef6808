"""The base class of syntax trees and bound expressions."""

from collections.abc import Callable, Iterator
from dataclasses import FrozenInstanceError, dataclass
from typing import Any, ClassVar, Self, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Tree:
    """An immutable node, compared by value. Each subclass is a dataclass.

    The subclasses share these methods: generating them for each would dominate the import time.
    """

    __match_args__: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        dataclass(init=False, repr=False, eq=False)(cls)

    def __init__(self, *values: Any, **keywords: Any) -> None:
        kind = type(self)
        names = kind.__match_args__
        if len(values) != len(names):
            omitted = names[len(values) :]
            values += tuple([keywords[x] if x in keywords else getattr(kind, x) for x in omitted])
        attributes = self.__dict__
        children: tuple[Tree, ...] = ()
        for index, value in enumerate(values):
            attributes[names[index]] = value
            if type(value) is tuple:
                if value and isinstance(value[0], Tree):
                    children += value
            elif type(value) is not str and isinstance(value, Tree):
                children += (value,)
        attributes["field_values"], attributes["children"] = values, children
        # Nodes are cache keys, so the hash is computed once.
        attributes["hash_value"] = hash((kind, values))

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.__dict__['field_values']))})"

    def __hash__(self) -> int:
        return self.hash_value  # type: ignore[attr-defined, no-any-return]

    def __eq__(self, other: Any) -> bool:
        return self is other or (
            type(self) is type(other)
            and self.hash_value == other.hash_value  # type: ignore[attr-defined]
            and self.field_values == other.field_values  # type: ignore[attr-defined]
        )

    def map_children(self, transform: Callable[[Any], Tree]) -> Self:
        """Return a copy in which each child is replaced by `transform(child)`."""
        if not self.__dict__["children"]:
            return self
        values = []
        for value in self.__dict__["field_values"]:
            if isinstance(value, Tree):
                value = transform(value)
            elif type(value) is tuple and value and isinstance(value[0], Tree):
                value = tuple(map(transform, value))
            values.append(value)
        return type(self)(*values)


def walk_tree[T: Tree](*roots: T, skip: type | tuple[type, ...] = ()) -> Iterator[Any]:
    """Yield every node in preorder, without descending into instances of `skip`."""
    stack: list[Any] = list(roots[::-1])
    while stack:
        node = stack.pop()
        yield node
        if node.children and not (skip and isinstance(node, skip)):
            stack += node.children[::-1]


def find_nodes[T](kind: type[T], *roots: Tree, skip: type | tuple[type, ...] = ()) -> list[T]:
    """Return the instances of `kind` under `roots`, in preorder."""
    return [node for node in walk_tree(*roots, skip=skip) if isinstance(node, kind)]


def measure_depth(root: Tree) -> int:
    depth, level = 0, list[Any]([root])
    while level:
        depth, level = depth + 1, [child for parent in level for child in parent.children]
    return depth
