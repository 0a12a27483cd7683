"""The grammar of expressions, from the loosest operator to the tightest."""

import unicodedata
from functools import cache

from lark import Lark

GRAMMAR = r"""
?whole: expression | expression GIVEN expression -> binary
?expression: conjunction | expression OR conjunction -> binary
?conjunction: negation | conjunction AND negation -> binary
?negation: comparison | NOT negation -> denial
?comparison: sum
    | sum (COMPARE sum)+ -> comparisons
    | sum NOT? IN "[" _items "]" -> membership
?sum: product | sum SIGN product -> binary
?product: interaction | product TIMES interaction -> binary
?interaction: unary | interaction COLON unary -> binary
?unary: power | SIGN unary -> signed | EXTREME unary -> extreme
?power: atom | atom POWER unary -> binary
?atom: NUMBER -> number
    | STRING -> string
    | (NAME | QUOTED) -> name
    | TRUE_VALUE ("(" _arguments? ")")? -> true_value
    | NAME "(" _arguments? ")" -> call
    | atom "[" expression "]" -> selection
    | "(" expression ")" -> bracketed
    | "(" sum BAR sum ")" -> binary
_items: sum ("," sum)* ","?
_arguments: _argument ("," _argument)* ","?
_argument: whole | keyword | barred
barred: sum BAR sum -> binary
keyword: (NAME | QUOTED) "=" (expression | several)
several: "[" expression ("," expression)* ","? "]"

OR.2: /or\b/i
AND.2: /and\b/i
GIVEN.2: /given\b/i
IN.2: /in\b/i
NOT.2: /not\b|(?:NOT|Not)(?= *\(| +(?!(?i:and|or)\b)[\w`])/
TRUE_VALUE.2: /true +(?:average|rate|value)\b/i
EXTREME.2: /(?:max|min)(?= +(?!(?:and|or|in|not)\b)(?:[^\W\d]|`))/i
NAME: /(?!(?:and|or|in|not)\b)[^\W\d]\w*/
QUOTED: /`[^`]+`/
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?/
STRING: /"[^"]*"|'[^']*'|[“”„＂][^“”＂]*[“”＂"]|[‘’＇][^‘’＇]*[‘’＇']|「[^」]*」/
COMPARE: /[<>=!]=|[<>≤≥≠]/
SIGN: /[-+]/
POWER: /\^|\*\*/
TIMES: /\*(?!\*)|\//
COLON: ":"
BAR: /\|\|?/
%ignore / +/
"""

_LOOK_ALIKES = {
    **{chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F) if chr(code) not in "\"'"},
    **dict(zip("−–‐‑×∗÷≦≧⩽⩾、", "----**/≤≥≤≥,", strict=True)),
    # Parts of words in Japanese, Persian and Indic scripts, which `\w` leaves out.
    **dict.fromkeys("・\u200c\u200d", "_"),
    **dict.fromkeys("\u200b\ufeff", " "),
}


@cache
def parser() -> Lark:
    return Lark(GRAMMAR, start="whole", parser="lalr", propagate_positions=True)


def plain(text: str) -> str:
    """What the parser reads: one plain character for each typed one, so that offsets hold."""
    return "".join(map(_plain_character, text))


def _plain_character(character: str) -> str:
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(int(character))
    if unicodedata.category(character).startswith("M"):
        return "_"
    return _LOOK_ALIKES.get(character, character)
