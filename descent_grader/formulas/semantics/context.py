"""The parsed assumptions of a question."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from descent_grader.formulas.nodes import And, Node
from descent_grader.formulas.parsing.lexer import DeclaredNames
from descent_grader.formulas.parsing.syntax import Syntax
from descent_grader.formulas.semantics.domain import Domain, intern_domain
from descent_grader.formulas.semantics.name_resolution import Binder
from descent_grader.formulas.semantics.predicates import PiecewiseBinder, PredicateBinder
from descent_grader.formulas.semantics.scope import Scope


@dataclass(eq=False)
class AssumptionContext:
    """Compared by identity, so that it is a cheap cache key. Not modified once it is built."""

    scope: Scope = field(default_factory=Scope)
    declared_names: DeclaredNames = field(default_factory=DeclaredNames)
    facts: tuple[Node, ...] = ()
    """Predicates. Each holds for every value of its subscript symbols that are not sizes."""
    integers: set[str] = field(default_factory=set)
    sizes: list[str] = field(default_factory=list)
    """The symbols that count rows, columns or terms: positive integers."""
    array_sizes: dict[str, tuple[Node, ...]] = field(default_factory=dict)
    """The length of each axis of each array symbol."""
    assumed_names: set[str] = field(default_factory=set)
    """The names that the assumptions mention."""

    @cached_property
    def domain(self) -> Domain:
        return intern_domain(
            self.facts,
            frozenset(self.integers),
            tuple(self.sizes),
            tuple(self.array_sizes.items()),
            tuple(self.scope.function_classes.items()),
        )

    def create_binder(self) -> Binder:
        return PiecewiseBinder(self.scope)

    def bind(self, raw: Syntax) -> Node:
        return _bind_syntax(self, raw, False)

    def bind_predicate(self, raw: Syntax) -> Node:
        return _bind_syntax(self, raw, True)

    def with_facts(self, facts: Iterable[Node]) -> AssumptionContext:
        """Return the context that has the same names, and `facts` in place of its own."""
        return _replace_facts(self, split_conjunctions(facts))


@lru_cache(maxsize=2048)
def _bind_syntax(context: AssumptionContext, raw: Syntax, is_predicate: bool) -> Node:
    binder = context.create_binder()
    return (PredicateBinder(binder) if is_predicate else binder).bind(raw)


def split_conjunctions(predicates: Iterable[Node]) -> tuple[Node, ...]:
    return tuple(
        conjunct
        for predicate in predicates
        for conjunct in (
            split_conjunctions(predicate.operands) if isinstance(predicate, And) else (predicate,)
        )
    )


@lru_cache(maxsize=1024)
def _replace_facts(context: AssumptionContext, facts: tuple[Node, ...]) -> AssumptionContext:
    return context if facts == context.facts else replace(context, facts=facts)
