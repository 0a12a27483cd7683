"""Says what was probably meant where an expression does not parse."""

import re
from dataclasses import dataclass

from lark import UnexpectedInput, UnexpectedToken

from bayesspec.errors import SpecError, mistake, place_of
from bayesspec.language.grammar import plain


@dataclass(frozen=True)
class Slip:
    """A common slip: patterns for the text that ends where the parser stopped, and that follows.

    The caret covers both matches. In the wording, `{text}` is what they cover and `{0}`, `{1}`
    are its two halves.
    """

    before: str
    after: str
    fact: str
    remedy: str


_NAME = r"(?<![\w.])[^\W\d]\w*"
_BACKTICKS = "put the name in backticks"
_SLIPS = (
    Slip(r"(?<![\w.])[\d.]+", r"%(?! *[\w(](?!nd\b|r\b))", "`{text}` is a percentage",
         "write it as a fraction: 0.4 for 40%"),
    Slip(r"(?<![\w.])\d+", r",\d+", "`{text}` has a comma in it",
         "write decimals with a point (0.4), and thousands with nothing between (1000)"),
    Slip(r"(?<![\w.])[\d.]+", r"[^\W\d]\w*", "`{text}` is neither a number nor a name",
         "put a column that starts with a digit in backticks, as in `{text}`; "
         "to multiply, write {0} * {1}"),
    Slip(r"(?<![\w.])[\d.]+", r"\.[\d.]*", "`{text}` is not a number",
         "a number has one decimal point at most; put text in quotes"),
    Slip(r"[\w.]*[\w)\]`'\"]", r"\.\w[\w.]*", "`.` cannot reach inside a value",
         f"if a column's name has a dot, {_BACKTICKS}, as in `{{text}}`"),
    Slip("", r"%in%", "`%in%` is not an operator here", "write `x in [1, 2]`"),
    Slip(r"(?<=[\w`])", r"[%$#@?]\w*", "`{text}` cannot be part of a bare name",
         f"if it belongs to a column, {_BACKTICKS}, as in `BB%`"),
    Slip("", r"=[<>]", "`{text}` is not an operator", "write `>=` or `<=`"),
    Slip("<", ">", "`<>` is not an operator", "write `!=`"),
    Slip("[<>!=] +", "=", "`{text}` has a space in it", "write the two signs together"),
    Slip("=*", "=+", "`{text}` does not compare", "write `==` to test for equality"),
    Slip("", "&+", "`{text}` is not an operator", "write `and`"),
    Slip("", "!", "`!` is not an operator", "write `not`, or `!=` for unequal"),
    Slip("", "~", "`~` has no place here",
         "write only what follows the `~`, as in `age + age^2`; the outcome is named in `data`"),
    Slip("", r"\|+", "`{text}` belongs inside the brackets of a group term",
         "in a curve, write `age + (1 | player)`; between conditions, write `or`; "
         "for a probability of a given b, write `P(a given b)`"),
    Slip("", "``", "these backticks are empty", "put a column's name between them"),
    Slip("", "`[^`]*$", "this backtick is never closed", "add a ` after the column's name"),
    Slip("", "\"[^\"]*$|'[^']*$|[“”„＂‘’＇「][^“”＂‘’＇」]*$", "this quote is never closed",
         f"end the text with the same quote; if it is part of a column, {_BACKTICKS}"),
    Slip(r"\b(?i:true) +", r"\w+", "`{text}` is not a known quantity",
         "write `true average`, `true rate` or `true value`"),
    Slip(r"\b(?i:in) *", r"[^\s\[]", "`in` takes a list in square brackets",
         "write `year in [1911, 1912]`"),
    Slip(r"\[ *", r"\]", "these brackets are empty",
         "write a condition, as in `x[year == 1911]`, or choices, as in `year in [1911, 1912]`"),
    Slip(r"\b(?:mean|median|sd|sum|count|any|all|rank|log|exp|sqrt|abs|round|P) +", r"\w+",
         "`{0}` needs brackets", "write `{0}(...)`; only `max` and `min` do without"),
    Slip("", r"(?i:given)\b", "`given` has no place here",
         "write it once, between two whole conditions, as in `P(a and b given c and d)`"),
    Slip(r"\b(?i:if) +", r"\w+", "`if` needs brackets", "write `if(condition, a, b)`"),
    Slip(r"(?<=[\w`)] )", "%", "`%` is not an operator", "for a remainder, write `mod(a, b)`"),
    Slip(rf"{_NAME} +", rf"(?!(?:and|or|in|not)\b){_NAME}", "nothing joins `{0}` and `{1}`",
         "put an operator between them, as in {0} + {1}; "
         f"if they are one column, {_BACKTICKS}, as in `{{text}}`; if they are text, in quotes"),
    Slip("", ",", "a comma has no place here",
         "join terms with `+`, and conditions with `and` or `or`"),
    Slip("", "[{}]", "curly brackets have no meaning here",
         "group with ( ), and list choices with [ ]"),
)  # fmt: skip
_CLOSERS = {"(": ")", "[": "]"}
_BRACKET_OR_QUOTED = re.compile(r"""[()\[\]]|"[^"]*"|'[^']*'|`[^`]*`|“[^”]*”|‘[^’]*’|「[^」]*」""")
_LOOK_BACK = 80


def explain(text: str, error: UnexpectedInput) -> SpecError:
    read = plain(text).rstrip()
    if not read:
        return mistake("this expression is empty", "write one, or remove the key", place_of(text))
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    stop = len(read) if ended else error.pos_in_stream or 0
    return _slip(text, read, stop) or _unbalanced(text, read, stop) or _unexpected(text, read, stop)


def _slip(text: str, read: str, stop: int) -> SpecError | None:
    for slip in _SLIPS:
        after = re.compile(slip.after).match(read, stop)
        before = after and re.compile(f"(?:{slip.before})$").search(read, stop - _LOOK_BACK, stop)
        if before and after:
            start, end = before.start(), min(after.end(), stop + _LOOK_BACK)
            halves = text[start:stop].strip(), text[stop:end]
            fact, remedy = (
                wording.format(*halves, text=text[start:end])
                for wording in (slip.fact, slip.remedy)
            )
            return mistake(fact, remedy, place_of(text, start, end))
    return None


def _unbalanced(text: str, read: str, stop: int) -> SpecError | None:
    opened: list[int] = []
    for match in _BRACKET_OR_QUOTED.finditer(read, 0, stop):
        if match[0] in _CLOSERS:
            opened.append(match.start())
        elif match[0] in _CLOSERS.values():
            del opened[-1:]
    found = read[stop : stop + 1]
    if found not in ("", ")", "]"):
        return None
    if opened and found != (closer := _CLOSERS[read[opened[-1]]]):
        place = place_of(text, opened[-1], opened[-1] + 1)
        return mistake(f"this `{read[opened[-1]]}` is never closed", f"add its `{closer}`", place)
    if found and not opened:
        place = place_of(text, stop, stop + 1)
        return mistake(f"this `{found}` closes nothing", "remove it, or open it earlier", place)
    return None


def _unexpected(text: str, read: str, stop: int) -> SpecError:
    if stop == len(read):
        return mistake(
            "this expression stops short",
            "finish it with a number, a column or a quantity, or remove the last operator",
            place_of(text, stop - 1, stop),
        )
    word = re.compile(r"[\w.]{1,40}|.").match(read, stop)
    end = word.end() if word else stop + 1
    return mistake(
        f"`{text[stop:end]}` was not expected here",
        "look for a missing or doubled operator; text goes in quotes, and a column with spaces, "
        "symbols or a name such as `in` goes in backticks",
        place_of(text, stop, end),
    )
