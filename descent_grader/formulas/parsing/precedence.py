"""Fold each row of factors and operators into a tree, by mathematical convention."""

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError, UnsupportedNotationError
from descent_grader.formulas.parsing import concrete_syntax as cst
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.disambiguation import MAX_NESTING, make_nesting_error
from descent_grader.formulas.parsing.summations import (
    convert_generator,
    extend_summands,
    get_index_name,
    pop_summand,
)
from descent_grader.formulas.parsing.syntax import (
    ProductOperator,
    Syntax,
    get_brackets,
    get_items,
    get_text,
    join_items,
    strip_groups,
)
from descent_grader.formulas.tree import walk_tree
from descent_grader.verdict import format_code_span

_PRODUCT_OPERATORS: dict[str, ProductOperator] = {
    "": "", "*": "*", "⊙": "*", "·": "·", "×": "·", "@": "@",
}  # fmt: skip
_FENCE_FUNCTIONS = {"||": "bars", "‖‖": "norm", "⌈⌉": "ceil", "⌊⌋": "floor", "⟨⟩": "dot"}
_ARGUMENT_BRACKETS = ("()", "[]", "{}", "⦃⦄")
_MAX_PREFIXES = 150

type Stack = list[Syntax]
"""The unread part of a row, with the next item last."""


def apply_signs(signs: list[str], node: Syntax) -> Syntax:
    if signs.count("-") % 2:
        node = ast.Negate(node)
    for sign in ("±", "∓"):
        node = ast.PlusMinus(node, sign) if sign in signs else node
    return node


class PrecedenceParser:
    def __init__(self, is_d_declared: bool, loosely: bool) -> None:
        self.loosely = loosely
        self.differentials = ("∂",) if is_d_declared else ("∂", "d")

    def fold_node(self, node: Syntax) -> Syntax:
        match node:
            case cst.Unspaced(leaf):
                return leaf
            case ast.Name() | ast.Number():
                return node
            case cst.Row((cst.Item(head, ()),)) if not isinstance(
                head, cst.Prefix | cst.BinaryCommand
            ):
                return self.fold_node(head)
            case cst.Row(items):
                if sum(map(bool, map(cst.get_prefix_name, items))) > _MAX_PREFIXES:
                    raise make_nesting_error()
                return self.parse_product(list(items[::-1]))
            case ast.Add(terms):
                return extend_summands(list(map(self.fold_node, terms)))
            case cst.BracketedCall(name, argument):
                return self.build_call(name, self.fold_node(argument))
            case cst.BinaryCommand("frac", numerator, denominator):
                return ast.Divide(self.fold_content(numerator), self.fold_content(denominator))
            case cst.BinaryCommand("binom"):  # students use it for a column vector
                return ast.Group(ast.Rows(tuple(map(self.fold_content, node.children))), "⟦⟧")
            case cst.BinaryCommand("root", degree, radicand):
                degree, radicand = self.fold_content(degree), self.fold_node(radicand)
                if get_text(degree) == "3":
                    return ast.Call("cbrt", (radicand,))
                return ast.Power(radicand, ast.Divide(ast.ONE, degree))
            case ast.Group(content, brackets) if content and brackets in _FENCE_FUNCTIONS:
                match _FENCE_FUNCTIONS[brackets], get_items(node.map_children(self.fold_node)):
                    case "bars", (ast.Call("bars", arguments),):
                        return ast.Call("norm", arguments)
                    case name, arguments:
                        return ast.Call(name, arguments)
        return node.map_children(self.fold_node)

    def fold_content(self, node: Syntax) -> Syntax:
        return strip_groups(self.fold_node(node))

    def build_call(self, name: str, argument: Syntax) -> Syntax:
        if name in ("sum", "prod"):
            generator = convert_generator(name, argument)
            return generator or ast.BigOperator(name, strip_groups(argument))
        if name.startswith("@"):
            return ast.Apply(name[1:], get_items(argument))
        brackets = get_brackets(argument)
        if brackets == "⟦⟧" or (name == "array" and brackets != "()"):
            return ast.Call(name, (argument,))
        arguments = get_items(argument)
        if len(arguments) == 1 and name != "array":
            arguments = (strip_groups(arguments[0]),)
        match name, arguments:
            case "overline", (ast.Multiply(factors, ""),):  # the mean of xy is entrywise
                return ast.Call("mean", (ast.Multiply(factors, "*"),))
            case "overline", _:
                return ast.Call("mean", arguments)
            case "∇", (body,):
                return ast.Derivative(body)
            case "diff", (body, variable):
                return ast.Derivative(body, variable)
        return ast.Call(name, arguments)

    def parse_product(self, stack: Stack) -> Syntax:
        """Consume `stack`, associating to the left."""
        result = self.parse_factor(stack)
        while stack:
            sign = _pop_operator(stack)
            right = self.parse_factor(stack)
            if sign == "/":
                while self.loosely and stack and _is_leaf(stack[-1], unspaced=True):
                    right = _multiply(right, self.parse_factor(stack))
                if isinstance(right, ast.Transpose):  # a/g^T H g: nothing is divided by a row
                    while stack and not isinstance(stack[-1], cst.Operator):
                        right = _multiply(right, self.parse_factor(stack))
                result = ast.Divide(result, right)
            else:
                result = _multiply(result, right, _PRODUCT_OPERATORS[sign])
        return result

    def parse_factor(self, stack: Stack) -> Syntax:
        signs = []
        while stack and isinstance(top := stack[-1], cst.Operator) and top.sign in "+-±∓":
            signs.append(_pop_operator(stack))
        if not stack or isinstance(stack[-1], cst.Operator):
            raise ParseError(N_("A function here has nothing to act on."))
        return apply_signs(signs, self.parse_derivative(stack) or self.parse_item(stack))

    def parse_item(self, stack: Stack) -> Syntax:
        head, *scripts = stack.pop().children
        if isinstance(head, cst.Prefix):
            return self.parse_prefix(head.name, scripts, stack)
        if len(scripts) > MAX_NESTING:
            raise make_nesting_error()
        node = self.fold_node(head)
        if scripts and get_brackets(node) == "{}" and get_text(strip_groups(node)):
            node = strip_groups(node)  # {D}_{0}, as equation editors write it
        is_power = bool(scripts) and isinstance(scripts[-1], cst.Superscript)
        if self.loosely and is_power and not _ends_exponent(scripts[-1]):
            while stack and _is_leaf(stack[-1], unspaced=True) and len(stack[-1].children) == 1:
                exponent = _multiply(scripts[-1].children[0], self.parse_factor(stack))
                scripts[-1] = cst.Superscript(exponent)
        while stack and not scripts and _is_python_index(node, cst.get_head(stack[-1])):
            indices, *scripts = stack.pop().children
            node = ast.PythonIndex(node, get_items(self.fold_node(indices)))
        return self.attach_scripts(node, scripts)

    def attach_scripts(self, node: Syntax, scripts: list[Syntax]) -> Syntax:
        while scripts:
            script, *scripts = scripts
            if isinstance(script, cst.Postfix):
                arguments = get_items(self.fold_node(script.arguments)) if script.arguments else ()
                node = _apply_postfix(script.name, node, arguments)
                continue
            content = self.fold_node(script.children[0])
            magnitude = content.operand if isinstance(content, ast.Negate) else content
            has_subscript = bool(scripts) and isinstance(scripts[0], cst.Subscript)
            if isinstance(script, cst.Subscript):
                node = ast.Subscript(node, strip_groups(content))
            elif strip_groups(content) == ast.Name("T"):
                node = ast.Transpose(node)
            elif has_subscript and not isinstance(magnitude, ast.Name):
                scripts.insert(1, script)  # x^2_i is x_i^2
            else:
                # The following scripts belong to the exponent: a^b^c, e^x_i, e^-t^2.
                end = next((n for n, s in enumerate(scripts) if _ends_exponent(s)), len(scripts))
                exponent = self.attach_scripts(magnitude, scripts[:end])
                exponent = strip_groups(exponent) if magnitude is content else ast.Negate(exponent)
                node, scripts = ast.Power(node, exponent), scripts[end:]
        return node

    def parse_prefix(self, name: str, scripts: list[Syntax], stack: Stack) -> Syntax:
        script_error = ParseError(
            N_("{text} cannot carry these marks."), text=format_code_span(name)
        )
        contents = {
            type(script): self.fold_content(script.children[0])
            for script in scripts
            if not isinstance(script, cst.Postfix)
        }
        if len(contents) < len(scripts):
            raise script_error
        lower, upper = contents.get(cst.Subscript), contents.get(cst.Superscript)
        if name == "E" and not upper:
            return self.parse_expectation(lower, stack)
        if name == "integral":
            return self.parse_integral(lower, upper, stack)
        if name == "lim":
            return ast.BigOperator(name, self.parse_product(stack), lower)
        if name in ("sum", "prod") or (name in ("max", "min") and lower):
            body = self.parse_product(pop_summand(stack, get_index_name(lower)))
            return ast.BigOperator(name, body, lower, upper)
        if name == "∇":
            gradient = ast.Derivative(self.parse_product(stack), lower)
            return ast.Derivative(gradient, gradient.variable) if upper else gradient
        if stack and get_brackets(cst.get_head(stack[-1])) in _ARGUMENT_BRACKETS:
            argument, *outer_scripts = stack.pop().children
            node = self.build_call(name, self.fold_node(argument))
        else:
            node, outer_scripts = ast.Call(name, (self.parse_bare_argument(name, stack),)), []
        if name == "log" and lower:
            node = ast.Call(name, (*node.children, lower))
        elif lower or isinstance(upper, ast.Negate):
            raise script_error
        return self.attach_scripts(ast.Power(node, upper) if upper else node, outer_scripts)

    def parse_expectation(self, subscript: Syntax | None, stack: Stack) -> Syntax:
        """Parse the operand of E. E[X]^2 and E(X)^2 square a mean; E(X - m)^2 is a mean square."""
        head = cst.get_head(stack[-1]) if stack else None
        if not head or get_brackets(head) not in _ARGUMENT_BRACKETS:
            body = self.parse_factor(stack)
            while stack and cst.get_head(stack[-1]) and cst.get_prefix_name(stack[-1]) != "E":
                body = _multiply(body, self.parse_factor(stack))
            return ast.Expectation(body, subscript)
        operand, scripts = self.fold_node(head), list(stack.pop().children[1:])
        body = operand.children[0] if operand.children else operand
        if get_brackets(head) == "()" and isinstance(body, ast.Add) and not self.loosely:
            return ast.Expectation(
                self.attach_scripts(operand, scripts) if scripts else body, subscript
            )
        return self.attach_scripts(ast.Expectation(body, subscript), scripts)

    def parse_integral(self, lower: Syntax | None, upper: Syntax | None, stack: Stack) -> Syntax:
        """Parse the integrand and the differential that ends it."""
        depth = 0
        for position in range(len(stack) - 1, 0, -1):
            depth += cst.get_prefix_name(stack[position]) == "integral"
            letter, variable = _get_bare_name(stack[position]), _get_bare_name(stack[position - 1])
            if letter == "d" and variable not in ("", "d") and (depth := depth - 1) < 0:
                integrand = stack[position + 1 :]
                del stack[position - 1 :]
                if integrand[:1] in ([cst.Operator("*")], [cst.Operator("·")]):
                    del integrand[0]
                if lower and upper:
                    body = self.parse_product(integrand) if integrand else ast.ONE
                    return ast.Integral(body, ast.Name(variable), lower, upper)
                break
        raise UnsupportedNotationError(N_("Write an integral as `int_a^b (...) dx`."))

    def parse_bare_argument(self, name: str, stack: Stack) -> Syntax:
        """Parse the 2x of `sin 2x`. The next function, bracket or operator ends it."""
        argument = self.parse_factor(stack)
        while name != "sqrt" and stack and _is_leaf(stack[-1], unspaced=self.loosely):
            argument = _multiply(argument, self.parse_factor(stack))
        return argument

    def parse_derivative(self, stack: Stack) -> Syntax | None:
        """Parse ∂J/∂a, d/dx or \\frac{∂}{∂a} with its operand, or return None."""
        head = stack[-1].children[0]
        if isinstance(head, cst.BinaryCommand) and head.name == "frac":
            if not all(map(self.starts_with_differential, head.children)):
                return None
            numerator, denominator = (_get_factors(self.fold_content(x)) for x in head.children)
            scripts = list(stack.pop().children[1:])
        else:
            slash = next((n for n in (2, 3) if len(stack) > n + 1 and stack[-n] == _SLASH), 0)
            if not (slash and all(map(self.starts_with_differential, (head, stack[-slash - 1])))):
                return None
            if not isinstance(stack[-slash - 2], cst.Item):
                return None
            numerator = [self.parse_factor([stack.pop()]) for _ in range(slash - 1)]
            denominator, scripts = [], []
            stack.pop()
            while (
                stack[1:] and cst.get_head(stack[-2]) and self.starts_with_differential(stack[-1])
            ):
                if denominator and (not isinstance(numerator[0], ast.Power) or denominator[2:]):
                    break
                denominator += [self.parse_factor([stack.pop()]), self.parse_factor([stack.pop()])]
        variables = []
        for factor in denominator[1::2]:
            is_squared = isinstance(factor, ast.Power) and factor.exponent == ast.TWO
            variables += [factor.children[0]] * 2 if is_squared else [factor]
        if not variables or len(denominator) % 2 or len(variables) > 2:
            raise ParseError(N_("Write a derivative as `d/dx (...)` or `∂J/∂x`."))
        body = (
            join_items(ast.Multiply, numerator[1:]) if numerator[1:] else self.parse_product(stack)
        )
        for variable in variables:
            body = ast.Derivative(body, variable)
        return self.attach_scripts(body, scripts)

    def starts_with_differential(self, node: Syntax) -> bool:
        while node.children:
            node = node.children[0]
        return get_text(node) in self.differentials


_SLASH = cst.Operator("/")


def _pop_operator(stack: Stack) -> str:
    if not isinstance(top := stack[-1], cst.Operator):
        return ""
    stack.pop()
    return top.sign


def _get_bare_name(item: Syntax) -> str:
    match item:
        case cst.Item(ast.Name(name) | cst.Unspaced(ast.Name(name)), ()):
            return name
    return ""


def _is_leaf(item: Syntax, unspaced: bool) -> bool:
    head = cst.get_head(item)
    return isinstance(head, cst.Unspaced) or (not unspaced and bool(get_text(head)))


def _multiply(left: Syntax, right: Syntax, operator: ProductOperator = "") -> Syntax:
    if isinstance(left, ast.Multiply) and left.operator == operator:
        return ast.Multiply((*left.factors, right), operator)
    return ast.Multiply((left, right), operator)


def _get_factors(node: Syntax) -> list[Syntax]:
    return list(node.factors) if isinstance(node, ast.Multiply) and not node.operator else [node]


def _ends_exponent(script: Syntax) -> bool:
    return isinstance(script, cst.Postfix) or ast.Name("T") in walk_tree(script)


def _is_python_index(node: Syntax, following: Syntax | None) -> bool:
    """Return True for theta[0] and A[i, j], but not for eta[1 - L]."""
    if not following or get_brackets(following) != "[]":
        return False
    parts = list(walk_tree(*following.children))
    containers = (ast.List, cst.Row, cst.Item, cst.Unspaced)
    leaves = [get_text(part) for part in parts if not isinstance(part, containers)]
    return (
        isinstance(node, ast.Name | ast.PythonIndex)
        and bool(leaves)
        and all(leaf.isdigit() or leaf in ("i", "j", "k") for leaf in leaves)
    )


def _apply_postfix(name: str, node: Syntax, arguments: tuple[Syntax, ...]) -> Syntax:
    if name in ("T", "'", "transpose"):
        return ast.Transpose(node)
    if name == "columns":
        return ast.Call("len", (ast.Transpose(node),))
    if name == "sum":
        return ast.BigOperator("sum", node)
    return ast.Call("factorial" if name == "!" else name, (node, *arguments))
