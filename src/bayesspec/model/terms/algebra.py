"""The algebra of terms: sums, products and powers of a curve's predictors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from bayesspec.data.table import Table
from bayesspec.errors import Mistakes, suggest
from bayesspec.language.arguments import bind, constant
from bayesspec.language.functions import OVER_ROWS, ROW_WISE
from bayesspec.language.nodes import Call, Name, Node, Number, Operation

MAX_TERMS = 200
MAX_DEGREE = 10
MAX_SPLINE_DF = 50
DEFAULT_SPLINE_DF = 4
WHOLE_TERMS = ("smooth", "season", "walk", "drift", "versus", "offset")
CURVE_FUNCTIONS = ("poly", "spline", "hinge", "factor", "I", *WHOLE_TERMS)
ROW_FUNCTIONS = (*ROW_WISE, *OVER_ROWS)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "in")


@dataclass(frozen=True)
class Piece:
    """One predictor, transformed. `setting` is the power, the spline's df or the hinge's knot."""

    kind: Literal["power", "levels", "spline", "hinge"]
    subject: Node
    setting: float = 1

    @cached_property
    def name(self) -> str:
        subject = self.subject.name if isinstance(self.subject, Name) else self.subject.text
        if self.kind in ("spline", "hinge"):
            return f"{self.kind}({subject}, {self.setting:g})"
        if isinstance(self.subject, Operation) and not subject.startswith("("):
            subject = f"({subject})"
        return subject if self.setting == 1 else f"{subject}^{self.setting:g}"


@dataclass(frozen=True)
class Term:
    """A product of pieces. With none, it is the intercept."""

    pieces: frozenset[Piece]
    written: Node = field(compare=False)

    @cached_property
    def ordered(self) -> list[Piece]:
        return sorted(self.pieces, key=lambda piece: piece.name)

    @cached_property
    def name(self) -> str:
        return ":".join(piece.name for piece in self.ordered) or "1"


@dataclass(frozen=True)
class Terms:
    has_intercept: bool
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class LatentSpec:
    """A latent term as it is written, before it meets any rows."""

    kind: str
    written: Node = field(compare=False)
    by: tuple[Name, ...] = ()  # the columns whose values are its groups
    varying: Terms | None = None  # what each group has its own of
    along: Piece | None = None  # the predictor that it is a function of
    correlated: bool = False
    has_sides: bool = False  # whether `by` names two opponents, as in `versus(home, away)`
    period: float | None = None

    @property
    def name(self) -> str:
        """That of its groups."""
        names = [column.name for column in self.by]
        return f"versus({', '.join(names)})" if self.has_sides else ":".join(names)

    @property
    def call(self) -> str:
        """A term along a predictor in its plain spelling, such as `walk(year | player)`."""
        inner = " | ".join(filter(None, [self.along.name if self.along else "", self.name]))
        return f"{self.kind}({inner}{f', {self.period:.12g}' if self.period else ''})"

    def columns(self, table: Table) -> list[str]:
        """What it is grouped by, as the table spells it."""
        return [table.resolve(column.name) for column in self.by]


@dataclass(frozen=True)
class Formula:
    common: Terms
    offsets: tuple[Node, ...] = ()
    latents: tuple[LatentSpec, ...] = ()

    @property
    def every_terms(self) -> list[Terms]:
        return [self.common, *(spec.varying for spec in self.latents if spec.varying)]

    @property
    def pieces(self) -> list[Piece]:
        """All that have coefficients, which offsets and the times of processes do not."""
        terms = (term for terms in self.every_terms for term in terms.terms)
        return [piece for term in terms for piece in term.ordered]

    @property
    def inputs(self) -> list[Piece]:
        """All that is read from a row, but for its groups."""
        along = (spec.along for spec in self.latents if spec.along)
        return [*self.pieces, *along, *(Piece("power", node) for node in self.offsets)]


def read_terms(node: Node, table: Table) -> list[Term]:
    """The terms that one summand, such as `poly(age, 2)` or `a*b`, stands for."""
    match node:
        case Operation("+", operands):
            return _checked(node, (t for part in operands for t in read_terms(part, table)))
        case Operation(":" | "*" as operator, (left, right)):
            lefts, rights = read_terms(left, table), read_terms(right, table)
            crossed = [_product(a, b, node) for a in lefts for b in rights]
            return _checked(node, crossed if operator == ":" else [*lefts, *rights, *crossed])
    pieces = _pieces(node, table)
    require_columns(pieces[0].subject, table)
    return [Term(frozenset({piece}), node) for piece in pieces]


def require_columns(node: Node, table: Table) -> None:
    """Finds a misspelt column along with the curve's other mistakes."""
    if isinstance(node, Name):
        table.resolve(node.name, node.place)
    elif not (isinstance(node, Operation) and node.operator in COMPARISONS):
        for child in node.children:
            require_columns(child, table)


def plain(node: Node) -> Node:
    return replace(node, quoted=False) if isinstance(node, Name) else node


def summands(node: Node) -> Iterator[Node]:
    match node:
        case Operation("+", operands):
            for operand in operands:
                yield from summands(operand)
        case Operation("-", (left, Number(1) as one)):
            yield from summands(left)
            yield replace(one, value=0)
        case _:
            yield node


def sum_of_terms(parts: Iterable[Node], table: Table, mistakes: Mistakes) -> Terms:
    has_intercept = True
    terms: list[Term] = []
    for part in parts:
        if part in (Number(0), Number(-1)):
            has_intercept = False
        elif part != Number(1):
            found = []
            with mistakes.noted():
                found = read_terms(part, table)
            terms = _checked(part, [*terms, *found])
    return Terms(has_intercept, tuple(terms))


def _checked(node: Node, terms: Iterable[Term]) -> list[Term]:
    distinct = list(dict.fromkeys(terms))
    if len(distinct) > MAX_TERMS:
        raise node.mistake(
            f"the curve expands to more than {MAX_TERMS} terms",
            "keep the interactions that matter, written as `a:b`",
        )
    return distinct


def _product(left: Term, right: Term, written: Node) -> Term:
    """Powers of one predictor multiply, so that `age:age` is the square."""
    powers: dict[Node, float] = {}
    others = set()
    for piece in (*left.pieces, *right.pieces):
        if piece.kind == "power":
            powers[piece.subject] = powers.get(piece.subject, 0) + piece.setting
        elif piece in others and piece.kind != "levels":
            remedy = "use it once; `spline` with a higher `df` bends more"
            raise written.mistake(f"`{piece.name}` is multiplied by itself", remedy)
        else:
            others.add(piece)
    if max(powers.values(), default=0) > MAX_DEGREE:
        raise written.mistake(f"this is a power above {MAX_DEGREE}", "use `spline` or `smooth`")
    return Term(frozenset({*others, *(Piece("power", *pair) for pair in powers.items())}), written)


def split_at_bar(node: Node, table: Table) -> tuple[Piece, Node | None]:
    """The predictor and the groups in `year | player`; without a bar, there are no groups."""
    by = None
    if isinstance(node, Operation) and node.operator in ("|", "||"):
        node, by = node.operands
        require_columns(by, table)
    require_columns(node, table)
    return Piece("power", plain(node)), by


def groupings(node: Node) -> list[tuple[Name, ...]]:
    """The sets of columns after a bar: one for `a` or `a:b`, and two for `a/b`."""
    match node:
        case Name():
            return [(node,)]
        case Call("factor", (column,), ()):
            return groupings(column)
        case Operation(":" | "/" as operator, (outer, Name() as inner)):
            outers = groupings(outer)
            return [*(outers if operator == "/" else ()), (*outers[-1], inner)]
    raise node.mistake(
        f"`{node.text}` does not name a column of groups",
        "write a column after the bar, as in `(1 | player)`; `define` can make one",
    )


def _whole(node: Node, what: str, most: int) -> int:
    value = constant(node)
    if value != int(value) or not 1 <= value <= most:
        raise node.mistake(f"the {what} is {value:g}", f"give a whole number from 1 to {most}")
    return int(value)


def _pieces(node: Node, table: Table) -> list[Piece]:
    match node:
        case Name(name):
            return [Piece("levels" if _is_category(name, node, table) else "power", plain(node))]
        case Call("I", (Operation("^") as power,), ()):
            return [_power(power)]
        case Call("I"):
            return [Piece("power", plain(bind(node, ["x"])["x"]))]
        case Operation("^", (Operation("+", operands), _)) if not any(
            isinstance(operand, Number) for operand in operands
        ):
            raise node.mistake(
                f"`{node.text}` could mean interactions or a square",
                f"write `a*b` for interactions, or `I({node.text})` for the arithmetic",
            )
        case Operation("^"):
            return [_power(node)]
        case Call(function) if function not in ROW_FUNCTIONS:
            return _called_pieces(node)
        case Operation("|" | "||"):
            raise node.mistake("a group term cannot be part of another term", "add it with `+`")
        case Operation(operator, operands) if operator in COMPARISONS and _has_sum(operands):
            raise node.mistake(
                f"`{node.text}` is read as one comparison, with a whole sum on one side",
                "put the comparison in `I(...)`, as in `age + I(year > 1920)`",
            )
        case Number() | Operation("-" | "negate"):
            raise node.mistake(
                f"`{node.text}` is not a term of a curve",
                "put arithmetic inside `I(...)`, as in `I(age - 28)` or `I(2 * age)`",
            )
    return [Piece("power", node)]


def _has_sum(operands: Iterable[Node]) -> bool:
    return any(isinstance(part, Operation) and part.operator == "+" for part in operands)


def _power(node: Operation) -> Piece:
    base, exponent = node.operands
    if isinstance(exponent, Number) and exponent.value >= 1 and exponent.value % 1 == 0:
        return Piece("power", plain(base), _whole(exponent, "power", MAX_DEGREE))
    return Piece("power", node)


def _called_pieces(call: Call) -> list[Piece]:
    match call.function:
        case "poly":
            given = bind(call, ["x", "degree"])
            degree = _whole(given["degree"], "degree", MAX_DEGREE)
            return [Piece("power", plain(given["x"]), power + 1) for power in range(degree)]
        case "spline":
            given = bind(call, ["x", "df"], optional=1)
            df = _whole(given.get("df", Number(DEFAULT_SPLINE_DF)), "df", MAX_SPLINE_DF)
            return [Piece("spline", plain(given["x"]), df)]
        case "hinge":
            given = bind(call, ["x", "knot"])
            return [Piece("hinge", plain(given["x"]), constant(given["knot"]))]
        case "factor":
            return [Piece("levels", plain(bind(call, ["column"])["column"]))]
        case function if function in WHOLE_TERMS:
            raise call.mistake(
                f"`{call.function}` cannot be part of another term",
                "add it to the curve with `+`; a `spline` can interact and vary by group",
            )
    remedy = suggest(call.function, (*CURVE_FUNCTIONS, *ROW_WISE), "functions of a curve")
    raise call.mistake(f"a curve has no function `{call.function}`", remedy)


def _is_category(name: str, node: Node, table: Table) -> bool:
    """Text is a factor, but a column of numbers with one typo is a mistake, not 24 levels."""
    if name not in table or table.is_numeric(name):
        table.numbers(name, node.place)
        return False
    table.refuse_disguised(name, node.place)
    return True
