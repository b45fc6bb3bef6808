"""Infer the shapes of undeclared vectors and matrices from their use.

With only A declared, `A theta - y` makes vectors of theta and y. With nothing declared, so do a
transpose, a norm, an inner product and `@`. Scalars are written before arrays, so of several
undeclared factors the last is inferred to be the array.
"""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from descent_grader.formulas.nodes import MAX_NODES, make_complexity_error
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.syntax import (
    ONE,
    Syntax,
    get_call_name,
    get_items,
    get_symbol_name,
    get_text,
    strip_groups,
)
from descent_grader.formulas.semantics.scope import Scope, Shape
from descent_grader.formulas.semantics.subscripts import find_row_matrix, split_subscript
from descent_grader.formulas.tree import find_nodes

_SCALAR_NAMES = {
    "eta", "mu", "kappa", "lambda", "alpha", "epsilon", "pi", "L", "N", "I", "k", "m", "n",
}  # fmt: skip
_ENTRYWISE_FUNCTIONS = ("sigmoid", "sigmoid_derivative", "relu", "softplus")
_MATRIX_LETTERS = "ABCHMPQSUVWX"
"""The letters that are matrices by convention when they multiply a vector."""


class _SizeVariable(Syntax):
    """The length of an axis that is not yet known."""

    serial: int


class _Size(NamedTuple):
    rows: Syntax
    columns: Syntax
    is_strict: bool = True
    """False for a declared vector, to which a scalar may be added, as in x - c."""


_UNKNOWN = _Size(_SizeVariable(-1), _SizeVariable(-1))


class ShapeConflictError(Exception):
    """The inferred shapes are inconsistent, so the formula keeps its declared shapes."""


def infer_shapes(scope: Scope, definitions: Mapping[str, Syntax], trees: list[Syntax]) -> None:
    """Add to `scope.shapes`. `definitions` holds the unbound equation that defines each name."""
    inference = ShapeInference(scope, definitions, _find_bounded_names(trees))
    for _pass in range(2):  # a later formula can determine a name in an earlier one
        for tree in trees:
            snapshot = dict(inference.inferred), dict(inference.substitutions)
            try:
                inference.infer_size(tree)
            except ShapeConflictError:
                inference.inferred, inference.substitutions = snapshot
                inference.size_cache.clear()
        if not inference.inferred:
            return
    scope.shapes |= inference.build_shapes()


def _find_bounded_names(trees: list[Syntax]) -> set[str]:
    """Return the names that are a whole side of an inequality or a membership: scalars."""
    chains = (x for x in find_nodes(ast.Chain, *trees) if set(x.signs) - {"=", "!="})
    return {get_symbol_name(side) or "" for node in chains for side in node.operands}


class ShapeInference:
    def __init__(self, scope: Scope, definitions: Mapping[str, Syntax], scalars: set[str]) -> None:
        self.scope, self.definitions = scope, definitions
        sizes = [size for shape in scope.shapes.values() for size in shape.sizes]
        self.reserved_names = scalars | {node.name for node in find_nodes(ast.Name, *sizes)}
        self.scalar_names = self.reserved_names | _SCALAR_NAMES
        self.inferred: dict[str, _Size] = {}
        self.substitutions: dict[Syntax, Syntax] = {}
        self.definition_sizes: dict[str, _Size | None] = {}
        self.size_cache: dict[tuple[Syntax, int], _Size | None] = {}
        self.serials, self.node_counter = count(), count()

    def build_shapes(self) -> dict[str, Shape]:
        """Return the inferred shapes, naming unknown sizes m, p and n where those are unused."""
        taken = {*self.reserved_names, *self.inferred, *self.definitions, *self.scope.shapes}
        letters = [x for x in "mpn" if x not in taken and (x == "m" or x not in self.scope.names)]
        shapes = {}
        for name, size in sorted(self.inferred.items(), key=lambda item: item[1].columns == ONE):
            axes = size[:1] if size.columns == ONE else size[:2]
            for axis in axes:
                if isinstance(root := self.resolve_axis(axis), _SizeVariable):
                    size_name = letters.pop(0) if letters else f"#{root.serial}"
                    self.substitutions[root] = ast.Name(size_name)
            shapes[name] = Shape(tuple(map(self.resolve_axis, axes)))
        return shapes

    def create_axis(self) -> Syntax:
        return _SizeVariable(next(self.serials))

    def resolve_axis(self, axis: Syntax) -> Syntax:
        while axis in self.substitutions:
            axis = self.substitutions[axis]
        return axis

    def unify_axes(self, a: Syntax, b: Syntax) -> None:
        a, b = sorted(map(self.resolve_axis, (a, b)), key=lambda x: type(x) is not _SizeVariable)
        if a != b:
            if not isinstance(a, _SizeVariable) or b == ONE:
                raise ShapeConflictError
            self.substitutions[a] = b

    def get_undetermined_name(self, node: Syntax) -> str | None:
        """Return the name that `node` spells, if its shape is not yet determined."""
        name = get_symbol_name(node)
        if not name or name[-1] == "'":
            return None
        stem = get_text(node.base) if isinstance(node, ast.Subscript) else name.removesuffix("bar")
        known = (self.scope.shapes, self.definitions, self.inferred, self.scalar_names)
        return None if any(name in names or stem in names for names in known) else name

    def infer_size(self, node: Syntax) -> _Size | None:
        """Return None for a scalar. The result is cached until another array is inferred."""
        key = node, len(self.inferred)
        if key not in self.size_cache:
            if next(self.node_counter) > MAX_NODES:
                raise make_complexity_error()
            self.size_cache[key] = self.compute_size(strip_groups(node))
        return self.size_cache[key]

    def compute_size(self, node: Syntax) -> _Size | None:
        if isinstance(node, ast.Subscript) and not isinstance(node.subscript, ast.List):
            base = get_text(node.base)
            shape = self.scope.shapes.get(find_row_matrix(self.scope, base) or base)
            if shape and len(shape.sizes) == len(split_subscript(node.subscript, True)) + 1:
                return _Size(shape.sizes[1], ONE)
        if (name := get_symbol_name(node)) is not None:
            return self.get_name_size(name)
        match node:
            case ast.Number():
                return None
            case ast.Multiply(factors, operator):
                return self.infer_product(factors, operator)
            case ast.Call("dot", factors):
                return self.infer_product(factors, "@")
            case ast.Add(terms):
                return self.infer_terms(terms, is_sum=True)
            case ast.Chain(sides, signs) if set(signs) == {"="}:
                return self.infer_terms(sides, is_sum=False)
            case ast.Transpose(operand) | ast.Call("transpose", (operand, *_)):
                size = self.require_array(operand, None)
                return size and _Size(size.columns, size.rows, size.is_strict)
            case ast.Call("norm", (operand, *_)):
                self.require_array(operand, _Size(self.create_axis(), ONE), keep_known=True)
                return None
            case ast.Call(name, (operand,)) if name in _ENTRYWISE_FUNCTIONS:
                return self.infer_size(operand)
            case ast.Expectation(body):
                return self.infer_size(body)
            case ast.Subscript():
                self.infer_size(node.base)
                return None
            case ast.Call("trace" | "lambda_max" | "lambda_min" | "sigma_max", (operand,)):
                self.infer_size(operand)
                return None
            case ast.Apply(name, arguments):
                return self.infer_application(name, arguments)
            case ast.Group(ast.List(rows)) if len(get_items(rows[0])) > 1:
                return _Size(ast.Number(str(len(rows))), ast.Number(str(len(get_items(rows[0])))))
        sizes = list(map(self.infer_size, node.children))
        match node:
            case ast.Negate() | ast.Divide() | ast.Power() | ast.Call("inv", (_, *_)):
                return sizes[0]
            case ast.PythonIndex() | ast.BigOperator():
                return None
            case ast.Call("bars" | "det" | "mean"):
                return None
            case ast.Group() | ast.List() | ast.Rows() | ast.Derivative():
                return _UNKNOWN
        return _UNKNOWN if any(sizes) else None

    def get_name_size(self, name: str) -> _Size | None:
        if name in self.scope.shapes:
            sizes = self.scope.shapes[name].sizes
            return _Size(sizes[0], sizes[1] if sizes[1:] else ONE, len(sizes) > 1)
        if name in self.definitions:
            (left, right), known = self.definitions[name].children, self.definition_sizes
            if name not in known or (known[name] is None and self.inferred):
                known[name] = _UNKNOWN  # the result for a circular definition
                known[name] = self.infer_size(right) if get_symbol_name(left) == name else _UNKNOWN
            return known[name]
        if name.endswith("'") and (base := self.get_name_size(name[:-1])):
            return _Size(base.columns, base.rows, base.is_strict)
        return self.inferred.get(name)

    def infer_application(self, name: str, arguments: tuple[Syntax, ...]) -> _Size | None:
        """Give the argument the shape of the function's parameter."""
        stem = name.lstrip("∇").rstrip("'")
        expected = self.get_name_size(f"∇{stem}#")
        if (
            stem in self.scope.function_classes
            and stem not in self.definitions
            and len(arguments) == 1
        ):
            size = (
                self.require_array(arguments[0], expected)
                if expected
                else self.infer_size(arguments[0])
            )
            if size and size != _UNKNOWN and not expected:
                self.inferred[f"∇{stem}#"] = size
            if name == stem or not size or size == _UNKNOWN:
                return None
            return (
                size._replace(is_strict=True)
                if name.count("∇") == 1
                else _Size(size.rows, size.rows)
            )
        if stem in self.definitions:
            parameters = self.definitions[stem].children[0].children
            if len(parameters) == 1:
                expected = self.get_name_size(get_symbol_name(parameters[0]) or "")
        if expected and expected != _UNKNOWN and len(arguments) == 1:
            self.require_array(arguments[0], expected)
        return expected if name == "∇" + stem else _UNKNOWN

    def infer_terms(self, terms: tuple[Syntax, ...], is_sum: bool) -> _Size | None:
        arrays = list(filter(None, map(self.infer_size, terms)))
        if not arrays or _UNKNOWN in arrays:
            return _UNKNOWN if arrays else None
        if arrays[0].columns == ONE and any(
            ast.Name("I") in _find_array_candidates(term) and not self.infer_size(term)
            for term in terms
        ):
            raise ShapeConflictError
        strict = next((size for size in arrays if size.is_strict), None)
        for term in terms if strict and (is_sum or not any(map(self.is_defined, terms))) else ():
            self.require_array(term, strict)
        return strict or arrays[0]

    def is_defined(self, node: Syntax) -> bool:
        return (
            node.name if isinstance(node, ast.Apply) else get_symbol_name(node)
        ) in self.definitions

    def has_undetermined_name(self, node: Syntax) -> bool:
        return any(map(self.get_undetermined_name, _find_array_candidates(node)))

    def require_array(
        self, node: Syntax, expected: _Size | None, keep_known: bool = False
    ) -> _Size | None:
        """Infer that `node` is an array, of size `expected` if that is given.

        With `keep_known`, a node that is already an array need not have that size.
        """
        node = strip_groups(node)
        size = self.infer_size(node)
        if size == _UNKNOWN or (size and (keep_known or not expected)):
            return size
        if isinstance(node, ast.Add | ast.Negate | ast.Divide):
            for term in node.terms if isinstance(node, ast.Add) else node.children[:1]:
                expected = self.require_array(term, expected) or expected
        elif size and expected:
            self.unify_axes(size.rows, expected.rows)
            self.unify_axes(size.columns, expected.columns)
        elif isinstance(node, ast.Expectation) or get_call_name(node) in _ENTRYWISE_FUNCTIONS:
            for operand in node.children[:1]:
                self.require_array(operand, expected)
        elif isinstance(node, ast.Apply) and node.name[1:] in self.scope.function_classes:
            for operand in node.arguments if len(node.arguments) == 1 else ():
                self.require_array(operand, expected)
        elif isinstance(node, ast.Multiply):
            factors = list(filter(self.has_undetermined_name, node.factors))
            if not factors:
                return None
            follows_matrix = factors[1:] and _has_matrix_name(factors[-2])
            self.require_array(factors[-1], None if follows_matrix else expected)
            return self.require_array(node, expected) if self.infer_size(node) else None
        elif name := self.get_undetermined_name(node):
            is_matrix = name[0].isupper()
            expected = expected or _Size(
                self.create_axis(), self.create_axis() if is_matrix else ONE
            )
            if expected.rows == ONE or (expected.columns != ONE and not is_matrix):
                raise ShapeConflictError
            self.inferred[name] = expected._replace(is_strict=True)
        return self.infer_size(node)

    def infer_product(self, raw_factors: tuple[Syntax, ...], operator: str) -> _Size | None:
        factors = list(map(strip_groups, raw_factors))
        sizes = [
            self.require_array(x, None) if operator == "@" else self.infer_size(x) for x in factors
        ]
        if _UNKNOWN in sizes:
            return _UNKNOWN
        for position in range(len(factors) - 2, -1, -1):
            following = sizes[position + 1]
            if following and following.rows != ONE and _has_matrix_name(factors[position]):
                sizes[position] = self.require_array(factors[position], None)
        result: _Size | None = None
        for position, factor in enumerate(factors):
            size = self.infer_size(factor)
            if not size and result and result.columns != ONE:
                later = factors[position + 1 :]
                if _has_matrix_name(factor):
                    size = self.require_array(factor, _Size(result.columns, self.create_axis()))
                elif not any(self.infer_size(x) or self.has_undetermined_name(x) for x in later):
                    size = self.require_array(factor, _Size(result.columns, ONE))
            result = (
                self.multiply_sizes(result, size, operator) if result and size else result or size
            )
        return result

    def multiply_sizes(self, a: _Size, b: _Size, operator: str) -> _Size | None:
        if a.columns == b.columns == ONE and operator:
            self.unify_axes(a.rows, b.rows)
            return a if operator == "*" else None
        self.unify_axes(a.columns, b.rows)
        return None if a.rows == b.columns == ONE else _Size(a.rows, b.columns)


def _find_array_candidates(node: Syntax) -> Iterator[Syntax]:
    """Yield the operands that could make `node` an array: none in an exponent or a denominator."""
    node = strip_groups(node)
    if isinstance(node, ast.Add | ast.Negate | ast.Divide | ast.Multiply):
        for child in node.children[:1] if isinstance(node, ast.Divide) else node.children:
            yield from _find_array_candidates(child)
    else:
        yield node


def _has_matrix_name(node: Syntax) -> bool:
    return (get_symbol_name(node) or " ")[0] in _MATRIX_LETTERS
