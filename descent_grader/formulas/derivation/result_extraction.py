"""Extract the value that a derivation ends on, right or wrong, so that it can be plotted."""

from descent_grader.formulas import nodes
from descent_grader.formulas.comparison import ParsedAnswer
from descent_grader.formulas.derivation.interpretations import verify_text
from descent_grader.formulas.derivation.layout import convert_derivation
from descent_grader.formulas.derivation.specification import DerivationSpec
from descent_grader.formulas.semantics.question import Question
from descent_grader.formulas.tree import find_nodes


def extract_result(derivation: object, spec: DerivationSpec) -> ParsedAnswer | None:
    """Return the last value of a readable `derivation`, or None if it has no step."""
    verifier = verify_text(convert_derivation(derivation), spec)
    steps = [step for step in verifier.steps if not step.clause.is_remark]
    # A side calculation after the chain from `spec.start` is not the result.
    steps = [step for step in steps if step.is_anchored] or steps
    if not (steps and verifier.goal):
        return None
    goal, result = map(
        _get_value, (verifier.goal.node, (verifier.result or steps[-1].claimed).node)
    )
    return ParsedAnswer(Question(verifier.context, verifier.goal.syntax, goal), (result,))


def _get_value(node: nodes.Node) -> nodes.Node:
    """Return the upper or right-hand side of a statement's last relation, or else `node`."""
    if not isinstance(node, nodes.Predicate):
        return node
    for relation in list(find_nodes(nodes.Relation, node, skip=nodes.Relation))[::-1]:
        return relation.left if relation.sign in (">", ">=") else relation.right
    return node
