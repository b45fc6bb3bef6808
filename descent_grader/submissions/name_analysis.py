"""Static analysis of the global names that a cell binds, reads and mutates."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

MAX_PARSED_CHARS = 20_000
_MAGIC = re.compile(r"^([ \t]*)(?:%time +|(\w+ *= *)?[%!].*)", re.MULTILINE)
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_BINDING = re.compile(
    r"^[ \t]*+(?:(?:def|class) ++(\w+)|([\w, ()]++)(?::[^=\n]++)?=(?!=))", re.MULTILINE
)
_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = (ast.Lambda, *_DEFINITIONS)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NAMELESS_NODES = (ast.Constant, ast.expr_context, ast.operator, ast.unaryop, ast.cmpop)
_UNCONDITIONAL = (ast.Assign, ast.AnnAssign, ast.Import, ast.ImportFrom, *_DEFINITIONS)
_DYNAMIC_ACCESS_NAMES = frozenset({"eval", "exec", "globals", "locals", "vars", "get_ipython"})


@dataclass(frozen=True)
class NameUsage:
    bound: frozenset[str]
    required: frozenset[str]
    """Names that the cell may read from other cells."""
    mutated: frozenset[str] = frozenset()
    """Names whose values the cell may mutate."""
    is_parsed: bool = False
    is_dynamic: bool = False
    """True if the cell may bind or read any name, as with `exec` or `import *`."""


def analyze_names(source: str) -> NameUsage:
    return _analyze_source(source) if len(source) <= MAX_PARSED_CHARS else _estimate_names(source)


def parse_cell(source: str) -> ast.Module | None:
    """Parse `source` with magics and shell lines replaced, keeping line numbers; None on error."""
    if len(source) > MAX_PARSED_CHARS:
        return None
    with warnings.catch_warnings(action="ignore"):
        for text in (source, _strip_magics(source)):
            try:
                return ast.parse(text)
            except _PARSE_ERRORS:
                continue
    return None


def is_compilable(source: str) -> bool:
    """Stricter than `parse_cell`: a `return` outside a function parses but does not compile."""
    if not (tree := parse_cell(source)):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(tree, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except _PARSE_ERRORS:
        return False
    return True


def _strip_magics(source: str) -> str:
    return _MAGIC.sub(
        lambda line: line[1] + ("" if line[0].rstrip().endswith("%time") else f"{line[2] or ''}0"),
        source,
    )


@lru_cache(maxsize=2048)
def _analyze_source(source: str) -> NameUsage:
    with warnings.catch_warnings(action="ignore"):
        for text in (source, _strip_magics(source)):
            try:
                return _analyze_tree(
                    ast.parse(text), symtable.symtable(text, "<cell>", "exec"), source
                )
            except _PARSE_ERRORS:
                continue
    return _estimate_names(source)


def _estimate_names(source: str) -> NameUsage:
    targets = " ".join(" ".join(match) for match in _BINDING.findall(source))
    return NameUsage(
        frozenset(_IDENTIFIER.findall(targets)), frozenset(_IDENTIFIER.findall(source))
    )


def _analyze_tree(tree: ast.Module, table: symtable.SymbolTable, source: str) -> NameUsage:
    """Use `table` for nested scopes only.

    At module level it has no statement order and includes the variables of comprehensions.
    """
    bound, nested_reads = set[str](), set[str]()
    for scope in _walk_nested_scopes(table):
        for symbol in filter(symtable.Symbol.is_global, scope.get_symbols()):
            (bound if symbol.is_assigned() else nested_reads).add(symbol.get_name())

    # A name that is definitely bound before it is read is not required from another cell.
    required, mutated, definitely_bound = set[str](), set[str](), set[str]()
    for statement in tree.body:
        loads, stores = set[str](), set[str]()
        for node in _walk_global_nodes(statement):
            if isinstance(node, ast.Name):
                (loads if isinstance(node.ctx, ast.Load) else stores).add(node.id)
            elif isinstance(node, ast.alias):
                stores.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, _DEFINITIONS):
                stores.add(node.name)
            elif mutated_name := _get_mutated_name(node):
                mutated.add(mutated_name)
        required |= (loads | mutated) - definitely_bound
        bound |= stores
        if isinstance(statement, _UNCONDITIONAL):
            definitely_bound |= stores
    required |= nested_reads - definitely_bound
    is_dynamic = (
        "*" in bound or "%run" in source or "%store" in source or required & _DYNAMIC_ACCESS_NAMES
    )
    return NameUsage(
        frozenset(bound), frozenset(required), frozenset(mutated), True, bool(is_dynamic)
    )


def _walk_nested_scopes(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    for child in table.get_children():
        yield child
        yield from _walk_nested_scopes(child)


def _walk_global_nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    """Yield the nodes that run in the global scope, skipping the bodies of definitions."""
    stack: list[tuple[ast.AST, frozenset[str]]] = [(statement, frozenset())]
    while stack:
        node, local_names = stack.pop()
        if isinstance(node, ast.Name):
            if node.id not in local_names:
                yield node
            continue
        yield node
        children = [x for x in ast.iter_child_nodes(node) if not isinstance(x, _NAMELESS_NODES)]
        if isinstance(node, _SCOPES):
            body = node.body if isinstance(node.body, list) else [node.body]
            children = [child for child in children if child not in body]
        elif isinstance(node, _COMPREHENSIONS):
            stack.append((node.generators[0].iter, local_names))
            targets = (name for generator in node.generators for name in ast.walk(generator.target))
            local_names |= {name.id for name in targets if isinstance(name, ast.Name)}
        stack += [(child, local_names) for child in children]


def _get_mutated_name(node: ast.AST) -> str | None:
    """Return "x" for `x += 1`, `x[0] = 1`, `x.a = 1` or `x.append(1)`."""
    target: ast.AST
    match node:
        case ast.AugAssign(target=target) | ast.Expr(ast.Call(ast.Attribute(target))):
            pass
        case ast.Subscript(target, ctx=ast.Store()) | ast.Attribute(target, ctx=ast.Store()):
            pass
        case _:
            return None
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None
