"""Text to a tree of nodes. Nothing is evaluated here, and nothing is ever run as Python."""

import math
from functools import lru_cache
from typing import Any

from lark import Token, Tree, UnexpectedInput

from bayesspec.errors import Place, mistake, place_of
from bayesspec.language.grammar import parser, plain
from bayesspec.language.nodes import Call, Name, Node, Number, Operation, String, TrueValue
from bayesspec.language.syntax_errors import explain

MAX_LENGTH = 20_000
# Low enough that a recursive walk of a tree stays inside Python's recursion limit.
MAX_DEPTH = 120

_SPELLINGS = {"**": "^", "≤": "<=", "≥": ">=", "≠": "!="}


def parse(text: str) -> Node:
    """The tree of a question, data step, distribution or curve. Its nodes point into `text`."""
    return _parse(text, place_of(text))


@lru_cache(maxsize=256)
def _parse(text: str, place: Place | None) -> Node:
    """Remembered, since every group of a run asks again. Equal texts may differ in `place`."""
    if len(text) > MAX_LENGTH:
        raise mistake(
            f"this expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}",
            "move a long list of values into a table, and bring it in with `data.join`",
            place_of(text),
        )
    try:
        tree = parser().parse(plain(text))
    except UnexpectedInput as error:
        raise explain(text, error) from None
    root = _NodeBuilder(text).build(tree)
    _check_size(root)
    return root


def _check_size(root: Node) -> None:
    # `a < x < b` holds `x` twice, so a tree can have more parts than its text has characters.
    pending, parts = [(root, 1)], 0
    while pending:
        node, depth = pending.pop()
        parts += 1
        if depth > MAX_DEPTH or parts > MAX_LENGTH:
            raise mistake(
                f"this expression is too involved: the limit is {MAX_DEPTH} operations in a chain "
                f"or inside one another, and {MAX_LENGTH:,} in all",
                "name its parts in `data.define`, or write many choices as `x in [1, 2, 3]`",
                place_of(root.source),
            )
        pending += [(child, depth + 1) for child in node.children]


class _NodeBuilder:
    """One method for each kind of branch that the grammar names."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.nodes: dict[int, Node] = {}

    def build(self, root: Tree) -> Node:
        for tree in root.iter_subtrees():  # Leaves first, and without recursion.
            self.nodes[id(tree)] = getattr(self, tree.data)(tree, *tree.children)
        return self.node(root)

    def node(self, tree: Tree) -> Node:
        return self.nodes[id(tree)]

    def span(self, first: Tree, last: Tree | None = None) -> dict[str, Any]:
        end = (last or first).meta.end_pos
        return {"source": self.source, "start": first.meta.start_pos, "end": end}

    def typed(self, token: Token) -> str:
        """A name or string as the user typed it, without its quotes."""
        words = self.source[token.start_pos : token.end_pos]
        return words if token.type == "NAME" else words[1:-1]

    def operation(self, tree: Tree, operator: str, *operands: Tree) -> Node:
        return Operation(operator, tuple(map(self.node, operands)), **self.span(tree))

    def number(self, tree: Tree, digits: Token) -> Node:
        number = Number(float(digits), **self.span(tree))
        if not math.isfinite(number.value):
            raise number.mistake("this number is too large", "numbers go up to about 1e308")
        return number

    def string(self, tree: Tree, token: Token) -> Node:
        return String(self.typed(token), **self.span(tree))

    def name(self, tree: Tree, token: Token) -> Node:
        return Name(self.typed(token), quoted=token.type == "QUOTED", **self.span(tree))

    def true_value(self, tree: Tree, words: Token, *parts: Tree) -> Node:
        arguments, keywords = self.arguments(parts)
        if arguments:
            remedy = f'write it as in `{words}(league="NL")`; select rows with `[...]`'
            raise arguments[0].mistake(f"`{words}` takes only named values", remedy)
        return TrueValue(keywords, **self.span(tree))

    def bracketed(self, _: Tree, inner: Tree) -> Node:
        return self.node(inner)

    def binary(self, tree: Tree, left: Tree, operator: Token, right: Tree) -> Node:
        return self.operation(tree, _spelling(operator), left, right)

    def denial(self, tree: Tree, _: Token, operand: Tree) -> Node:
        return self.operation(tree, "not", operand)

    def selection(self, tree: Tree, subject: Tree, condition: Tree) -> Node:
        return self.operation(tree, "select", subject, condition)

    def several(self, tree: Tree, *items: Tree) -> Node:
        return self.operation(tree, "list", *items)

    def signed(self, tree: Tree, sign: Token, operand: Tree) -> Node:
        if operand.data == "number":
            return Number(float(f"{sign}{operand.children[0]}"), **self.span(tree))
        return self.operation(tree, "negate", operand) if sign == "-" else self.node(operand)

    def extreme(self, tree: Tree, function: Token, operand: Tree) -> Node:
        return Call(function.lower(), (self.node(operand),), **self.span(tree))

    def membership(self, tree: Tree, *parts: Tree | Token) -> Node:
        inside = self.operation(tree, "in", *(part for part in parts if isinstance(part, Tree)))
        denied = any(isinstance(part, Token) and part.type == "NOT" for part in parts)
        return Operation("not", (inside,), **self.span(tree)) if denied else inside

    def comparisons(self, _: Tree, *parts: Any) -> Node:
        """`a < x < b` is `a < x and x < b`."""
        chain = None
        for left, operator, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            operands = (self.node(left), self.node(right))
            link = Operation(_spelling(operator), operands, **self.span(left, right))
            chain = Operation("and", (chain, link), **self.span(parts[0], right)) if chain else link
        assert chain is not None
        return chain

    def keyword(self, tree: Tree, name: Token, _: Tree) -> Node:
        return Name(self.typed(name), **self.span(tree))

    def call(self, tree: Tree, function: Token, *parts: Tree) -> Node:
        known_as = str(function) if function.isascii() else self.typed(function)
        return Call(known_as, *self.arguments(parts), **self.span(tree))

    def arguments(self, parts: Any) -> tuple[tuple[Node, ...], tuple[tuple[str, Node], ...]]:
        arguments: list[Node] = []
        keywords: dict[str, Node] = {}
        for part in parts:
            node = self.node(part)
            if part.data == "keyword":
                name, value = part.children
                if self.typed(name) in keywords:
                    raise node.mistake(f"`{self.typed(name)}` is given twice", "keep one of them")
                keywords[self.typed(name)] = self.node(value)
            elif keywords:
                raise node.mistake(
                    f"`{node.text}` has no name, but follows an argument that has one",
                    "put the named arguments last, as in `spline(age, df=4)`; "
                    "decimals take a point, as in `sd=0.5`",
                )
            else:
                arguments.append(node)
        return tuple(arguments), tuple(keywords.items())


def _spelling(operator: Token) -> str:
    return _SPELLINGS.get(operator, operator.lower())
