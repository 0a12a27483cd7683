import copy
import pickle
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesspec.errors import Place, SpecError, Text
from bayesspec.language.nodes import Call, Name, Number, Operation, String, TrueValue
from bayesspec.language.parse import MAX_DEPTH, MAX_LENGTH, parse


def typed(words, line=1):
    return Text.at(words, Place("spec.yaml", line, 4, len(words), f"q: {words}"))


def shown(node):
    match node:
        case Number(value):
            return f"{value:g}"
        case String(value):
            return f'"{value}"'
        case Name(name, quoted):
            return f"`{name}`" if quoted else name
        case TrueValue():
            return "TRUE"
        case Operation(operator, operands):
            return f"({' '.join([operator, *map(shown, operands)])})"
        case Call(function, arguments, keywords):
            named = [f"{name}={shown(value)}" for name, value in keywords]
            return f"{function}<{' '.join([*map(shown, arguments), *named])}>"


def problem_with(words):
    with pytest.raises(SpecError) as raised:
        parse(typed(words))
    (problem,) = raised.value.problems
    return problem


def marked(place):
    return place.excerpt[place.column - 1 :][: place.width]


GRAMMAR = {
    ".400": "0.4",
    "1e3": "1000",
    "-.5": "-0.5",
    "+2.": "2",
    "'a' == \"O'Leary\"": '(== "a" "O\'Leary")',
    "“O’Leary” != ‘b’": '(!= "O’Leary" "b")',
    "`at bats` / `2B`": "(/ `at bats` `2B`)",
    "打率 + औसत + ホーム・ラン": "(+ (+ 打率 औसत) ホーム・ラン)",
    "true average - true  rate + True Value": "(+ (- TRUE TRUE) TRUE)",
    "true + max + android + index + notes": "(+ (+ (+ (+ true max) android) index) notes)",
    "P(max true average ≥ .400)": "P<(>= max<TRUE> 0.4)>",
    "max true average[year > 1910] >= .4": "(>= max<(select TRUE (> year 1910))> 0.4)",
    "min x - x": "(- min<x> x)",
    "max(x)^2": "(^ max<x> 2)",
    "max and min": "(and max min)",
    "beta(mean=.25, precision=8)": "beta<mean=0.25 precision=8>",
    "curve(`my age`=30)": "curve<my age=30>",
    "sum(AB, per=player,)": "sum<AB per=player>",
    "a - b - c * d / e": "(- (- a b) (/ (* c d) e))",
    "-x^2": "(negate (^ x 2))",
    "-2^2": "(negate (^ 2 2))",
    "a^b**-c": "(^ a (^ b (negate c)))",
    "a ≤ b ≠ c": "(and (<= a b) (!= b c))",
    "not a or b and not c == 1": "(or (not a) (and b (not (== c 1))))",
    "OR > 1 AND NOT x": "(and (> OR 1) (not x))",
    "year in [1911, -1, 'a']": '(in year 1911 -1 "a")',
    "year not in [1911]": "(not (in year 1911))",
    "a * b:c^2": "(* a (: b (^ c 2)))",
    "0 + (1 + age | player) + (1 || year)": "(+ (+ 0 (| (+ 1 age) player)) (|| 1 year))",
    "Ｐ（打率　≧　．４００）": "P<(>= 打率 0.4)>",
    "２\u00a0×\u00a0−ｘ１": "(* 2 (negate ｘ１))",
    "ＡＢ ＝＝ '（１）−×　'": '(== ＡＢ "（１）−×　")',
    "a +\n  b\n": "(+ a b)",
}


@pytest.mark.parametrize(("words", "tree"), GRAMMAR.items())
def test_grammar(words, tree):
    assert shown(parse(words)) == tree


def test_a_parent_spans_the_brackets_of_its_operands():
    product = parse(typed(" (a + b) * (c) "))
    assert [node.text for node in product.walk()] == ["(a + b) * (c)", "a + b", "a", "b", "c"]
    assert marked(product.children[0].place) == "a + b"


def test_equal_texts_keep_their_own_places():
    first, second = typed("age", line=1), typed("age", line=2)
    assert parse(first).source is first
    assert parse(second).place.line == 2


SLIPS = [
    ("age + 1|player", "|", "(1 | player)", "age + (1 | player)"),
    ("(a > 1 | b > 2)", "|", "`or`", "a > 1 or b > 2"),
    ("age year", "age year", "age + year", "age + year"),
    ("at bats > 3", "at bats", "`at bats`", "`at bats` > 3"),
    ("year = 1911", "=", "`==`", "year == 1911"),
    ("a => 1", "=>", "`>=`", "a >= 1"),
    ("a > = 1", "> =", "together", "a >= 1"),
    ("a <> 1", "<>", "`!=`", "a != 1"),
    ("a & b", "&", "`and`", "a and b"),
    ("a && b", "&&", "`and`", "a and b"),
    ("!a", "!", "`not`", "not a"),
    ("P(log(x) > 1", "(", "`)`", "P(log(x) > 1)"),
    ("x[a == 1)", "[", "`]`", "x[a == 1]"),
    ("a + b)", ")", "remove it", "a + b"),
    ("P(x > 40%)", "40%", "0.4", "P(x > 0.4)"),
    ("x > 0,4", "0,4", "0.4", "x > 0.4"),
    ("x > 1.2.3", "1.2.3", "one decimal point", "x > 1.2"),
    ("Sepal.Length", "Sepal.Length", "`Sepal.Length`", "`Sepal.Length`"),
    ("().__class__", ")", "backticks", "`__class__`"),
    ("__import__('os').system", ").system", "backticks", "`system`"),
    ("y ~ x", "~", "follows", "x"),
    ("H + 2B", "2B", "`2B`", "H + `2B`"),
    ("BB% > 1", "%", "`BB%`", "`BB%` > 1"),
    ("team == 'DET", "'DET", "same quote", "team == 'DET'"),
    ("`at bats", "`at bats", "add a `", "`at bats`"),
    ("true averge", "true averge", "`true average`", "true average"),
    ("year in (1, 2)", "in (", "[1911, 1912]", "year in [1, 2]"),
    ("year %in% x", "%in%", "x in [1, 2]", "year in [1, 2]"),
    ("mean x", "mean x", "mean(...)", "mean(x)"),
    ("age, year", ",", "`+`", "age + year"),
    ("age +", "+", "remove the last operator", "age"),
    ("a * / b", "/", "doubled operator", "a * b"),
    ("1e999", "1e999", "1e308", "1e308"),
    ("f(a=1, a=2)", "a=2", "keep one", "f(a=1)"),
    ("spline(df=4, age)", "age", "last", "spline(age, df=4)"),
    (" ", " ", "write one", "1"),
]


@pytest.mark.parametrize(("words", "caret", "advice", "mended"), SLIPS)
def test_a_slip_is_pointed_at_and_its_remedy_works(words, caret, advice, mended):
    problem = problem_with(words)
    assert marked(problem.place) == caret
    assert advice in problem.remedy
    assert parse(mended).text == mended


def test_the_deepest_tree_can_be_walked_compared_and_copied():
    tree = parse(" + ".join(["x"] * MAX_DEPTH))
    assert len(list(tree.walk())) == 2 * MAX_DEPTH - 1
    assert len({tree, pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)}) == 1


def test_a_long_list_of_choices_is_not_deep():
    assert len(parse(f"id in {list(range(2000))}").children) == 2001


@pytest.mark.parametrize(
    "words",
    [
        "1+" * MAX_DEPTH + "1",
        "-" * 5000 + "x",
        "f(" * 5000 + "x" + ")" * 5000,
        "1<(" * 40 + "x" + ")<2" * 40,
        "x" * (MAX_LENGTH + 1),
    ],
    ids=["chain", "signs", "calls", "doubling", "length"],
)
def test_limits(words):
    assert "the limit is" in problem_with(words).fact


PIECES = [*"()[],+-*/^:|=<>`'\".%~ ≥", "max ", "true rate", " in ", "not ", " and ", "x", "1", "f("]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_tree_or_our_error(words):
    with suppress(SpecError):
        assert all(0 <= node.start < node.end <= len(words) for node in parse(words).walk())
