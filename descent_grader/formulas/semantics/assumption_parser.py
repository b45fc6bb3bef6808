"""Sort parsed assumptions into shapes, integer symbols, definitions and facts."""

import re
from itertools import chain

from descent_grader.formulas.errors import make_notation_error
from descent_grader.formulas.nodes import (
    ONE,
    Call,
    Comprehension,
    Definition,
    Index,
    Node,
    Symbol,
    get_free_symbols,
    make_integer,
)
from descent_grader.formulas.numeric.sample_function import PARAMETER_COUNT
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.ellipsis import ELLIPSIS, expand_ellipses
from descent_grader.formulas.parsing.lexer import DeclaredNames
from descent_grader.formulas.parsing.parser import get_names, parse_formula
from descent_grader.formulas.parsing.summations import get_index_range
from descent_grader.formulas.parsing.syntax import (
    Syntax,
    get_call_name,
    get_items,
    get_signs,
    get_symbol_name,
    get_text,
)
from descent_grader.formulas.semantics.context import AssumptionContext, split_conjunctions
from descent_grader.formulas.semantics.declarations import Declarations
from descent_grader.formulas.semantics.predicates import (
    INTEGERS,
    NATURALS,
    REALS,
    PredicateBinder,
    split_assumptions,
)
from descent_grader.formulas.semantics.probability import OUTCOME, OUTCOME_COUNT, get_weights_name
from descent_grader.formulas.semantics.scope import FunctionClass, FunctionDefinition, Shape
from descent_grader.formulas.semantics.shape_inference import infer_shapes
from descent_grader.formulas.semantics.subscripts import (
    find_axis_range,
    find_row_matrix,
    split_subscript,
)
from descent_grader.formulas.tree import find_nodes, walk_tree

_SEQUENCE_INDICES = ("i", "j", "k", "n", "s", "t")


class AssumptionParser:
    def __init__(
        self,
        context: AssumptionContext,
        assumptions: list[Syntax],
        formulas: list[Syntax],
        declarations: Declarations,
    ) -> None:
        self.context, self.scope = context, context.scope
        self.assumptions, self.formulas = assumptions, formulas
        self.nodes: list[Syntax] = list(walk_tree(*assumptions, *formulas))
        if ELLIPSIS in self.nodes:
            self.nodes = list(walk_tree(*map(expand_ellipses, (*assumptions, *formulas))))
        self.function_properties = declarations.function_properties
        self.big_operators = [
            x for x in self.nodes if isinstance(x, ast.BigOperator) and x.name != "lim"
        ]
        self.pending: dict[str, Syntax] = {}
        """The defining equation of each name that is not yet bound."""

    def populate_context(self) -> None:
        context, scope = self.context, self.scope
        facts = [item for item in self.assumptions if not self.consume_declaration(item)]
        for quantifier in (node for node in self.nodes if isinstance(node, ast.ForAll)):
            self.declare_quantified(quantifier)
        self.declare_sequences()
        facts = [item for item in facts if not self.consume_definition(item)]
        self.declare_random_variables()
        self.declare_subscripted_arrays()
        infer_shapes(scope, self.pending, self.assumptions + self.formulas)
        self.select_constants()
        scope.on_application = self.record_application
        for name in self.function_properties:
            facts += self.bind_function_class(name)
        while self.pending:
            facts += self.bind_definition(next(iter(self.pending)), ())
        # `context.bind` caches its results, so it cannot be used while the scope still changes.
        context.facts = split_conjunctions(
            PredicateBinder(context.create_binder()).bind(fact) for fact in facts
        )
        scope.on_application = None
        for name, shape in scope.shapes.items():
            context.array_sizes[name] = context.create_binder().bind_all(shape.sizes)
        for name, outcome in scope.outcomes.items():
            if scope.count_axes(name) > 2:
                raise make_notation_error(f"{name} random")
            context.array_sizes[name] = (OUTCOME_COUNT, *context.array_sizes.get(name, ()))
            context.array_sizes[get_weights_name(outcome)] = (OUTCOME_COUNT,)
        for name in scope.function_classes:
            context.array_sizes[f"#function {name}"] = (make_integer(PARAMETER_COUNT),)
        names = [*get_free_symbols(*chain(*context.array_sizes.values()))]
        limits = [x.upper for x in self.big_operators if x.upper and _is_length(x.upper)]
        names += [node.name for node in find_nodes(ast.Name, *limits)]
        excluded = {*scope.definitions, *(get_index_range(x)[0] for x in self.big_operators)}
        context.sizes = [name for name in dict.fromkeys(names) if name not in excluded]

    def consume_declaration(self, item: Syntax) -> bool:
        """Record `x in R^m`, `k in Z` or `J: R^p -> R`. Return True if it leaves no fact."""
        match item:
            case ast.Qualified((ast.Name(name), ast.Arrows((domain, *_)))):
                self.declare_function(name)
                if isinstance(domain, ast.Power):
                    self.scope.shapes["∇" + name + "#"] = Shape((domain.exponent,))
                return True
            case ast.Chain((element, space), ("in",)) if subject := get_symbol_name(element):
                return self.declare_membership(subject, space)
        return False

    def declare_function(self, name: str) -> None:
        if name not in self.scope.function_classes:
            self.scope.applications |= {name: {}, "∇" + name: {}, name + "'": {}}

    def declare_quantified(self, quantifier: ast.ForAll) -> None:
        """Record the variables' shapes. A function in the body needs a value at every argument."""
        for item in split_assumptions(quantifier.declaration):
            self.consume_declaration(item)
        for application in find_nodes(ast.Apply, quantifier.body):
            stem = application.name.lstrip("∇").rstrip("'")
            if stem in self.scope.applications:
                self.scope.function_classes.setdefault(stem, FunctionClass())

    def bind_function_class(self, name: str) -> list[Syntax]:
        """Bind the constants of a function's class. Return what `bind_definition` returns."""
        properties, facts = self.function_properties[name], []
        constants: list[Node | None] = []
        for key in ("smooth", "strongly convex"):
            raw = parse_formula(properties[key], DeclaredNames()) if key in properties else None
            for dependency in sorted(get_names(raw)) if raw else ():
                facts += self.bind_definition(dependency, ()) if dependency in self.pending else []
            constants.append(self.context.create_binder().bind(raw) if raw else None)
        is_convex = "convex" in properties or "strongly convex" in properties
        self.scope.function_classes[name] = FunctionClass(is_convex, *constants)
        return facts

    def declare_sequences(self) -> None:
        """Extend `w_t in R^p` to every subscript of w."""
        shapes = self.scope.shapes
        for name, shape in list(shapes.items()):
            base, _underscore, index = name.partition("_")
            is_taken = base in shapes or name in self.scope.outcomes
            if index not in _SEQUENCE_INDICES or len(shape.sizes) != 1 or is_taken:
                continue
            stated, used = (
                {
                    get_symbol_name(x) or ""
                    for x in find_nodes(ast.Subscript, *trees)
                    if get_text(x.base) == base
                }
                for trees in (self.assumptions, self.formulas)
            )
            if used <= stated and not self.big_operators and index not in ("i", "j"):
                shapes |= dict.fromkeys(sorted(stated), shape)
                self.scope.unindexed_sequences.add(base)
                continue
            del shapes[name]
            if index in ("i", "j"):
                lengths = [x.upper for x in self.big_operators if x.upper and _is_length(x.upper)]
                default = "n" if "n" in self.scope.names and "m" not in self.scope.names else "m"
                shapes[base] = Shape(([*lengths, ast.Name(default)][0], *shape.sizes))
                continue
            limits = find_nodes(ast.Name, *(x.upper for x in self.big_operators if x.upper))
            bound = {get_index_range(x)[0] for x in self.big_operators}
            last = next((x for x in limits if x.name not in (*bound, index)), ast.Number("4"))
            shapes[base] = Shape((ast.Add((last, ast.TWO)), *shape.sizes), first_index=0)

    def declare_random_variables(self) -> None:
        """Define each random variable. Without any, the only name in E[...] or Var(...) is one."""
        scope = self.scope
        for node in () if scope.outcomes else self.nodes:
            match node:
                case ast.Expectation(body, None) | ast.Call("var", (body,)):
                    names = get_names(body)
                    is_data = isinstance(node, ast.Call) and any(
                        x in scope.shapes or f"{x}_i" in scope.names for x in names
                    )
                    if len(names) == 1 and not is_data and names.isdisjoint(self.pending):
                        scope.outcomes[names.pop()] = OUTCOME
        for name, outcome in scope.outcomes.items():
            if name not in self.pending:
                scope.definitions[name] = Index(Symbol(name), (Symbol(outcome),))

    def declare_membership(self, name: str, space: Syntax) -> bool:
        base, size = (
            space.children if isinstance(space, ast.Power | ast.Subscript) else (space, None)
        )
        if get_text(base).rstrip("*") in INTEGERS + NATURALS:
            self.context.integers.add(name)
        if get_text(base) not in REALS or size == ast.Name("+"):
            return False
        if isinstance(size, ast.Range):
            first_index = int(get_text(size.first))
            length = ast.Add((size.last, ast.Number(str(1 - first_index))))
            self.scope.shapes[name] = Shape((length,), first_index)
        elif size:
            self.scope.shapes[name] = Shape(get_items(size))
        return True

    def consume_definition(self, item: Syntax) -> bool:
        """Add `item` to `pending` and return True if it defines a name."""
        if get_signs(item) != ("=",):
            return False
        left, right = item.children
        scope = self.scope
        if isinstance(left, ast.Apply) and left.name in scope.applications:
            return False
        if isinstance(left, ast.Apply):
            stem = left.name.lstrip("∇").rstrip("'")
            is_formula = stem == left.name and get_names(left) <= get_names(right)
            if stem in scope.function_classes and not (is_formula and get_names(left)):
                return False
        if (
            isinstance(left, ast.Subscript)
            and scope.shapes.get(get_text(left.base), Shape(())).sizes[1:]
        ):
            return False  # a recurrence between rows
        name = left.name if isinstance(left, ast.Apply) else get_symbol_name(left)
        if isinstance(left, ast.Subscript) and get_text(left.subscript) in ("i", "j"):
            name = get_symbol_name(left.base)
        # theta = (theta_1, theta_2) is a definition; H = H^T is not.
        is_circular = any(
            name == get_symbol_name(node) or node == left
            for node in walk_tree(right, skip=ast.Subscript)
        )
        if not name or name in self.pending or is_circular:
            return False
        self.pending[name] = item
        return True

    def bind_definition(self, name: str, dependents: tuple[str, ...]) -> list[Syntax]:
        """Bind `name` after its dependencies. Return the equations that close a cycle, as facts."""
        facts, (left, right) = [], self.pending[name].children
        raw_parameters = left.arguments if isinstance(left, ast.Apply) else ()
        parameters = tuple(get_symbol_name(parameter) or "" for parameter in raw_parameters)
        used = {
            node.name if isinstance(node, ast.Apply) else get_symbol_name(node) or ""
            for node in walk_tree(right)
        }
        stems = {re.sub(r"^∇+|'+$|bar$", "", other) for other in used}
        for other in sorted((used | stems) - {name, *parameters}):
            if other in dependents:
                return [self.pending.pop(name)]
            if other in self.pending:
                facts += self.bind_definition(other, (*dependents, name))
        del self.pending[name]
        binder = self.context.create_binder()
        if parameters:
            body = binder.with_locals(*parameters).bind(right)
            self.scope.functions[name] = FunctionDefinition(parameters, body)
            return facts
        if isinstance(left, ast.Subscript) and name != get_symbol_name(left):
            index = get_text(left.subscript)
            body = binder.with_locals(index).bind(right)
            first, last = find_axis_range(body, index) or (ONE, Symbol("m"))
            value: Node = Comprehension(body, index, first, last)
        else:
            value = binder.bind(right)
        is_alias = isinstance(value, Symbol | Definition)  # as in `eta* = eta`
        self.scope.definitions[name] = value if is_alias else Definition(name, value)
        return facts

    def infer_index_ranges(self) -> dict[str, Shape]:
        """Return, for each index, the shape of a vector that it subscripts."""
        ranges: dict[str, Shape] = {}
        for index, first, last in map(get_index_range, self.big_operators):
            if last and _is_length(last):
                zero_based = Shape((ast.Add((last, ast.TWO)),), 0)
                ranges.setdefault(index, zero_based if first == ast.ZERO else Shape((last,)))
        sizes = list({size: None for shape in self.scope.shapes.values() for size in shape.sizes})
        default = Shape((sizes[0] if len(sizes) == 1 else ast.Name("m"),))
        for name, equation in self.pending.items():  # literal data sets the length
            length = len(get_items(equation.children[1]))
            if length > 1 and ast.Subscript(ast.Name(name), ast.Name("i")) in self.nodes:
                default = Shape((ast.Number(str(length)),))
        has_columns = ast.Name("p") in sizes or ast.Name("ij") in self.nodes
        ranges.setdefault("i", default if has_columns else ranges.get("j", default))
        ranges.setdefault("j", Shape((ast.Name("p"),)) if has_columns else ranges["i"])
        for node in self.big_operators:
            if isinstance(node.lower, ast.Name):
                ranges.setdefault(node.lower.name, ranges["i"])
        return ranges

    def declare_subscripted_arrays(self) -> None:
        """Declare x a vector if the question writes x_i, and H symmetric if it writes eig(H)."""
        shapes, ranges = self.scope.shapes, self.infer_index_ranges()
        for node in self.nodes:
            match node:  # x_i^T beside X is a row of that matrix
                case ast.Transpose(ast.Subscript(ast.Name(name), ast.Name("i"))) if (
                    len(name) == 1 and name.islower() and name.upper() in self.scope.names
                ):
                    if {name, name.upper(), f"{name}_i"}.isdisjoint([*shapes, *self.pending]):
                        shapes[name.upper()] = Shape((ranges["i"].sizes[0], ast.Name("p")))
        for node in self.nodes:
            match node:
                case ast.Call("eig", (ast.Name(name),)) if name not in self.pending:
                    self.declare_spectrum(name)
                case ast.Subscript(ast.Name(name), index) | ast.PythonIndex(
                    ast.Name(name), (index, *_)
                ):
                    if name in shapes or name in self.pending or get_symbol_name(node) in shapes:
                        continue
                    if (
                        find_row_matrix(self.scope, name)
                        or get_symbol_name(node) in self.scope.outcomes
                    ):
                        continue
                    axes = [
                        next(
                            (
                                ranges[x.name]
                                for x in find_nodes(ast.Name, each)
                                if x.name in ranges
                            ),
                            None,
                        )
                        for each in split_subscript(index, is_matrix=True)
                    ]
                    if axes[0] and all(axes):
                        sizes = tuple(axis.sizes[0] for axis in axes if axis)
                        shapes[name] = Shape(sizes, axes[0].first_index)

    def declare_spectrum(self, name: str) -> None:
        shapes = self.scope.shapes
        size = shapes.setdefault(name, Shape((ast.Name("p"), ast.Name("p")))).sizes[:1]
        arguments = (Symbol(f"eig({name})"), Symbol(f"#axes of {name}"))
        shapes |= {argument.name: Shape(size) for argument in arguments}
        self.scope.definitions[name] = Definition(name, Call("with_eigenvalues", arguments))

    def select_constants(self) -> None:
        """Give e and I their usual meanings unless the question gives them another."""
        scope, e = self.scope, ast.Name("e")
        nodes = list(walk_tree(*self.assumptions))
        powers = [node for node in nodes if isinstance(node, ast.Power) and node.base == e]
        exponential_count = sum(not isinstance(x.exponent, ast.Number) for x in powers)
        if nodes.count(e) > exponential_count or "e" in scope.shapes:
            scope.constants.discard("e")
        if (scope.shapes or any(map(_is_matrix_literal, self.nodes))) and "I" not in self.pending:
            scope.constants.add("I")

    def record_application(self, name: str, argument: Node) -> None:
        known = self.scope.applications[name]
        if argument not in known:
            known[argument] = value = Symbol(f"{name}#{len(known)}")
            if name + "#" in self.scope.shapes:
                self.scope.shapes[value.name] = self.scope.shapes[name + "#"]


def _is_length(limit: Syntax) -> bool:
    """Return True if the upper `limit` of a sum can be a vector's length: m, N - 1 or 5."""
    if isinstance(limit, ast.Add) and limit.terms[1:] == (ast.Negate(ast.ONE),):
        limit = limit.terms[0]
    text = get_text(limit)
    return (text.isalpha() and text not in ("e", "pi", "I", "i", "j")) or text in map(
        str, range(2, 13)
    )


def _is_matrix_literal(node: Syntax) -> bool:
    if isinstance(node, ast.List):
        return all(len(get_items(row)) > 1 for row in node.items)
    return isinstance(node, ast.Rows) or get_call_name(node) in ("diag", "eye")
