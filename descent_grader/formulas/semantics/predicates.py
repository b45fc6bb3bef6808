"""Bind conditions, intervals and sets as predicates."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError, make_notation_error
from descent_grader.formulas.latex import format_latex
from descent_grader.formulas.nodes import (
    FALSE,
    INFINITY,
    ONE,
    TRUE,
    TWO,
    ZERO,
    And,
    Comprehension,
    Definition,
    Exists,
    ForAll,
    Iff,
    Implies,
    IsInteger,
    Negate,
    Node,
    Not,
    Or,
    Piecewise,
    Quantifier,
    Relation,
    Symbol,
    Vector,
    check_node_count,
    get_index_symbols,
    join_nodes,
    substitute_symbols,
)
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.syntax import (
    Syntax,
    get_brackets,
    get_call_name,
    get_items,
    get_signs,
    get_symbol_name,
    get_text,
    join_items,
    strip_groups,
)
from descent_grader.formulas.semantics.name_resolution import Binder
from descent_grader.formulas.tree import find_nodes, walk_tree

REALS, INTEGERS, NATURALS = ("ℝ", "R"), ("ℤ", "Z"), ("ℕ", "N")
FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
FLIPPED |= {"⪯": "⪰", "⪰": "⪯", "≺": "≻", "≻": "≺"}


@lru_cache(maxsize=1024)
def is_condition(raw: Syntax) -> bool:
    raw = strip_groups(raw)
    if split_piecewise(raw):
        return False
    if isinstance(raw, ast.Qualified):
        return is_condition(raw.items[0])
    if isinstance(raw, ast.Separated) or get_brackets(raw) == "⟦⟧":
        return any(map(is_condition, raw.children))
    return isinstance(raw, ast.Chain | ast.Arrows | ast.Not | ast.ForAll)


def split_assumptions(tree: Syntax) -> list[Syntax]:
    """Split at commas and `and`. In `a, b in R^m` the relation applies to each name."""
    if not isinstance(tree, ast.List | ast.And | ast.Rows):
        return [tree]
    assumptions: list[Syntax] = []
    for item in tree.items[::-1]:
        if get_symbol_name(item) and assumptions and isinstance(first := assumptions[0], ast.Chain):
            item = replace(first, operands=(item, *first.operands[1:]))
        assumptions = split_assumptions(item) + assumptions
    return assumptions


def split_piecewise(raw: Syntax) -> list[tuple[Syntax, ...]]:
    """Return each value with its conditions, for LaTeX's cases and Python's `a if c else b`."""
    rows = raw.content if isinstance(raw, ast.Group) else raw
    if not isinstance(rows, ast.Rows):
        return []
    pieces = [x.items if isinstance(x, ast.List | ast.Qualified) else (x,) for x in rows.items]
    first = pieces[0]
    is_piecewise = len(first) == 2 and is_condition(first[1]) and not is_condition(first[0])
    return pieces if is_piecewise else []


def is_set(raw: Syntax) -> bool:
    """Return True if `raw` can only be a set. (0, 1) can also be a vector."""
    match raw:
        case ast.Group(_, "⦃⦄" | "(]" | "[)"):
            return True
        case ast.Group(_, brackets):
            content, endpoints = strip_groups(raw), get_items(raw)
            if brackets == "{}" and (content is raw or isinstance(content, ast.PlusMinus)):
                return True
            return len(endpoints) == 2 and any(ast.Name("∞") in (x, *x.children) for x in endpoints)
        case ast.Add(terms):
            return any(map(is_set, terms))
        case ast.Name("∅" | "ℝ" | "ℤ" | "ℕ") | ast.Call("span"):
            return True
    return isinstance(raw, ast.SetOperation | ast.Or | ast.PlusMinus)


def expand_plus_minus(raw: Syntax) -> list[Syntax]:
    """Return the two expressions that ± stands for, or `raw` alone."""

    def choose_sign(node: Syntax, is_upper: bool) -> Syntax:
        node = node.map_children(lambda child: choose_sign(child, is_upper))
        if not isinstance(node, ast.PlusMinus):
            return node
        return node.operand if is_upper == (node.sign == "±") else ast.Negate(node.operand)

    if not find_nodes(ast.PlusMinus, raw):
        return [raw]
    return [choose_sign(raw, True), choose_sign(raw, False)]


class PiecewiseBinder(Binder):
    """A `Binder` that also binds piecewise expressions."""

    def bind(self, node: Syntax) -> Node:
        if not isinstance(node, ast.Group | ast.Rows) or not (pieces := split_piecewise(node)):
            return super().bind(node)
        conditions = []
        for _value, *raw_conditions in pieces:
            stated = [raw for raw in raw_conditions if raw != ast.Name("otherwise")]
            conditions.append(PredicateBinder(self).bind_conjunction(stated) if stated else TRUE)
        if any(
            isinstance(x, Quantifier | IsInteger | Iff | Implies) for x in walk_tree(*conditions)
        ):
            raise ParseError(N_("Give each case by inequalities."))
        return Piecewise(self.bind_all(piece[0] for piece in pieces), tuple(conditions))


class PredicateBinder:
    """Binds a set as the membership of `unknown`. `tag` makes its parameters' names unique."""

    def __init__(self, binder: Binder, unknown: Node | None = None, tag: str = "") -> None:
        self.binder, self.scope, self.unknown, self.tag = binder, binder.scope, unknown, tag

    def bind(self, raw: Syntax) -> Node:
        return check_node_count(self._bind_unchecked(raw))

    def bind_conjunction(self, raws: Iterable[Syntax]) -> Node:
        return join_nodes(And, list(map(self.bind, raws)))

    def _bind_unchecked(self, raw: Syntax) -> Node:
        if not is_condition(raw):
            if self.unknown is None:
                message = N_("A condition was expected where this stands: ${part}$")
                raise ParseError(message, part=format_latex(raw))
            if isinstance(raw, ast.Name) and raw.name in self.scope.names:  # N may be a number
                return Relation(self.unknown, "=", self.binder.bind(raw))
            return self.bind_membership(self.unknown, raw)
        match bare := strip_groups(raw):
            case ast.Chain(operands, signs):
                return join_nodes(
                    And, list(map(self.bind_link, operands, signs, operands[1:], strict=False))
                )
            case ast.ForAll():
                return self.bind_for_all(bare)
            case ast.Not(operand):
                return Not(self.bind(operand))
            case ast.Arrows(operands, signs):
                links = zip(signs, pairwise(map(self.bind, operands)), strict=True)
                return join_nodes(And, [(Iff if s == "<=>" else Implies)(*x) for s, x in links])
            case ast.Group() | ast.Qualified():
                return self.bind_conjunction(bare.children)
        return self.bind_enumeration(bare)

    def bind_for_all(self, raw: ast.ForAll) -> Node:
        items = split_assumptions(raw.declaration)
        names = []
        for item in items:
            sides = item.operands if isinstance(item, ast.Chain) else (item,)
            name = next(filter(None, map(get_symbol_name, sides[len(sides) // 3 :])), None)
            is_vector = (
                len(sides) == 2 and isinstance(sides[1], ast.Power) and get_signs(item) == ("in",)
            )
            if name is None or self.scope.count_axes(name) not in ((1,) if is_vector else (0, 1)):
                raise make_notation_error("∀")
            names.append(name)
        variables = tuple(dict.fromkeys(names))
        inner = PredicateBinder(self.binder.with_locals(*variables), None, self.tag)
        conditions = [x for x in map(inner.bind, filter(is_condition, items)) if x != TRUE]
        body = inner.bind(raw.body)
        body = Implies(join_nodes(And, conditions), body) if conditions else body
        if set(variables) <= set(get_index_symbols(body)):  # a free index is already universal
            return body
        shapes = (self.scope.shapes.get(name) for name in variables)
        zeros = (
            Comprehension(ZERO, "#", ONE, self.binder.bind(x.sizes[0])) if x else ZERO
            for x in shapes
        )
        return ForAll(body, variables, tuple(zeros))

    def bind_enumeration(self, raw: Syntax) -> Node:
        """Bind `t = 0 or 1`, `a, b > 0`, `t = 0, t = 1` and `a = 1, b = 2`."""
        items = list(raw.children)
        for position, item in enumerate(items):
            if is_condition(item):
                continue
            previous = items[position - 1] if position else item
            following = next((x for x in items[position:] if isinstance(x, ast.Chain)), None)
            if get_signs(previous) in (("=",), ("!=",), ("in",)):
                items[position] = ast.Chain((previous.children[0], item), get_signs(previous))
            elif following and get_symbol_name(item):
                items[position] = replace(following, operands=(item, *following.operands[1:]))
        operands = tuple(map(self.bind, items))
        subjects = set(map(_get_equation_subject, operands))
        lists_roots = not isinstance(raw, ast.And) and len(subjects) == 1 and None not in subjects
        return Or(operands) if isinstance(raw, ast.Or) or lists_roots else And(operands)

    def bind_link(self, left: Syntax, sign: str, right: Syntax) -> Node:
        name = get_symbol_name(left) or ""
        if isinstance(self.unknown, Symbol | Definition) and name not in self.scope.names:
            # t_1 = 0, t_2 = 1 numbers the roots.
            is_root = name[:-1] == self.unknown.name + "_" and name[-1] in "123456789"
            if (
                is_root and not self.scope.is_array(self.unknown)
            ) or name == self.unknown.name + "*":
                left = ast.Name(self.unknown.name)
        if sign in ("in", "notin") or (sign == "=" and get_brackets(right) and is_set(right)):
            membership = self.bind_membership(self.binder.bind(left), right)
            return Not(membership) if sign == "notin" else membership
        cases = (
            self.binder.bind_all(x.children) for x in expand_plus_minus(ast.List((left, right)))
        )
        return join_nodes(
            And if sign == "!=" else Or, [_make_relation(a, sign, b) for a, b in cases]
        )

    def bind_membership(self, element: Node, raw: Syntax) -> Node:
        if (membership := _bind_number_set(element, raw)) is not None:
            return membership
        is_scalar, items = not self.scope.is_array(element), get_items(raw)
        match raw:
            case ast.SetOperation((first, *rest), signs):
                result = self.bind_membership(element, first)
                for sign, operand in zip(signs, rest, strict=True):
                    other = self.bind_membership(element, operand)
                    other = Not(other) if sign == "difference" else other
                    result = (Or if sign == "union" else And)((result, other))
                return result
            case ast.Add((left, ast.Negate(right))) if is_set(right):
                return self.bind_membership(
                    element, ast.SetOperation((left, right), ("difference",))
                )
            case ast.Group(ast.Rows(rows), brackets) if is_scalar:  # (0; 1)
                return self.bind_membership(element, ast.Group(ast.List(rows), brackets))
            case ast.Group(ast.List() as content) if len(items) > 2 and is_scalar:
                return self.bind_membership(element, content)
            case ast.Or() | ast.List() if is_scalar or isinstance(raw, ast.Or):
                return Or(tuple(self.bind_membership(element, item) for item in raw.children))
            case ast.Qualified((head, *conditions)) | ast.Group(
                ast.Qualified((head, *conditions)), "{}" | "⦃⦄"
            ):
                return self.bind_set_builder(element, head, conditions)
            case ast.Group(content, "{}" | "⦃⦄"):
                if content and is_condition(content):
                    return self.bind(content)
                options = [self.bind_image(element, item, TRUE) for item in items]
                return join_nodes(Or, options) if options else FALSE
            case ast.Group() if len(items) == 1 and is_set(items[0]):
                return self.bind_membership(element, items[0])
            case ast.Group(_, brackets) if (
                len(items) == 2 and brackets != "⟦⟧" and (is_scalar or is_set(raw))
            ):
                lower, upper = self.binder.bind_all(items)
                above = _make_relation(lower, "<" if brackets[0] == "(" else "<=", element)
                below = _make_relation(element, "<" if brackets[1] == ")" else "<=", upper)
                return And((above, below))
        return self.bind_image(element, raw, TRUE)

    def bind_set_builder(self, element: Node, head: Syntax, conditions: list[Syntax]) -> Node:
        """Bind {x : x > 0}, {(a, b) : a + b = 1} and {(t, 1 - t) : t in R}."""
        if get_signs(head) == ("in",):
            head, conditions = head.children[0], [head, *conditions]
        names = [get_symbol_name(item) or "" for item in get_items(head)]
        if not all(names) or len(set(names)) < len(names):
            return self.bind_image(element, head, self.bind_conjunction(conditions))
        inner = PredicateBinder(self.binder.with_locals(*names), None, self.tag)
        predicate = inner.bind_conjunction(conditions)
        vector = element.value if isinstance(element, Definition) else element
        if len(names) == 1:
            values: tuple[Node, ...] = (element,)
        elif isinstance(vector, Vector) and len(vector.entries) == len(names):
            values = vector.entries
        else:
            return self.bind_image(element, head, predicate)
        substitutions = dict(zip(names, values, strict=True))
        return self.quantify_parameters(substitute_symbols(predicate, substitutions))

    def bind_image(self, element: Node, raw: Syntax, condition: Node) -> Node:
        """Return the predicate that `element` equals `raw` for some value of the parameters."""
        options, is_array = [], self.scope.is_array(element)
        for case in expand_plus_minus(_expand_span(raw)):
            value = self.binder.bind(case)
            # (a, 1 - a, 4/3) uses the name of an unknown as its parameter.
            reused = [name for name in value.free_symbols if name in element.free_symbols]
            renamed = {name: Symbol(name + "#") for name in reused if is_array}
            equation: Node = Relation(element, "=", substitute_symbols(value, renamed))
            if condition is not TRUE:
                equation = And((equation, substitute_symbols(condition, renamed)))
            has_parameters = is_array or condition is not TRUE
            options.append(self.quantify_parameters(equation) if has_parameters else equation)
        return join_nodes(Or, options)

    def quantify_parameters(self, predicate: Node) -> Node:
        """Quantify existentially over the symbols that the question does not have."""
        names = [name for name in predicate.free_symbols if name not in self.scope.names]
        if not names or not any(node.sign == "=" for node in find_nodes(Relation, predicate)):
            return predicate
        renamed = {name: Symbol(f"{name}#{self.tag}") for name in names}
        variables = tuple(symbol.name for symbol in renamed.values())
        return Exists(substitute_symbols(predicate, renamed), variables)


def _bind_number_set(element: Node, raw: Syntax) -> Node | None:
    base, script = raw.children if isinstance(raw, ast.Power | ast.Subscript) else (raw, None)
    name = get_text(base).rstrip("*")
    if name == "∅":
        return FALSE
    if name not in (*REALS, *INTEGERS, *NATURALS):
        return None
    conditions: list[Node] = [TRUE if name in REALS else IsInteger(element)]
    if script == ast.Name("+") or get_text(base).endswith("*"):
        conditions.append(Relation(ZERO, "<", element))
    elif name in NATURALS:
        conditions.append(Relation(ZERO, "<=", element))
    return join_nodes(And, conditions)


def _expand_span(raw: Syntax) -> Syntax:
    if get_call_name(raw) == "span" and raw.children:
        is_single = not any(isinstance(x, ast.Group | ast.Transpose) for x in raw.children)
        vectors = [join_items(ast.List, raw.children)] if is_single else raw.children
        terms = [ast.Multiply((ast.Name(f"s{n}"), x)) for n, x in enumerate(vectors, 1)]
        return join_items(ast.Add, terms)
    return raw.map_children(_expand_span) if isinstance(raw, ast.Add) else raw


def _make_relation(left: Node, sign: str, right: Node) -> Node:
    """Return the relation. If a side is infinite, only the order of the sides is kept."""
    ranks = [{INFINITY: TWO, Negate(INFINITY): ZERO}.get(side, ONE) for side in (left, right)]
    return (
        Relation(left, sign, right) if ranks == [ONE, ONE] else Relation(ranks[0], sign, ranks[1])
    )


def _get_equation_subject(predicate: Node) -> Node | None:
    """Return t for `t = 0` and for `t = 1 or t = -1`."""
    if isinstance(predicate, Or):
        subjects = set(map(_get_equation_subject, predicate.operands))
        return subjects.pop() if len(subjects) == 1 else None
    return predicate.left if isinstance(predicate, Relation) and predicate.sign == "=" else None
