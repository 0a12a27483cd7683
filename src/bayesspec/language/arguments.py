"""A call's arguments by name, and arguments that must be plain numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesspec.language.nodes import Call, Node, Number, Operation
from bayesspec.language.operators import FUNCTIONS, OPERATORS

LARGEST_ARGUMENT = 1e30


def bind(
    call: Call, names: Sequence[str], optional: int = 0, usage: str = ""
) -> Mapping[str, Node]:
    """A call's arguments by name. The last `optional` names may be left out."""
    usage = usage or f"write `{call.function}({', '.join(names)})`"
    if len(call.arguments) > len(names):
        raise call.mistake(f"`{call.function}` is given too many arguments", usage)
    bound = dict(zip(names, call.arguments, strict=False))
    for name, value in call.keywords:
        if name not in names or name in bound:
            fault = f"is given `{name}` twice" if name in bound else f"has no argument `{name}`"
            raise call.mistake(f"`{call.function}` {fault}", usage)
        bound[name] = value
    for name in names[: len(names) - optional]:
        if name not in bound:
            raise call.mistake(f"`{call.function}` needs `{name}`", usage)
    return bound


def constant(node: Node) -> float:
    """A number, or arithmetic on numbers such as `log(500)`."""
    match node:
        case Number(value):
            result = value
        case Operation(operator, operands) if operator in OPERATORS:
            result = OPERATORS[operator](*(np.float64(constant(part)) for part in operands))
        case Call(function, (argument,), ()) if function in FUNCTIONS:
            result = FUNCTIONS[function](np.float64(constant(argument)))
        case _:
            raise node.mistake(f"`{node.text}` is not a number", "write a number here")
    if not abs(result) <= LARGEST_ARGUMENT:
        raise node.mistake(
            f"`{node.text}` is not a number of a usable size",
            f"write a number between ±{LARGEST_ARGUMENT:g}",
        )
    return float(result)
