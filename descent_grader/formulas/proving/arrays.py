"""Vectors and matrices of any size, as linear combinations of products of named arrays.

A product that is a number, such as u^T A v, becomes one atom: an entry of a Gram matrix.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

from descent_grader.formulas.proving.atoms import AtomTable
from descent_grader.formulas.proving.logic import (
    Formula,
    compare_with_zero,
    conjoin,
    imply,
    is_finite,
)
from descent_grader.formulas.proving.rational import ONE, ZERO, Rational, UnsupportedError
from descent_grader.formulas.proving.sums import SumRange, SumTable

MAX_WORDS = 40
MAX_WORD_LENGTH = 10
MAX_GRAM_VECTORS = 5

type Kind = Literal["column", "row", "matrix"]
_TRANSPOSED_KINDS: dict[Kind, Kind] = {"column": "row", "row": "column", "matrix": "matrix"}


@dataclass(frozen=True)
class NamedArray:
    key: Hashable
    shape: tuple[Rational, ...] = field(compare=False)
    dependencies: frozenset[int] = field(compare=False)
    is_symmetric: bool = field(default=False, compare=False)
    compute_entry: Callable[[Rational], Rational] | None = field(default=None, compare=False)
    """Set for a vector that is defined entry by entry."""


type Word = tuple[tuple[NamedArray, bool], ...]
"""The factors of a product, each with whether it is transposed. The empty word is I."""


@dataclass(frozen=True)
class SymbolicArray:
    kind: Kind
    terms: frozenset[tuple[Word, Rational]]

    @staticmethod
    def from_named(array: NamedArray) -> SymbolicArray:
        return _from_word("matrix" if array.shape[1:] else "column", ((array, False),))

    @property
    def ordered_terms(self) -> list[tuple[Word, Rational]]:
        """In an order that does not depend on the hash seed, as atoms are numbered in it."""
        return sorted(self.terms, key=lambda term: repr([(x.key, t) for x, t in term[0]]))

    def scale(self, factor: Rational) -> SymbolicArray:
        return _combine(self.kind, [(word, x * factor) for word, x in self.terms])

    def __add__(self, other: SymbolicArray) -> SymbolicArray:
        if self.kind != other.kind:
            raise UnsupportedError
        return _combine(self.kind, [*self.terms, *other.terms])

    def transpose(self) -> SymbolicArray:
        terms = [(_transpose_word(word), x) for word, x in self.terms]
        return _combine(_TRANSPOSED_KINDS[self.kind], terms)

    def to_column(self) -> SymbolicArray:
        if self.kind == "matrix":
            raise UnsupportedError
        return self.transpose() if self.kind == "row" else self


type Value = Rational | SymbolicArray
IDENTITY = SymbolicArray("matrix", frozenset([((), ONE)]))


class ArrayAlgebra:
    def __init__(self, atoms: AtomTable, sums: SumTable) -> None:
        self.atoms, self.sums = atoms, sums
        self.entries: dict[int, tuple[Word, tuple[Rational, ...]]] = {}
        """By variable, the array and the subscripts of an entry."""
        self.products: dict[Rational, Word] = {}
        self._means: dict[NamedArray, tuple[Word, SumRange]] = {}
        self._columns: dict[Word, None] = {}
        self._measured: dict[SymbolicArray, Rational] = {}

    def find_dependencies(self, value: Value) -> frozenset[int]:
        if isinstance(value, Rational):
            return self.atoms.find_dependencies(value)
        arrays = (array.dependencies for word, _ in value.terms for array, _ in word)
        return self.atoms.find_dependencies(*(x for _, x in value.terms)).union(*arrays)

    def get_length(self, vector: SymbolicArray) -> Rational:
        for word, _ in vector.to_column().ordered_terms:
            return _get_row_count(word)
        raise UnsupportedError

    def multiply(self, a: Value, b: Value) -> Value:
        if isinstance(a, Rational):
            return a * b if isinstance(b, Rational) else b.scale(a)
        if isinstance(b, Rational):
            return a.scale(b)
        if (a.kind == "column") != (b.kind == "row"):
            raise UnsupportedError
        products = [
            self._multiply_words(u, v, x * y)
            for u, x in a.ordered_terms
            for v, y in b.ordered_terms
        ]
        if (a.kind, b.kind) == ("row", "column"):
            return sum((coefficient for _, coefficient in products), ZERO)
        kinds = a.kind, b.kind
        return _combine(
            "row" if kinds[0] == "row" else "column" if kinds[1] == "column" else "matrix", products
        )

    def compute_inner_product(self, a: SymbolicArray, b: SymbolicArray) -> Rational:
        product = self.multiply(a.to_column().transpose(), b.to_column())
        assert isinstance(product, Rational)
        return product

    def compute_squared_norm(self, vector: SymbolicArray) -> Rational:
        square = self._measured[vector.to_column()] = self.compute_inner_product(vector, vector)
        self.atoms.add_axiom([is_finite(square)], compare_with_zero(square, ">="))
        return square

    def get_entry(self, array: SymbolicArray, subscripts: tuple[Rational, ...]) -> Rational:
        terms = (array if subscripts[1:] else array.to_column()).ordered_terms
        return sum((x * self.get_word_entry(word, subscripts) for word, x in terms), ZERO)

    def get_word_entry(self, word: Word, subscripts: tuple[Rational, ...]) -> Rational:
        if len(word) == 1 and (compute_entry := word[0][0].compute_entry):
            return compute_entry(subscripts[0])
        dependencies = self.atoms.find_dependencies(*subscripts) | _get_dependencies(word)
        atom = self.atoms.get_atom(("entry", word, subscripts), dependencies)
        self.entries[min(atom.variables)] = word, subscripts
        return atom

    def compute_expectation(self, value: Value, span: SumRange) -> Value:
        if isinstance(value, Rational):
            return self.sums.compute_sum(value, span)
        if value.kind != "column":
            raise UnsupportedError
        terms = []
        for word, coefficient in value.ordered_terms:
            if span.variable in (dependencies := _get_dependencies(word)):
                if span.variable in self.atoms.find_dependencies(coefficient):
                    raise UnsupportedError
                key = f"#mean{min(self.atoms.get_atom((span.index, word)).variables)}"
                dependencies -= self.atoms.find_dependents(span.variable)
                mean = NamedArray(key, (_get_row_count(word),), dependencies)
                self._means[mean] = word, span
                word = ((mean, False),)
            terms.append((word, self.sums.compute_sum(coefficient, span)))
        return _combine("column", terms)

    def _list_columns(self) -> list[SymbolicArray]:
        words = sorted(self._columns, key=len)[:MAX_GRAM_VECTORS]
        return [_from_word("column", word) for word in words]

    def list_orthogonality_lemmas(self) -> Iterator[Formula]:
        """Yield u^T v = 0 if |v| = 0, and |u|^2 >= 0, for the vectors in inner products."""
        columns = self._list_columns()
        for column in columns:
            square = self.compute_inner_product(column, column)
            yield imply(is_finite(square), compare_with_zero(square, ">="))
        for vector, square in list(self._measured.items()):
            for column in columns:
                if vector.terms and self.get_length(vector) == self.get_length(column):
                    product = self.compute_inner_product(vector, column)
                    is_zero = conjoin([is_finite(square, product), compare_with_zero(square, "=")])
                    yield imply(is_zero, compare_with_zero(product, "="))

    def list_cauchy_schwarz_lemmas(self) -> Iterator[Formula]:
        for a, b in combinations(self._list_columns(), 2):
            if self.get_length(a) == self.get_length(b):
                bound = self.compute_squared_norm(a) * self.compute_squared_norm(b)
                slack = bound - self.compute_inner_product(a, b) ** 2
                yield imply(is_finite(slack), compare_with_zero(slack, ">="))

    def _multiply_words(self, u: Word, v: Word, coefficient: Rational) -> tuple[Word, Rational]:
        """Concatenate, and replace a row, matrices and a column at the junction by their atom."""
        if len(u) + len(v) > MAX_WORD_LENGTH:
            raise UnsupportedError
        start = max((i for i, (x, _) in enumerate(u) if not x.shape[1:]), default=None)
        stop = min((i for i, (x, _) in enumerate(v) if not x.shape[1:]), default=None)
        if start is None or stop is None or not u[start][1] or v[stop][1]:
            return u + v, coefficient
        word = u[start:] + v[: stop + 1]
        for split in range(1, len(word)):
            self._columns |= dict.fromkeys([_transpose_word(word[:split]), word[split:]])
        return u[:start] + v[stop + 1 :], coefficient * self._contract_word(word)

    def _contract_word(self, word: Word) -> Rational:
        dependencies = _get_dependencies(word)
        for each in word, _transpose_word(word):  # u^T E[g] = E[u^T g] if u is not random
            if (mean := self._means.get(each[-1][0])) and mean[1].variable not in dependencies:
                return self.sums.compute_sum(self._contract_word(each[:-1] + mean[0]), mean[1])
        if len(word) == 2:  # As a sum, so that u^T v and sum_i u_i v_i are the same.
            span = self.sums.get_range((ONE, word[0][0].shape[0]), dependencies)
            u, v = (self.get_word_entry(((x, False),), (span.index,)) for x, _ in word)
            product = self.sums.compute_sum(u * v, span)
        else:
            product = self.atoms.get_atom(frozenset([word, _transpose_word(word)]), dependencies)
        self.products[product] = word
        return product


def _from_word(kind: Kind, word: Word) -> SymbolicArray:
    return SymbolicArray(kind, frozenset([(word, ONE)]))


def _combine(kind: Kind, terms: list[tuple[Word, Rational]]) -> SymbolicArray:
    totals: dict[Word, Rational] = {}
    for word, coefficient in terms:
        totals[word] = totals.get(word, ZERO) + coefficient
    if len(totals) > MAX_WORDS:
        raise UnsupportedError
    return SymbolicArray(kind, frozenset(term for term in totals.items() if term[1] != ZERO))


def _transpose_word(word: Word) -> Word:
    return tuple((x, not (is_transposed or x.is_symmetric)) for x, is_transposed in word[::-1])


def _get_dependencies(word: Word) -> frozenset[int]:
    return frozenset().union(*(array.dependencies for array, _ in word))


def _get_row_count(word: Word) -> Rational:
    array, is_transposed = word[0]
    return array.shape[is_transposed]
