"""The key `models`: from a formula over a table's columns to the question that it asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product

import numpy as np
from pydantic import Field

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, choices, listing
from eegloc.base.settings import Settings
from eegloc.config.groups import column_named, numbers_of, plain
from eegloc.config.patterns import Facts
from eegloc.model.design import Design, Question, Subjects

Term = frozenset[str]  # the columns that are multiplied; none for the intercept
Value = str | float
INTERCEPT = ("intercept", "1")


class Model(Settings):
    group: str = Field(description="The group whose subjects it is fitted to.")
    formula: str = Field(
        description="Columns of `recordings_table` or `participants.tsv`, or placeholders, as in R: `age + sex`, or "
        "`age * sex` with their interaction. `C(site)` takes numbers as categories."
    )
    test: str = Field(description="The term to test, such as `age` or `age:sex`; or `intercept`, the adjusted mean.")


@dataclass(frozen=True)
class Column:
    name: str
    values: dict[str, Value]  # by recording
    levels: list[str] | None  # None for numbers

    def coded(self, values: list[Value]) -> Array:
        """(values, columns), centred, so that each term is tested at the middle of the others. Two levels are ±½,
        which makes their effect the first less the second. More get orthonormal Helmert contrasts."""
        if self.levels is None:
            return np.array(values, float)[:, None] - np.mean(np.array(values, float))
        from scipy.linalg import helmert

        codes = np.array([[0.5], [-0.5]]) if len(self.levels) == 2 else helmert(len(self.levels)).T
        return codes[[self.levels.index(str(value)) for value in values]]

    @property
    def worded(self) -> str:
        return f"{self.name} ({'numeric, centred' if self.levels is None else listing(self.levels, 8)})"


def _terms(formula: str, facts: dict[str, Facts], where: str) -> tuple[list[Term], set[str]]:
    """With the columns that `C()` makes categories. The formula is parsed, and never evaluated."""
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    advice = "Join columns with +, * and :, like `age + sex * diagnosis`."
    try:
        parsed = Formula(formula.strip().removeprefix("~"))
    except (FormulaicError, SyntaxError):
        parsed = None
    if not isinstance(parsed, SimpleFormula):
        raise InputError(f"{where}: '{formula}' can't be read. {advice} Put a title with spaces in `backticks`.")
    terms, categories = [], set()
    for term in parsed:
        names = []
        for factor in (factor for factor in term.factors if factor.expr != "1"):
            if match := re.fullmatch(r"(?:C|factor)\(`?([^`(),]+)`?\)", factor.expr):
                names.append(column_named(match[1], facts, where))
                categories.add(names[-1])
            elif factor.eval_method.name == "LOOKUP":
                names.append(column_named(factor.expr, facts, where))
            else:
                raise InputError(f"{where}: '{factor.expr}' is not a column. Add it to the table as one. {advice}")
        terms.append(frozenset(names))
    return list(dict.fromkeys(terms)), categories


def _written(term: Term) -> str:
    return ":".join(sorted(term)) or "intercept"


def _check_hierarchy(terms: list[Term], where: str) -> None:
    """Without its parts, an interaction's meaning would depend on how they are coded."""
    if frozenset() not in terms:
        raise InputError(f"{where}: a model needs its intercept. Remove the `- 1` or `0 +`.")
    for term in terms:
        if any(term - {name} not in terms for name in term):
            raise InputError(f"{where}: {_written(term)} needs its parts too. Write `{' * '.join(sorted(term))}`.")


def _column(name: str, cells: dict[str, str], as_category: bool, where: str) -> Column:
    if empty := [recording for recording, cell in cells.items() if not cell]:
        raise InputError(f"{where}: {name} is empty for {listing(empty, 8)}. Fill it in, or `exclude` them.")
    if len(set(map(plain, cells.values()))) < 2:
        raise InputError(f"{where}: {name} is the same for everyone in the group. Take it out of the formula.")
    if not as_category and any(re.match(r"\W*\d", cell) for cell in cells.values()):
        return Column(name, {**numbers_of(cells, name, where, f"If they are labels, write C({name}).")}, None)
    spellings: dict[Value, str] = {}
    values: dict[str, Value] = {own: spellings.setdefault(plain(cell), cell) for own, cell in cells.items()}
    return Column(name, values, sorted(spellings.values(), key=str.casefold))


def _products(blocks: list[Array], n: int) -> Array:
    """Every product of one column from each block."""
    return reduce(lambda left, right: (left[:, :, None] * right[:, None]).reshape(n, -1), blocks, np.ones((n, 1)))


def _cells(subjects: Subjects, repeated: list[Column], where: str) -> tuple[dict[str, list[list[str]]], list[tuple]]:
    """Each subject's recordings for every combination of the columns that change within subjects."""
    held: list[Sequence[Value]] = [each.levels or sorted(set(map(float, each.values.values()))) for each in repeated]
    grid = list(product(*held))
    cells = {}
    for subject in sorted(subjects):
        own = {name: tuple(column.values[name] for column in repeated) for name in subjects[subject]}
        cells[subject] = [[name for name in own if own[name] == cell] for cell in grid]
        if lacking := [cell for cell, names in zip(grid, cells[subject]) if not names]:
            wanted = " and ".join(f"{column.name} {value}" for column, value in zip(repeated, lacking[0]))
            raise InputError(
                f"{where}: {subject} has no recording with {wanted}. A column that changes within a subject needs "
                "the same values in everyone: `exclude` the subject, or give each subject one value."
            )
    return cells, grid


def _within(repeated: list[Column], grid: list[tuple], tested: Term) -> Array:
    """(combinations, cells): the tested columns' effect in one subject, averaged over the other repeated ones."""
    blocks = [column.coded([cell[i] for cell in grid]) for i, column in enumerate(repeated) if column.name in tested]
    return np.linalg.pinv(_products(blocks, len(grid)))


def _check_cells(columns: list[Column], rows: list[str], terms: list[Term], tested: Term, where: str) -> None:
    """A tested cell needs two subjects, to show how much they vary."""
    for term in terms:
        factors = [column for column in columns if column.name in term and column.levels]
        held = [tuple(column.values[row] for column in factors) for row in rows]
        for cell in product(*(column.levels or [] for column in factors)):
            if factors and (count := held.count(cell)) < 1 + bool(term & tested):
                wanted = " and ".join(f"{column.name} '{value}'" for column, value in zip(factors, cell))
                raise InputError(
                    f"{where}: {'only one subject has' if count else 'no subject has'} {wanted}, so "
                    f"{_written(term)} can't be estimated. Check the spelling, merge levels, or drop the term."
                )


def _check_rank(blocks: dict[Term, Array], where: str) -> None:
    def is_dependent(terms: tuple[Term, ...]) -> bool:
        matrix = np.hstack([blocks[term] for term in (frozenset(), *terms)])
        scaled = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
        return bool(np.linalg.svd(scaled, compute_uv=False)[-1] < 1e-3)  # as one column is another, rounded

    n, width = np.hstack(list(blocks.values())).shape
    if n <= width:
        raise InputError(f"{where}: {n} subjects are too few for its {width} parameters. Use fewer terms.")
    terms = tuple(term for term in blocks if term)
    if is_dependent(terms):
        culprits = next(some for k in range(len(terms)) for some in combinations(terms, k + 1) if is_dependent(some))
        raise InputError(
            f"{where}: {listing(map(_written, culprits))} are collinear: the others determine each, so their "
            "effects can't be told apart. Drop one."
        )


def _tested_term(model: Model, terms: list[Term], facts: dict[str, Facts], where: str) -> Term:
    if model.test.strip().lower() in INTERCEPT:
        return frozenset()
    named = [term for term in _terms(model.test.replace("*", ":"), facts, where)[0] if term]
    if len(named) != 1 or named[0] not in terms:
        raise InputError(
            f"{where}: '{model.test}' is not one term of the formula. {choices(model.test, map(_written, terms))}"
        )
    return named[0]


def _effect(tested: list[Column]) -> tuple[str | None, tuple[str, str] | None]:
    """In words, and its sides."""
    words = [" − ".join(each.levels) if each.levels and len(each.levels) == 2 else each.name for each in tested]
    if len(tested) != 1:
        return " × ".join(f"({word})" if " − " in word else word for word in words) or None, None
    name, levels = tested[0].name, tested[0].levels
    if levels is None:
        return name, (f"higher {name}", f"lower {name}")
    return words[0], (levels[0], levels[1]) if len(levels) == 2 else None


def question_of(model: Model, subjects: Subjects, facts: dict[str, Facts], where: str) -> Question:
    """`facts` holds every recording's cells. A column that changes within subjects is reduced to each subject's
    own effect, which the design then explains by the other columns that it interacts with."""
    terms, categories = _terms(model.formula, facts, f"{where} > formula")
    _check_hierarchy(terms, f"{where} > formula")
    tested = _tested_term(model, terms, facts, f"{where} > test")
    recordings = [name for names in subjects.values() for name in names]
    columns = [
        _column(name, {own: facts[own].get(name, "") for own in recordings}, name in categories, where)
        for name in sorted(frozenset().union(*terms))
    ]
    repeated = [c for c in columns if any(len({c.values[name] for name in own}) > 1 for own in subjects.values())]
    cells, grid = _cells(subjects, repeated, where)
    rows, within = [own[0][0] for own in cells.values()], frozenset(column.name for column in repeated)
    between = [term - within for term in terms if term & within == tested & within]
    _check_cells(columns, rows, between, tested, where)
    coded = {column.name: column.coded([column.values[row] for row in rows]) for column in columns}
    blocks = {term: _products([coded[name] for name in sorted(term)], len(rows)) for term in sorted(between, key=len)}
    _check_rank(blocks, where)
    is_tested = np.concatenate([np.full(block.shape[1], term == tested - within) for term, block in blocks.items()])
    named = [column for column in columns if column.name in tested]
    slopes = [column.name for column in named if column.levels is None]
    step = np.prod([coded[name].std() for name in slopes if name not in within])
    design = Design(np.hstack(list(blocks.values())), np.eye(len(is_tested))[is_tested], float(step))
    if not design.is_testable:
        raise InputError(
            f"{where}: {_written(tested)} rests on a subject whom the model fits exactly. Use fewer terms."
        )
    described = f"the term {_written(tested)} of the linear model {' + '.join(map(_written, terms))}"
    if columns:
        described += f", with {listing(column.worded for column in columns)}"
    if within:
        described += f", where {listing(sorted(within))} changed within subjects"
    groups, weights = dict.fromkeys(recordings, model.group), _within(repeated, grid, tested)
    return Question(cells, weights, design, groups, *_effect(named), " × ".join(slopes), described)
