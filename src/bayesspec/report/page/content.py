"""What every section and chart of one page draws on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesspec.analysis.exhibits import Exhibits
from bayesspec.analysis.row_table import RowTable
from bayesspec.analysis.run import Run
from bayesspec.analysis.study import Study
from bayesspec.model.model import Model
from bayesspec.report.tables.answers import answer_listing, kind_of_rows
from bayesspec.report.tables.estimates import observed_ends, value_name
from bayesspec.report.tables.listings import FORECASTS, ROWS, Listing
from bayesspec.report.words.answers import Stated, state
from bayesspec.report.words.findings.notices import Notice, depends_on_prior, notices
from bayesspec.report.words.formats import PLAIN, Format
from bayesspec.report.words.language import _
from bayesspec.report.words.questions import thresholds
from bayesspec.report.words.run import range_heading, words_of
from bayesspec.report.words.vocabulary import Vocabulary

MOST_THRESHOLDS = 3


@dataclass(frozen=True)
class Page:
    run: Run
    exhibits: Exhibits

    @property
    def study(self) -> Study:
        return self.run.study

    @property
    def model(self) -> Model:
        """The model, or under `separately` that of the first group."""
        return self.study.model

    @property
    def rows(self) -> RowTable:
        assert self.study.estimates is not None
        return self.study.estimates

    @cached_property
    def words(self) -> Vocabulary:
        return words_of(self.study)

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return notices(self.run.findings, self.words)

    @cached_property
    def answers(self) -> list[Stated]:
        return [state(self.study, name, self.words) for name in self.study.answers]

    @cached_property
    def hidden(self) -> set[str]:
        """The kinds of unit that stay off the page, unless the spec labels them or asks of each.

        One trial, rating or survival time is usually a person. So is a forecast that is scored.
        """
        outcome, rows, data = self.model.outcome, self.study.rows, self.run.spec.data
        is_trial = outcome.is_total and outcome.keys[1] == "trials" and (rows.size <= 1).all()
        is_lifetime = outcome.is_lifetime or (data.censored and outcome.has_noise)
        is_person = (is_trial or is_lifetime or not outcome.has_size) and rows.count is None
        of_each = (a for a in self.study.answers.values() if a.over == "rows" and not a.is_single)
        asked = {*map(kind_of_rows, of_each)}
        if not is_person or data.label or ROWS in asked:
            return set()
        return {ROWS, FORECASTS} - asked if self.study.scores else {ROWS}

    @property
    def hides_rows(self) -> bool:
        return ROWS in self.hidden

    @property
    def range_name(self) -> str:
        return range_heading(self.run.spec.inference.interval)

    @property
    def value_name(self) -> str:
        return self.words.format.heading(value_name(self.study, self.words))

    @property
    def difference_format(self) -> Format:
        """Shares that have no format of their own differ by percentage points."""
        if self.words.format == PLAIN and self.model.outcome.has_trials:
            return Format(100, suffix=f" {_('percentage points')}", is_signed=True)
        return self.words.format.of_difference

    def notices_of(self, stated: Stated) -> list[Notice]:
        return [notice for notice in self.notices if notice.answer == stated.name]

    def answer_listing(self, stated: Stated) -> Listing:
        """Its groups are those of the page's own table of them, however the question spells it."""
        listing = answer_listing(stated, depends_on_prior(self.notices_of(stated)))
        columns = stated.answer.id_columns
        known = [each.name for each in self.exhibits.groupings if each.is_named_by(columns)]
        return (
            replace(listing, units=known[0])
            if known and stated.answer.over == "groups"
            else listing
        )

    def has_observed(self, table: RowTable) -> bool:
        """A single trial is observed as 0 or 1, which a chart need not show."""
        outcome = self.model.outcome
        return not outcome.has_trials or bool((table.data[outcome.keys[1]] > 1).any())

    @cached_property
    def limits(self) -> tuple[NDArray, NDArray]:
        """What each censored row is at least, and what it is at most; NaN for the other rows."""
        ends = observed_ends(self.rows, self.study)
        low, high = np.full((2, len(self.rows.labels)), np.nan) if ends is None else ends
        return np.where(np.isinf(high), low, np.nan), np.where(np.isinf(low), high, np.nan)

    @cached_property
    def thresholds(self) -> list[float]:
        """The numbers that questions compare true values with."""
        return thresholds(self.study.answers.values(), self.words)[:MOST_THRESHOLDS]

    def thresholds_near(self, values: NDArray) -> list[float]:
        """Those that an axis over the values can stretch to without squashing them."""
        low, high = np.nanmin(values), np.nanmax(values)
        return [each for each in self.thresholds if 2 * low - high <= each <= 2 * high - low]

    @property
    def threshold_name(self) -> str:
        return _("asked about: {values}", values=[*map(self.words.format.exact, self.thresholds)])

    @cached_property
    def row_names(self) -> NDArray:
        return self.words.names_in(self.rows)
