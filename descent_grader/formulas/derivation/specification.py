"""What a derivation question fixes: its assumptions, start, goal and premises."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from descent_grader.formulas import nodes
from descent_grader.formulas.derivation.prose import match_spellings
from descent_grader.formulas.errors import ParseError
from descent_grader.formulas.form_constraints import Form, isolated
from descent_grader.formulas.parsing import syntax as ast
from descent_grader.formulas.parsing.aliases import SYMBOLS
from descent_grader.formulas.parsing.parser import parse_formula
from descent_grader.formulas.parsing.preprocessing import join_lines
from descent_grader.formulas.parsing.syntax import Syntax
from descent_grader.formulas.semantics.assumptions import build_context
from descent_grader.formulas.semantics.context import AssumptionContext
from descent_grader.formulas.semantics.predicates import is_condition
from descent_grader.formulas.tree import find_nodes

INEQUALITIES = ("<=", "<", ">=", ">")
_LEADING_SIGN = re.compile(rf"\s*({match_spellings('REL', 'ARROW')})\s*")


@dataclass(frozen=True, eq=False)
class DerivationSpec:
    """`start` and `goal` are empty for a derivation that answers no question."""

    assume: tuple[str, ...]
    start: str = ""
    goal_sign: str = ""
    goal: str = ""
    milestones: tuple[str, ...] = ()
    """Without their signs."""
    premises: tuple[str, ...] = ()
    via: tuple[str, ...] = ()
    notation: tuple[tuple[str, str], ...] = ()
    form: Form | Iterable[Form] | None = None
    min_steps: int = 1
    released_names: frozenset[str] = frozenset()
    """The names with a conventional meaning, such as `gbar`, that the answer may redefine."""

    def build_context(
        self, definitions: tuple[str, ...] = (), omitted: frozenset[str] = frozenset()
    ) -> AssumptionContext:
        """Return the context with the answer's `definitions`, and without `omitted` premises."""
        premises = (premise for premise in self.premises if premise not in omitted)
        texts = tuple(filter(None, (self.start, self.goal, *self.milestones)))
        return build_context((*self.assume, *premises, *definitions), texts)

    @cached_property
    def context(self) -> AssumptionContext:
        return self.build_context()

    @lru_cache(maxsize=256)  # noqa: B019 - the specifications are cached too
    def release_name(self, name: str) -> DerivationSpec | None:
        """Return the question with `name` free for the answer's use, unless the task needs it."""
        pattern = re.compile(rf"(?<![A-Za-z_]){re.escape(name)}(?![A-Za-z])")
        if any(map(pattern.search, (self.start, self.goal, *self.premises, *self.via))):
            return None
        if name not in self.context.scope.names:
            return replace(self, released_names=self.released_names | {name})
        if not name.isalpha():
            return None
        unused = next(
            each for each in ("chi", "psi", "zeta") if each not in self.context.scope.names
        )
        assume, milestones = (
            tuple(pattern.sub(unused, text) for text in texts)
            for texts in (self.assume, self.milestones)
        )
        return replace(self, assume=assume, milestones=milestones)

    def parse_text(self, text: str) -> Syntax:
        return parse_formula(text, self.context.declared_names)

    @cached_property
    def is_logical(self) -> bool:
        """Whether the derivation transforms a statement, and not a value."""
        return bool(self.start) and is_condition(self.parse_text(self.start))

    @property
    def is_proof(self) -> bool:
        """Whether the question prints its result, so that only the argument earns credit."""
        return bool(self.premises or self.via)

    @cached_property
    def unknown(self) -> str | None:
        """The symbol that the goal is solved for."""
        if not (self.is_logical and self.goal):
            return None
        goal = self.context.bind_predicate(self.parse_text(self.goal))
        bare_names = [
            {side.name for side in relation.children if isinstance(side, nodes.Symbol)}
            for relation in find_nodes(nodes.Relation, goal, skip=nodes.Relation)
        ]
        names = set.intersection(*bare_names) if bare_names else set()
        return min(names) if len(names) == 1 and not isolated(min(names))(goal) else None


def split_leading_sign(text: str) -> tuple[str, str]:
    """Return the relation or arrow that starts `text`, or "", and the rest of `text`."""
    if match := _LEADING_SIGN.match(text):
        return SYMBOLS[match[1]][1], text[match.end() :]
    return "", text


def build_spec(spec: DerivationSpec) -> DerivationSpec:
    """Return `spec` with the signs of its goal and milestones split off, and validate it."""
    sign, goal = split_leading_sign(join_lines(spec.goal))
    milestones = tuple(split_leading_sign(join_lines(text))[1] for text in spec.milestones)
    spec = replace(spec, start=join_lines(spec.start), goal=goal, milestones=milestones)
    try:
        bind = spec.context.bind_predicate if spec.is_logical else spec.context.bind
        for text in (spec.start, goal, *milestones):
            bind(spec.parse_text(text))
        for text in spec.via:
            if ast.get_signs(spec.parse_text(text)) not in [(sign,) for sign in INEQUALITIES]:
                raise ValueError(f"each item of via must be one inequality, not {text!r}")
    except ParseError as error:
        raise ValueError(
            f"cannot read the derivation from {spec.start!r} to {goal!r}: {error}"
        ) from None
    if spec.is_proof and sign not in INEQUALITIES:
        raise ValueError(
            f"premises and via require a goal with an inequality sign, not {spec.goal!r}"
        )
    if spec.is_proof and len(spec.premises) < 2 and not spec.via:
        raise ValueError(
            f"the one premise {spec.premises[0]!r} is the whole proof: add a premise or via"
        )
    return replace(spec, goal_sign=sign or ("<=>" if spec.is_logical else "="))
