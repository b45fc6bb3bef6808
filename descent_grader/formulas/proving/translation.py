"""Translate bound expressions into symbolic values, and predicates into formulas."""

from collections.abc import Mapping
from functools import reduce

from flint import fmpq

from descent_grader.formulas import nodes
from descent_grader.formulas.nodes import Node
from descent_grader.formulas.numeric.scalars import parse_decimal
from descent_grader.formulas.proving import logic
from descent_grader.formulas.proving.arrays import (
    IDENTITY,
    Kind,
    NamedArray,
    SymbolicArray,
    Value,
)
from descent_grader.formulas.proving.logic import Formula, compare_with_zero, conjoin
from descent_grader.formulas.proving.operations import ValueOperations, require_scalar
from descent_grader.formulas.proving.rational import (
    ONE,
    ZERO,
    Rational,
    UnsupportedError,
)
from descent_grader.formulas.semantics.domain import Domain
from descent_grader.formulas.tree import find_nodes

MAX_EXPANDED_TERMS = 12
MAX_TRANSLATED_NODES = 5000

type Bindings = Mapping[str, Value]


class Translator(ValueOperations):
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        super().__init__(self._is_sum_of_sizes)
        self.symbols: dict[str, Rational] = {}
        self.subscript_bounds: list[tuple[Rational, Formula]] = []
        """Each translated subscript, with the condition that its element exists."""
        self.function_calls: list[tuple[str, Value]] = []
        self.node_count = 0

    def translate_predicate(self, node: Node, bindings: Bindings) -> Formula:
        def translate_children() -> list[Formula]:
            return [self.translate_predicate(child, bindings) for child in node.children]

        match node:
            case nodes.Boolean(is_true):
                return logic.TRUE if is_true else logic.FALSE
            case nodes.Relation(left, sign, right):
                with self.collect_conditions() as conditions:
                    a, b = self.translate(left, bindings), self.translate(right, bindings)
                    return conjoin([*conditions, self.compare_values(a, sign, b)])
            case nodes.IsInteger(operand):
                with self.collect_conditions() as conditions:
                    value = self.translate_scalar(operand, bindings)
                    return conjoin([*conditions, self.atoms.test_integer(value)])
            case nodes.And():
                return conjoin(translate_children())
            case nodes.Or():
                return logic.disjoin(translate_children())
            case nodes.Not():
                return logic.negate(*translate_children())
            case nodes.Iff():
                return logic.equate(*translate_children())
            case nodes.Implies():
                return logic.imply(*translate_children())
        raise UnsupportedError

    def translate_scalar(self, node: Node, bindings: Bindings) -> Rational:
        return require_scalar(self.translate(node, bindings))

    def translate(self, node: Node, bindings: Bindings) -> Value:
        self.node_count += 1
        if self.node_count > MAX_TRANSLATED_NODES:
            raise UnsupportedError

        def translate_children() -> list[Value]:
            return [self.translate(child, bindings) for child in node.children]

        match node:
            case nodes.Number(text) if isinstance(number := parse_decimal(text), fmpq):
                return Rational.from_constant(number)
            case nodes.Symbol(name):
                return bindings[name] if name in bindings else self._translate_symbol(name)
            case nodes.Constant("I"):
                return IDENTITY
            case nodes.Constant("e"):
                return self.atoms.compute_exp(ONE)
            case nodes.Constant("pi"):
                return self.atoms.get_atom("pi")
            case nodes.Definition(_, value):
                return self.translate(value, bindings)
            case nodes.Add():
                return reduce(self.add, translate_children())
            case nodes.Negate(operand):
                return self.arrays.multiply(-ONE, self.translate(operand, bindings))
            case nodes.Multiply(_, operator):
                return reduce(lambda a, b: self._multiply(a, operator, b), translate_children())
            case nodes.Divide():
                numerator, denominator = translate_children()
                return self.arrays.multiply(numerator, self._invert(require_scalar(denominator)))
            case nodes.Power(nodes.Call("norm", (operand,)), nodes.Number("2")):
                return self._call_builtin("squared_norm", [self.translate(operand, bindings)])
            case nodes.Power(nodes.Constant("e"), exponent):
                return self.atoms.compute_exp(self.translate_scalar(exponent, bindings))
            case nodes.Power():
                base, power = translate_children()
                return self._raise_to_power(base, require_scalar(power))
            case nodes.Transpose(operand):
                array = self.translate(operand, bindings)
                return array.transpose() if isinstance(array, SymbolicArray) else array
            case nodes.Call(name):
                return self._call_builtin(name, translate_children())
            case nodes.Index():
                return self._translate_index(node, bindings)
            case nodes.Size(nodes.Vector(entries), 0):
                return Rational.from_constant(len(entries))
            case nodes.Size(operand, axis):
                return self._get_size(self.translate(operand, bindings), axis)
            case nodes.Sum() | nodes.Comprehension():
                return self._translate_iteration(node, bindings)
            case nodes.Let(body, parameters):
                arguments = [self.translate(each, bindings) for each in node.arguments]
                return self.translate(
                    body, {**bindings, **dict(zip(parameters, arguments, strict=True))}
                )
            case nodes.Derivative(body, (nodes.Symbol(name),)):
                return self._differentiate(body, name, bindings)
            case nodes.UninterpretedCall():
                return self._translate_uninterpreted(node, bindings)
            case nodes.FunctionCall(name, 0 | 1 as order, argument):
                return self.apply_opaque_function(
                    "∇" * order + name, self.translate(argument, bindings)
                )
            case nodes.Expectation(body, outcomes):
                return self._translate_expectation(node, outcomes, bindings)
            case nodes.Piecewise():
                return self._translate_piecewise(node, bindings)
        raise UnsupportedError

    def apply_opaque_function(self, name: str, argument: Value) -> Value:
        """Return a value about which nothing is known, but that equal arguments give the same."""
        self.function_calls.append((name, argument))
        dependencies = self.arrays.find_dependencies(argument)
        atom = self.atoms.get_atom((name, argument), dependencies)
        if name.startswith("∇") and isinstance(argument, SymbolicArray):
            shape = (self.arrays.get_length(argument),)
            key = f"#gradient{min(atom.variables)}"
            return SymbolicArray.from_named(NamedArray(key, shape, dependencies))
        return atom

    def _translate_symbol(self, name: str) -> Value:
        if name in self.domain.array_sizes:
            shape = tuple(self.translate_scalar(x, {}) for x in self.domain.array_sizes[name])
            if len(shape) > 2:
                raise UnsupportedError
            return SymbolicArray.from_named(NamedArray(name, shape, frozenset()))
        if name not in self.symbols:
            atom = self.symbols[name] = self.atoms.get_atom(("symbol", name))
            if name in self.domain.integers or name in self.domain.sizes:
                self.atoms.integer_variables |= atom.variables
            if name in self.domain.sizes:
                self.atoms.add_axiom([], compare_with_zero(atom - ONE, ">="))
        return self.symbols[name]

    def _is_sum_of_sizes(self, value: Rational) -> bool:
        sizes = (self.symbols[name] for name in self.domain.sizes if name in self.symbols)
        return value.variables <= self.atoms.find_dependencies(*sizes) and all(
            coefficient > 0 for coefficient in value.numerator.coeffs()
        )

    def _translate_index(self, node: nodes.Index, bindings: Bindings) -> Value:
        subscripts = tuple(self.translate_scalar(each, bindings) for each in node.subscripts)
        operand = node.array.value if isinstance(node.array, nodes.Definition) else node.array
        if isinstance(operand, nodes.Vector) and len(subscripts) == 1:
            if not 1 <= (position := subscripts[0].integer or 0) <= len(operand.entries):
                raise UnsupportedError
            return self.translate_scalar(operand.entries[position - 1], bindings)
        array = self.translate(operand, bindings)
        if not isinstance(array, SymbolicArray):
            raise UnsupportedError
        for axis, subscript in enumerate(subscripts):
            margins = subscript - ONE, self._get_size(array, axis) - subscript
            bounds = conjoin(compare_with_zero(margin, ">=") for margin in margins)
            self.subscript_bounds.append((subscript, bounds))
        if array.kind == "matrix" and len(subscripts) == 1:
            key = f"#row{min(self.atoms.get_atom(('row', array, subscripts)).variables)}"
            dependencies = self.arrays.find_dependencies(array)
            dependencies |= self.atoms.find_dependencies(*subscripts)
            shape = (self._get_size(array, 1),)
            return SymbolicArray.from_named(NamedArray(key, shape, dependencies))
        return self.arrays.get_entry(array, subscripts)

    def _find_dependencies(self, node: Node, bindings: Bindings) -> frozenset[int]:
        values = (bindings[name] for name in node.free_symbols if name in bindings)
        return frozenset().union(*map(self.arrays.find_dependencies, values))

    def _translate_iteration(self, node: nodes.Iteration, bindings: Bindings) -> Value:
        first, last = (self.translate_scalar(x, bindings) for x in (node.first, node.last))

        def compute_term(index: Rational) -> Rational:
            return self.translate_scalar(node.body, {**bindings, node.index: index})

        dependencies = self._find_dependencies(node, bindings)
        if isinstance(node, nodes.Comprehension):
            span = self.sums.get_range((first, last), dependencies)
            body = compute_term(span.index)
            key = f"#vector{min(self.atoms.get_atom(('vector', span.index, body)).variables)}"
            dependencies = self.atoms.find_dependencies(body, first, last)
            dependencies -= self.atoms.find_dependents(span.variable)
            return SymbolicArray.from_named(
                NamedArray(
                    key,
                    (last - first + ONE,),
                    dependencies,
                    False,
                    lambda i: compute_term(i + first - ONE),
                )
            )
        if (count := (last - first + ONE).integer) is not None and count <= MAX_EXPANDED_TERMS:
            if not self.atoms.is_integer(first):
                raise UnsupportedError
            return sum(
                (compute_term(first + Rational.from_constant(n)) for n in range(count)), ZERO
            )
        span = self.sums.get_range((first, last), dependencies)
        return self.sums.compute_sum(compute_term(span.index), span)

    def _translate_expectation(
        self, node: nodes.Expectation, outcomes: tuple[str, ...], bindings: Bindings
    ) -> Value:
        if not outcomes:
            return self.translate(node.body, bindings)
        span = self.sums.get_range(None, self._find_dependencies(node, bindings), outcomes[0])
        body = self._translate_expectation(
            node, outcomes[1:], {**bindings, outcomes[0]: span.index}
        )
        return self.arrays.compute_expectation(body, span)

    def _differentiate(self, body: Node, name: str, bindings: Bindings) -> Value:
        """Differentiate body(x + t h) in t at 0. For a vector x, read the gradient off h^T."""
        point = self.translate(nodes.Symbol(name), bindings)
        self.translate(body, bindings)  # for its conditions
        t = self.atoms.get_atom(("perturbation", self.node_count))
        variable, direction = min(t.variables), None
        move: Value = t
        if isinstance(point, SymbolicArray):
            direction = NamedArray(f"#h{variable}", (self.arrays.get_length(point),), frozenset())
            move = SymbolicArray.from_named(direction).scale(t)
        with self.collect_conditions():
            value = self.translate_scalar(body, {**bindings, name: self.add(point, move)})
        if value.variables & self.atoms.find_dependents(variable) - {variable}:
            raise UnsupportedError
        rate = value.differentiate(variable).substitute({variable: ZERO})
        if direction is None:
            return rate
        gradient = SymbolicArray("column", frozenset())
        for product, word in list(self.arrays.products.items()):
            if len(product.variables) == 1 and direction in (word[0][0], word[-1][0]):
                rest = word[1:] if word[0][0] == direction else word[:-1]
                kind: Kind = "column" if word[0][0] == direction else "row"
                coefficient = rate.differentiate(min(product.variables))
                gradient += (
                    SymbolicArray(kind, frozenset([(rest, ONE)])).to_column().scale(coefficient)
                )
        if self.arrays.compute_inner_product(SymbolicArray.from_named(direction), gradient) != rate:
            raise UnsupportedError
        return gradient

    def _translate_uninterpreted(self, node: nodes.UninterpretedCall, bindings: Bindings) -> Value:
        argument = self.translate(node.argument, bindings)
        for known, value in zip(node.known_arguments, node.known_values, strict=True):
            if self.translate(known, bindings) == argument:
                return self.translate(value, bindings)
        return self.apply_opaque_function(node.name, argument)

    def _translate_piecewise(self, node: nodes.Piecewise, bindings: Bindings) -> Rational:
        branches, is_open = [], logic.TRUE
        for value, condition in zip(node.values, node.conditions, strict=True):
            holds = self.translate_predicate(condition, bindings)
            with self.collect_conditions() as conditions:
                branch = self.translate_scalar(value, bindings)
            branches.append((conjoin([is_open, holds, *conditions]), branch))
            is_open = conjoin([is_open, logic.negate(holds)])
        guards = find_nodes(logic.SignCondition, *(guard for guard, _ in branches))
        inputs = [*(guard.value for guard in guards), *(x for _, x in branches)]
        atom = self.atoms.get_atom(tuple(branches), self.atoms.find_dependencies(*inputs))
        for guard, branch in branches:
            self.atoms.add_axiom([guard], compare_with_zero(atom - branch, "="))
        self._add_condition(logic.disjoin(guard for guard, _ in branches), atom)
        return atom
