"""The tree of a parsed expression. Nodes compare by meaning, and remember their text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bayesspec.errors import Place, SpecError, mistake, place_of


@dataclass(frozen=True, kw_only=True)
class Node:
    source: str = field(default="", compare=False, repr=False)
    start: int = field(default=0, compare=False, repr=False)
    end: int = field(default=0, compare=False, repr=False)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def place(self) -> Place | None:
        return place_of(self.source, self.start, self.end)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def mistake(self, fact: str, remedy: str) -> SpecError:
        return mistake(fact, remedy, self.place)


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class String(Node):
    value: str


@dataclass(frozen=True)
class Name(Node):
    """A column or a reserved word. In backticks (`quoted`) it is always a column."""

    name: str
    quoted: bool = False


@dataclass(frozen=True)
class TrueValue(Node):
    """`true average`, `true rate` or `true value`; with keywords, under other conditions."""

    keywords: tuple[tuple[str, Node], ...] = ()

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(value for _, value in self.keywords)


@dataclass(frozen=True)
class Operation(Node):
    """An operator and its operands.

    Operators have one spelling each: `+ - * / ^ < <= > >= == != and or not`, `negate`, `in`
    (the subject, then the choices), `select` (`x[condition]`), `given`, `list` (`per=[a, b]`),
    and in curves `:`, `|` and `||`.
    """

    operator: str
    operands: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands


@dataclass(frozen=True)
class Call(Node):
    """`function(arguments, keyword=value)`; also `max x` and `min x`."""

    function: str
    arguments: tuple[Node, ...] = ()
    keywords: tuple[tuple[str, Node], ...] = ()

    @property
    def children(self) -> tuple[Node, ...]:
        return self.arguments + tuple(value for _, value in self.keywords)


# In a question these bare names are the model's, not columns.
QUESTION_WORDS = frozenset(
    {"curve", "observed", "shrinkage", "precision", "spread", "noise", "nu", "intercept"}
)


def listed_in(node: Node | None) -> tuple[Node, ...]:
    """The values of an argument that takes one or a list, as `per=[year, league]` does."""
    if isinstance(node, Operation) and node.operator == "list":
        return node.operands
    return () if node is None else (node,)
