from datetime import date
from itertools import pairwise

import numpy as np
import pytest

from bayesspec.report.page.charts.axes import LETTER_WIDTH, SIDE, WIDTHS, axis_over
from bayesspec.report.tables.listings import TextTable, as_percent, in_format
from bayesspec.report.words.formats import DATE, PLAIN, UNGROUPED, Format
from bayesspec.report.words.vocabulary import Vocabulary
from bayesspec.spec.schema import WordsSpec


def days(*day):
    return (date(*day) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("sample", "value", "doubt", "text"),
    [
        (".300", 0.4, 0.02, ".400"),
        (".300", 1.0504, 0.02, "1.050"),
        (".300", 0.26134, 0.0002, ".2613"),
        ("0.30", 0.4, 0.02, "0.40"),
        ("30%", 0.314, 0.03, "31%"),
        ("30%", 0.0123, 0.001, "1.2%"),
        ("3.0%", 0.314, 0.03, "31.4%"),
        ("percent", 0.314, 0.03, "31.4%"),
        ("per 100,000", 0.00083, 0.0001, "83 per 100,000"),
        ("per million", 0.0000051, 0.000001, "5.1 per million"),
        ("5.2 per 1,000 months", 0.00312, 0.001, "3.1 per 1,000 months"),
        ("2.5 per game", 3.12, 0.5, "3.1 per game"),
        ("$1,200", -2363118.4, 5e4, "-$2,363,000"),
        ("kg", 71.26, 2, "71.3 kg"),
    ],
)
def test_a_value_is_written_like_the_sample_with_the_digits_that_it_needs(
    sample, value, doubt, text
):
    assert Format.like(sample).text(value, doubt) == text


def test_thresholds_keep_their_digits_and_differences_are_signed_points():
    assert Format.like("30%").exact(0.0725) == "7.25%"
    assert Format.like(".300").exact(0.4) == ".400"
    assert Format.like("30%").of_difference.text(0.021, 0.004) == "+2.1 points"
    assert Format.like(".300").of_difference.text(-0.00001, 0.02) == ".000"
    assert PLAIN.span(10.2, 4_766_400, -2) == "10.2 to 4,800,000"
    assert DATE.text(days(2024, 7, 1) + 0.2) == "1 Jul 2024"


@pytest.mark.parametrize(
    ("row", "plural"),
    [
        (["season"], "seasons"),
        (["study"], "studies"),
        (["match"], "matches"),
        (["person", "people"], "people"),
    ],
)
def test_rows_have_their_plural(row, plural):
    assert Vocabulary.of_words(WordsSpec(row=row)).counted(2) == f"2 {plural}"


@pytest.mark.parametrize(
    ("ends", "form", "is_log", "label"),
    [
        ((2.3e6, 3.9e6), PLAIN, False, "2.5M"),
        ((0.000021, 0.000094), PLAIN, False, "0.00004"),
        ((1000000.01, 1000000.07), PLAIN, False, "1,000,000.04"),
        ((1905, 1928), UNGROUPED, False, "1910"),
        ((3, 90000), PLAIN, True, "10k"),
        ((days(2015, 1, 1), days(2024, 1, 1)), DATE, False, "2020"),
        ((days(2024, 1, 5), days(2024, 11, 1)), DATE, False, "Jul 2024"),
        ((days(2024, 7, 1), days(2024, 7, 6)), DATE, False, "3 Jul"),
    ],
)
def test_an_axis_has_distinct_labels_that_never_touch(ends, form, is_log, label):
    ticks = axis_over([ends], form, is_log=is_log).ticks
    assert label in [tick.label for tick in ticks]
    assert len({tick.label for tick in ticks}) == len(ticks)
    for size, width in WIDTHS.items():
        seen = [tick for tick in ticks if f"not-{size}" not in tick.hidden]
        assert seen
        for left, right in pairwise(seen):
            room = (right.at - left.at) / SIDE * width
            assert room > LETTER_WIDTH * (len(left.label) + len(right.label)) / 2


def test_wording_a_long_column_in_bulk_gives_each_value_its_own_text_in_order():
    values = np.r_[np.random.default_rng(0).random(5000) ** 3, 0, 1, np.nan]
    for column in (as_percent("", values), in_format("", Format.like("3.0%"), 1, values - 0.1)):
        codes, texts = column.parts[0].coded
        assert [texts[code] for code in codes] == column.texts(np.arange(len(values)))
        assert (np.diff(codes[np.argsort(values)]) >= 0).all()


def test_a_log_axis_is_filled_by_ratios_that_are_all_near_one():
    axis = axis_over([[0.9996, 1.0001]], Format(), is_log=True)
    assert 0.9995 < axis.low < 0.9996
    assert 1.0001 < axis.high < 1.0002
    assert len({tick.label for tick in axis.ticks}) == len(axis.ticks) > 1


def test_a_name_that_wide_numbers_would_break_gets_its_own_line_on_a_phone():
    def table(*cells):
        return TextTable("", ["side", "chance", "range"], [["Borussia Moenchengladbach", *cells]])

    assert table("below 0.1%", "below 0.1% to 0.6%").is_wordy
    assert not table("71%", "57% to 84%").is_wordy
