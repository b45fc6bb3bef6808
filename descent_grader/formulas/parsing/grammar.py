"""Parse tokens to a concrete syntax tree, by recursive descent.

    formula:  terms, joined by the separators of `_LEVELS`
    terms:    SIGN* row (SIGN+ row)*
    row:      item+ (TIMES SIGN* item+)*
    item:     (atom | FUNC) script*
    script:   (POWER | SUB) SIGN* atom | POST | METHOD group
    atom:     NUMBER | NAME | group | CALL group | FRAC atom atom
    group:    OPEN formula? CLOSE

A term is parsed as a flat row of factors and operators, because the extent of `log` or of a sum is
set by convention and not by a grammar. `PrecedenceParser` folds the row.
"""

from collections.abc import Sequence
from functools import lru_cache

from course_lib.language import N_
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.parsing import concrete_syntax as cst
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.disambiguation import MAX_NESTING, make_nesting_error
from descent_grader.formulas.parsing.lexer import END_TOKEN, Token
from descent_grader.formulas.parsing.precedence import apply_signs
from descent_grader.formulas.parsing.syntax import Syntax, join_items
from descent_grader.verdict import format_code_span

_LIST_NODES: dict[str, type[ast.Separated]] = {
    "SEMI": ast.Rows, "MID": ast.Qualified, "COMMA": ast.List, "OR": ast.Or, "AND": ast.And,
}  # fmt: skip
_LINK_NODES: dict[str, type[ast.Linked]] = {
    "ARROW": ast.Arrows, "REL": ast.Chain, "SETOP": ast.SetOperation,
}  # fmt: skip
_LEVELS = {
    "SEMI": 1, "MID": 2, "COMMA": 3, "ARROW": 4, "OR": 5, "AND": 6, "REL": 8, "SETOP": 9,
    "DOTS": 10, "OVER": 10,
}  # fmt: skip
"""The precedence of each separator. A higher level binds more tightly."""
_NOT_LEVEL = 7
_ITEM_STARTS = frozenset({"NUMBER", "NAME", "OPEN", "CALL", "FRAC", "FUNC"})
_SCRIPT_STARTS = frozenset({"POWER", "SUB", "POST", "METHOD"})
_MAX_DEPTH = 3 * MAX_NESTING
"""Bounds the recursion of `not` and `\\frac`, which nest without brackets."""


def parse_concrete_tree(tokens: Sequence[Token]) -> Syntax:
    parser = _Parser(tokens)
    tree = parser.parse_formula(0)
    parser.expect_token("END")
    return tree


@lru_cache(maxsize=1024)  # the same few names and numbers recur in a question and its answer
def _make_leaf(kind: str, text: str, is_spaced: bool) -> Syntax:
    leaf = (ast.Number if kind == "NUMBER" else ast.Name)(text)
    return leaf if is_spaced else cst.Unspaced(leaf)


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        end = END_TOKEN._replace(position=tokens[-1].position if tokens else 0)
        self.remaining = iter([*tokens, end, end])
        self.token = next(self.remaining)
        self.depth = 0

    def take_token(self) -> Token:
        token, self.token = self.token, next(self.remaining)
        return token

    def expect_token(self, kind: str) -> Token:
        token = self.take_token()
        if token.kind == kind:
            return token
        if token.kind == "END":
            message = N_("The formula stops too early: a number or a name should follow.")
            raise ParseError(message, token.position)
        message = N_("A number, a name or an opening bracket was expected here, not {text}.")
        raise ParseError(message, token.position, text=format_code_span(token.value or "^"))

    def take_signs(self) -> list[str]:
        signs = []
        while self.token.kind == "SIGN":
            signs.append(self.take_token().value)
        return signs

    def increase_depth(self) -> None:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise make_nesting_error()

    def parse_formula(self, min_level: int) -> Syntax:
        """Parse terms that are joined by separators of a level above `min_level`."""
        self.increase_depth()
        if self.token.kind == "NOT" and min_level <= _NOT_LEVEL:
            self.take_token()
            tree: Syntax = ast.Not(self.parse_formula(_NOT_LEVEL))
            max_level = _NOT_LEVEL
        else:
            tree, max_level = self.parse_terms(), _LEVELS["DOTS"] + 1
        while min_level < (level := _LEVELS.get(kind := self.token.kind, 0)) < max_level:
            max_level = level
            if kind in ("DOTS", "OVER"):
                self.take_token()
                tree = (ast.Range if kind == "DOTS" else ast.Divide)(tree, self.parse_terms())
                continue
            operands, signs = [tree], []
            while self.token.kind == kind:
                signs.append(self.take_token().value)
                operands.append(self.parse_formula(level))
            if kind in _LIST_NODES:
                tree = _LIST_NODES[kind](tuple(operands))
            else:
                tree = _LINK_NODES[kind](tuple(operands), tuple(signs))
        self.depth -= 1
        return tree

    def parse_terms(self) -> Syntax:
        terms: list[Syntax] = []
        while not terms or self.token.kind == "SIGN":
            signs, row = self.take_signs(), self.parse_row()
            terms.append(apply_signs(signs, row) if signs else row)
        return join_items(ast.Add, terms)

    def parse_row(self) -> Syntax:
        items = [self.parse_item()]
        while (kind := self.token.kind) in _ITEM_STARTS or kind == "TIMES":
            if kind == "TIMES":
                items += map(cst.Operator, [self.take_token().value, *self.take_signs()])
            items.append(self.parse_item())
        return cst.Row(tuple(items))

    def parse_item(self) -> Syntax:
        is_prefix = self.token.kind == "FUNC"
        head = cst.Prefix(self.take_token().value) if is_prefix else self.parse_atom()
        scripts = []
        while self.token.kind in _SCRIPT_STARTS:
            scripts.append(self.parse_script())
        return cst.Item(head, tuple(scripts))

    def parse_script(self) -> Syntax:
        token = self.take_token()
        if token.kind in ("POST", "METHOD"):
            return cst.Postfix(token.value, self.parse_group() if token.kind == "METHOD" else None)
        content = apply_signs(self.take_signs(), self.parse_atom())
        return cst.Superscript(content) if token.kind == "POWER" else cst.Subscript(content)

    def parse_atom(self) -> Syntax:
        kind = self.token.kind
        if kind in ("NAME", "NUMBER"):
            token = self.take_token()
            return _make_leaf(kind, token.value, token.is_spaced)
        if kind == "CALL":
            return cst.BracketedCall(self.take_token().value, self.parse_group())
        if kind != "FRAC":
            return self.parse_group()
        self.increase_depth()
        command = cst.BinaryCommand(self.take_token().value, self.parse_atom(), self.parse_atom())
        self.depth -= 1
        return command

    def parse_group(self) -> Syntax:
        opening = self.expect_token("OPEN")
        content = None if self.token.kind == "CLOSE" else self.parse_formula(0)
        return ast.Group(content, opening.value + self.expect_token("CLOSE").value)
