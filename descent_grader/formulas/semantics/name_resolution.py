"""Bind the syntax of an expression: resolve each name in a `Scope`."""

import re
from collections.abc import Iterable
from itertools import count

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError, UnsupportedNotationError, make_notation_error
from descent_grader.formulas.latex import format_latex
from descent_grader.formulas.nodes import (
    MAX_NODES,
    ONE,
    TWO,
    ZERO,
    Add,
    Call,
    ClosedForm,
    Comprehension,
    Constant,
    Derivative,
    Divide,
    FunctionCall,
    Index,
    Let,
    Multiply,
    Negate,
    Node,
    Number,
    Power,
    Product,
    Sum,
    Symbol,
    Transpose,
    UninterpretedCall,
    Vector,
    check_node_count,
    get_free_symbols,
    join_nodes,
    make_complexity_error,
    make_difference,
    make_integer,
)
from descent_grader.formulas.numeric.builtin_functions import BUILTIN_FUNCTIONS
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.ellipsis import (
    expand_ellipsis,
    has_ellipsis,
    make_ellipsis_error,
)
from descent_grader.formulas.parsing.preprocessing import MAX_CLOSED_FORMS
from descent_grader.formulas.parsing.summations import get_index_range
from descent_grader.formulas.parsing.syntax import (
    Syntax,
    get_call_name,
    get_items,
    get_symbol_name,
    get_text,
    join_items,
    strip_groups,
)
from descent_grader.formulas.semantics.calculus import find_closed_form
from descent_grader.formulas.semantics.derivatives import make_derivative
from descent_grader.formulas.semantics.probability import (
    find_outcomes,
    make_covariance,
    make_expectation,
)
from descent_grader.formulas.semantics.scope import Scope, Shape
from descent_grader.formulas.semantics.subscripts import (
    INDEX_LETTERS,
    find_axis_range,
    find_row_matrix,
    has_subscripted_symbol,
    make_index,
    split_subscript,
)
from descent_grader.formulas.tree import find_nodes
from descent_grader.verdict import format_code_span


def _make_value_error(node: Syntax) -> ParseError:
    message = N_("A value was expected where this stands: ${part}$")
    return ParseError(message, part=format_latex(node))


class Binder:
    def __init__(self, scope: Scope, local_names: frozenset[str] = frozenset()) -> None:
        self.scope, self.local_names = scope, local_names
        self.node_counter, self.closed_form_counter = count(), count(1)

    def with_locals(self, *names: str) -> Binder:
        inner = type(self)(self.scope, self.local_names | set(names))
        inner.node_counter, inner.closed_form_counter = self.node_counter, self.closed_form_counter
        return inner

    def bind_all(self, nodes: Iterable[Syntax]) -> tuple[Node, ...]:
        return tuple(map(self.bind, nodes))

    def bind(self, node: Syntax) -> Node:
        if next(self.node_counter) > MAX_NODES:
            raise make_complexity_error()
        match node:
            case ast.Name("…"):
                raise make_ellipsis_error()
            case ast.Name(name):
                return self.resolve_name(name)
            case ast.Number(text):
                return Number(text)
            case ast.Multiply((ast.Multiply(dotted, "·"), *rest), ""):
                return self.bind_dot_product(self.bind_all(dotted), self.bind_all(rest))
            case ast.Multiply(factors, operator):
                return Multiply(self.bind_all(factors), operator)
            case ast.Add() if has_ellipsis(node):
                return self.bind_ellipsis(node)
            case ast.Add(terms):
                return Add(self.bind_all(terms))
            case ast.Negate(operand):
                return Negate(self.bind(operand))
            case ast.Divide(numerator, denominator):
                return Divide(self.bind(numerator), self.bind(denominator))
            case ast.Power():
                return self.bind_power(node)
            case ast.Group(content, "()" | "[]" | "{}" | "⟦⟧" as brackets) if content:
                if brackets == "{}" and isinstance(content, ast.List | ast.Qualified):
                    raise _make_value_error(node)
                if isinstance(content, ast.List):
                    return Vector(self.bind_all(content.items), is_row=brackets == "⟦⟧")
                return self.bind(content)
            case ast.Transpose(operand):
                return Transpose(self.bind(operand))
            case ast.List(items) | ast.Rows(items):
                return Vector(self.bind_all(items))
            case ast.Subscript():
                return self.bind_subscript(node)
            case ast.PythonIndex():
                return self.bind_python_index(node)
            case ast.Call(name, arguments):
                return self.bind_call(name, arguments)
            case ast.Apply(name, arguments):
                return check_node_count(self.bind_application(name, arguments))
            case ast.BigOperator():
                return check_node_count(self.bind_big_operator(node))
            case ast.Expectation():
                return self.bind_expectation(node)
            case ast.Integral(body, variable, lower, upper):
                return self.bind_closed_form("integral", body, get_text(variable), (lower, upper))
            case ast.Derivative(body, None):
                return self.bind_gradient(self.bind(body))
            case ast.Derivative(body, Syntax() as variable):
                return make_derivative(self.bind(body), self.bind_all(get_items(variable)))
        raise _make_value_error(node)

    def bind_dot_product(self, dotted: tuple[Node, ...], rest: tuple[Node, ...]) -> Node:
        """Bind `r·A h` as `r·(A h)`: an inner product's right operand runs to its vector."""
        *left, last = dotted
        is_vector = self.scope.is_array(last) and not self.scope.is_matrix(last)
        if is_vector or not any(map(self.scope.is_array, left)):
            return Multiply((Multiply(dotted, "·"), *rest), "")
        return Multiply((*left, Multiply((last, *rest), "")), "·")

    def bind_ellipsis(self, node: ast.Add) -> Node:
        before, operator, after = expand_ellipsis(node)
        total = self.bind(operator)
        if has_subscripted_symbol(total, get_index_range(operator)[0]):
            raise make_ellipsis_error()
        rest = [self.bind(join_items(ast.Add, after))] if after else []
        return join_nodes(Add, [*self.bind_all(before), total, *rest])

    def bind_expectation(self, node: ast.Expectation) -> Node:
        """Bind E[...] over the random variables, or E_i[...] over a uniform index."""
        outcomes = self.scope.outcomes
        match node.body:
            case ast.Qualified((body_syntax, ast.Name(name) as given)) if name in outcomes:
                if list(outcomes.values()).count(outcomes[name]) > 1:
                    raise make_notation_error("E[... | ...]")
                return make_expectation(self.bind(body_syntax), self.bind(given))
        if node.subscript is None and outcomes:
            return make_expectation(self.bind(node.body))
        index = get_text(node.subscript)
        body = self.with_locals(index).bind(node.body)
        if not (axis_range := find_axis_range(body, index)) or index not in ("i", "j"):
            raise make_notation_error("E[...]")
        first, last = axis_range
        return Divide(Sum(body, index, first, last), Add((make_difference(last, first), ONE)))

    def bind_closed_form(
        self, operation: str, raw_body: Syntax, variable: str, raw_bounds: tuple[Syntax, ...]
    ) -> Node:
        body, bounds = self.with_locals(variable).bind(raw_body), self.bind_all(raw_bounds)
        arrays = frozenset(name for name in body.free_symbols if name in self.scope.shapes)
        is_supported = next(self.closed_form_counter) <= MAX_CLOSED_FORMS and not (
            has_subscripted_symbol(body, variable) or variable in get_free_symbols(*bounds)
        )
        if not is_supported or not (
            value := find_closed_form(operation, body, variable, bounds, arrays)
        ):
            message = N_("The checker cannot work out this limit, series or integral.")
            raise UnsupportedNotationError(message)
        return ClosedForm("#" + operation, value)

    def bind_gradient(self, body: Node) -> Node:
        """Differentiate by theta or, if `body` does not contain it, by its only variable."""
        names = [name for name in body.free_symbols if name not in self.scope.outcomes]
        for candidates in (
            sorted(name for name in names if re.fullmatch(r"theta(_\d)?", name)),
            ["theta"] if "theta" in self.scope.names else [],
        ):
            if candidates:
                return Derivative(body, tuple(map(Symbol, candidates)))
        variables = [name for name in names if self.scope.count_axes(name) == 1] or names
        if len(variables) != 1:
            raise make_notation_error("∇")
        return Derivative(body, (Symbol(variables[0]),))

    def bind_power(self, node: ast.Power) -> Node:
        if node.base == ast.Name("e") and (
            self.resolve_name("e") == Constant("e")
            or not isinstance(strip_groups(node.exponent), ast.Number)
        ):
            return Call("exp", (self.bind(node.exponent),))
        base = self.bind(node.base)
        is_transpose = node.exponent == ast.Name("t") and "t" not in self.scope.names
        if is_transpose and self.scope.is_array(base):
            return Transpose(base)
        return Power(base, self.bind(node.exponent))

    def resolve_name(self, name: str) -> Node:
        scope = self.scope
        if name in self.local_names or (name in scope.shapes and name not in scope.definitions):
            return Symbol(name)
        if name in scope.definitions:
            return scope.definitions[name]
        if name in scope.constants:
            return Constant(name)
        stem = name.lstrip("∇").rstrip("'")
        if stem in scope.functions:
            return self.bind_application(
                name, tuple(map(ast.Name, scope.functions[stem].parameters))
            )
        for argument in scope.applications.get(name, ()):
            if isinstance(argument, Symbol):
                return self.bind_application(name, (ast.Name(argument.name),))
        if stem in scope.function_classes:
            raise make_notation_error(name)
        if name in ("lambda_max", "lambda_min") and name not in scope.names:
            names = (scope.definitions.get(x, Symbol(x)) for x in scope.names)
            if len(square_matrices := set(filter(scope.is_matrix, names))) == 1:
                return Call(name, tuple(square_matrices))
        if name.startswith("∇") and stem in scope.definitions:
            node = scope.definitions[stem]
            variables = [s for s in sorted(node.free_symbols) if re.fullmatch(r"theta(_\d)?", s)]
            for _order in range(name.count("∇") if variables else 0):
                node = Derivative(node, tuple(map(Symbol, variables)))
            return node if variables else Symbol(name)
        if name.endswith("bar") and scope.is_array(base := self.resolve_name(name[:-3])):
            return Call("mean", (base,))
        if name.endswith("'") and scope.is_array(base := self.resolve_name(name[:-1])):
            return Transpose(base)
        return Symbol(name)

    def bind_subscript(self, node: ast.Subscript) -> Node:
        base, subscript, scope = node.base, node.subscript, self.scope
        if get_call_name(base) in ("norm", "bars"):
            return self.bind_call("norm", (*base.children, subscript))
        if subscript == ast.Name("+") and isinstance(base, ast.Group):
            return Call("relu", (self.bind(base),))
        name = get_symbol_name(node)
        is_bound = not self.local_names.isdisjoint(x.name for x in find_nodes(ast.Name, subscript))
        is_new_term = get_text(base) in scope.unindexed_sequences and name not in scope.names
        if is_new_term or (is_bound and name in scope.outcomes):
            raise make_notation_error(name or "_")
        if name and (name in scope.definitions or name in scope.shapes or name in self.local_names):
            return self.resolve_name(name)
        is_own_symbol = name in scope.names and get_text(subscript) not in INDEX_LETTERS
        if (is_bound or not is_own_symbol) and (matrix := find_row_matrix(scope, get_text(base))):
            base = ast.Name(matrix)
        array = self.bind(base)
        if array == Constant("I"):
            return array
        shape = scope.shapes.get(get_text(base), Shape(()))
        indices = split_subscript(subscript, is_matrix=len(shape.sizes) != 1)
        is_label = any(len(part.name) > 1 for part in find_nodes(ast.Name, *indices))
        is_label = is_label or (subscript == ast.ZERO and shape.first_index > 0)
        if name and (is_label or not scope.is_array(array)):
            return self.resolve_name(name)
        if not scope.is_array(array) and not scope.is_matrix(array) and find_outcomes(array):
            raise make_notation_error("_")
        return make_index(array, self.bind_all(indices), shape.first_index)

    def bind_python_index(self, node: ast.PythonIndex) -> Node:
        base, indices = node.base, node.indices
        if isinstance(base, ast.PythonIndex):
            indices, base = (*base.indices, *indices), base.base
        array = self.bind(base)
        if self.scope.is_array(array):
            if all(isinstance(index, ast.Number) for index in indices):
                return make_index(array, self.bind_all(indices), first_index=0)
            return self.bind(ast.Subscript(base, join_items(ast.List, indices)))
        name, names = get_text(base), self.scope.names
        if isinstance(indices[0], ast.Number) and f"{name}_1" in names:
            offset = f"{name}_0" not in names
            return self.resolve_name(f"{name}_{int(indices[0].text) + offset}")
        return Multiply((array, self.bind(join_items(ast.List, indices))))

    def bind_call(self, name: str, raw_arguments: tuple[Syntax, ...]) -> Node:
        match name, raw_arguments:
            case "eig", (ast.Name(matrix),) if f"eig({matrix})" in self.scope.shapes:
                return Symbol(f"eig({matrix})")
            case "eig", (operand,):
                return Call("eigenvalues", (self.bind(operand),))
            case "norm", (operand, ast.Name("F")):
                return Call("frobenius", (self.bind(operand),))
            case "norm", (operand, ast.Number("2") | ast.Name("op")):
                array = self.bind(operand)
                return Call("sigma_max" if self.scope.is_matrix(array) else "norm", (array,))
            case "norm", (operand, ast.Name("∞")):
                if self.scope.is_matrix(array := self.bind(operand)):
                    raise make_notation_error("||...||_∞")
                return Call("max", (Call("abs", (array,)),))
        arguments = self.bind_all(raw_arguments)
        is_constant = self.scope.outcomes and not any(map(self.scope.is_array, arguments))
        is_moment = (name, len(arguments)) in (("var", 1), ("std", 1), ("cov", 2))
        if is_moment and (find_outcomes(*arguments) or is_constant):
            covariance = check_node_count(make_covariance(arguments[0], arguments[-1]))
            return Call("sqrt", (covariance,)) if name == "std" else covariance
        if name in ("mean", "var", "std", "max", "min") and len(arguments) == 1:
            arguments = (self.vectorize_term(arguments[0]),)
        if name == "cov" or (
            name in ("var", "std") and not any(map(self.scope.is_array, arguments))
        ):
            raise make_notation_error(f"{name}(...)")
        if name == "bars":
            name = "norm" if any(map(self.scope.is_array, arguments)) else "abs"
        match name, arguments:
            case "array" | "fraction", (value,):
                return value
            case "array", (_, *_):
                return Vector(arguments)
            case "pow", (base, exponent):
                return Power(base, exponent)
            case "fraction", (numerator, denominator):
                return Divide(numerator, denominator)
            case "square", (base,):
                return Power(base, TWO)
            case "transpose", (matrix_node,):
                return Transpose(matrix_node)
        if name not in BUILTIN_FUNCTIONS or len(arguments) not in BUILTIN_FUNCTIONS[name][1]:
            message = N_("{text} cannot take {count} argument(s) here.")
            raise ParseError(message, text=format_code_span(name), count=len(arguments))
        return Call(name, arguments)

    def vectorize_term(self, term: Node) -> Node:
        """Return the vector of all the terms that x_i^2 stands for in `mean(x_i^2)`."""
        for index in () if self.scope.is_array(term) else term.free_symbols:
            if index in INDEX_LETTERS and (axis_range := find_axis_range(term, index)):
                return Comprehension(term, index, *axis_range)
        return term

    def bind_application(self, name: str, raw_arguments: tuple[Syntax, ...]) -> Node:
        scope, arguments = self.scope, self.bind_all(raw_arguments)
        stem = name.lstrip("∇").rstrip("'")
        if stem in scope.functions and arguments:
            parameters, body = scope.functions[stem]
            for _order in range(len(name) - len(stem)):
                body = Derivative(body, tuple(map(Symbol, parameters)))
            if len(arguments) != len(parameters):
                vector = join_nodes(Vector, arguments)
                entries = (Index(vector, (make_integer(n + 1),)) for n in range(len(parameters)))
                arguments = (vector,) if len(parameters) == 1 else tuple(entries)
            return Let(body, parameters, arguments)
        if stem in scope.function_classes and arguments and len(name) - len(stem) <= 2:
            is_convex, smoothness, strong_convexity = scope.function_classes[stem]
            lower = strong_convexity or (ZERO if is_convex else smoothness and Negate(smoothness))
            argument, parameters_symbol = join_nodes(Vector, arguments), Symbol(f"#function {stem}")
            return FunctionCall(
                stem, len(name) - len(stem), argument, parameters_symbol, lower, smoothness
            )
        if name in scope.applications and arguments:
            argument = join_nodes(Vector, arguments)
            if scope.on_application:
                scope.on_application(name, argument)
            known = scope.applications[name]
            return UninterpretedCall(name, argument, tuple(known), tuple(known.values()))
        if name.startswith("∇") and all(map(get_symbol_name, raw_arguments)):
            return self.resolve_name(name)
        raise UnsupportedNotationError(
            N_("The question does not define the function {text}."), text=format_code_span(name)
        )

    def multiply_entrywise(self, term: Node) -> Node:
        """Read the `x y` of `Σ x y`, a sum written without subscripts, as `x_i y_i`."""
        if not isinstance(term, Multiply | Add | Negate | Divide):
            return term
        term = term.map_children(self.multiply_entrywise)
        if isinstance(term, Multiply) and not term.operator:
            is_oriented = any(
                isinstance(x, Transpose) or self.scope.is_matrix(x) for x in term.factors
            )
            if not is_oriented and sum(map(self.scope.is_array, term.factors)) > 1:
                return Multiply(term.factors, "*")
        return term

    def bind_big_operator(self, node: ast.BigOperator) -> Node:
        index, raw_first, raw_last = get_index_range(node)
        if node.name == "lim":
            if not isinstance(node.lower, ast.Arrows) or not raw_first:
                raise make_notation_error("lim")
            return self.bind_closed_form("limit", node.body, index, (raw_first,))
        if raw_last == ast.Name("∞"):
            if node.name != "sum" or not raw_first:
                raise make_notation_error(f"{node.name}^∞")
            return self.bind_closed_form("series", node.body, index, (raw_first,))
        is_extremum = node.name in ("max", "min")
        range_error = ParseError(N_("Say what the index runs over, as in `sum_(i=1)^m`."))
        match node.lower:
            case ast.Chain((_, ast.Group(ast.Syntax(), "{}" | "⦃⦄") as values), ("in",)) if (
                is_extremum
            ):
                body = self.with_locals(index).bind(node.body)
                terms = (Let(body, (index,), (x,)) for x in self.bind_all(get_items(values)))
                return Call(node.name, tuple(terms))
            case ast.Chain(_, ("in",)):
                raise range_error
        if not index:
            body = self.bind(node.body)
            candidates = (name for name in body.free_symbols if name in INDEX_LETTERS)
            index = next((name for name in candidates if find_axis_range(body, name)), "")
            if not index and self.scope.is_array(body) and node.name == "sum":
                return Call("total", (self.multiply_entrywise(body),))
        index = index or "i"
        body = self.with_locals(index).bind(node.body)
        axis_range = find_axis_range(body, index)
        if is_extremum and not axis_range and not raw_last:  # an optimum over a real variable
            raise make_notation_error(f"{node.name}_{index}")
        if not axis_range and "m" in self.scope.names:
            axis_range = ONE, self.resolve_name("m")
        first = self.bind(raw_first) if raw_first else axis_range and axis_range[0]
        last = self.bind(raw_last) if raw_last else axis_range and axis_range[1]
        if not first or not last:
            raise range_error
        if is_extremum:
            return Call(node.name, (Comprehension(body, index, first, last),))
        return (Sum if node.name == "sum" else Product)(body, index, first, last)
