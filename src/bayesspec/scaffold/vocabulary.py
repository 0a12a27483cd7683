"""What columns are usually called, and how each field quotes its usual rate."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from bayesspec.data.cells import fold

_BETWEEN_CASES = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W\d_]+|\d+|[%#/]")


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """A column's name in words: `nameFirst`, `name_first` and `Name (first)` give the same."""
    return tuple(_WORD.findall(fold(_BETWEEN_CASES.sub(" ", name))))


class Names:
    """Words that mark a column wherever they stand in its name, and short ones that must be it."""

    def __init__(self, anywhere: str = "", whole: str = "") -> None:
        self.anywhere = anywhere.split()
        self.whole = {*whole.split(), *self.anywhere}

    def __or__(self, other: "Names") -> "Names":
        return Names(" ".join(self.anywhere + other.anywhere), " ".join(self.whole | other.whole))

    def __contains__(self, name: str) -> bool:
        return self.spell(name) or self.word_in(name) is not None

    def spell(self, name: str) -> bool:
        """Whether the name is one of these, and says no more."""
        return "".join(word for word in words_of(name) if word not in FILLERS) in self.whole

    def make_up(self, name: str) -> bool:
        """Whether every word of the name is one of these: `survival_months`, not `months_wed`."""
        return self.spell(name) or {*words_of(name)} <= self.whole | ASIDES

    def word_in(self, name: str) -> str | None:
        parts = words_of(name)
        # Chinese and Japanese put no spaces between words.
        found = (w for w in self.anywhere if w in parts or (w >= "\u3000" and w in name))
        return next(found, None)


FILLERS = {"of", "num", "number", "#"}
ASIDES = {"is", "has", "in", "to", "until", "overall", "user", "review", "vital"}

SUCCESSES = Names(
    "successes success hits conversions converted converts clicks clicked made makes wins won "
    "passed correct positive positives survived survivors responded responders responses purchases "
    "purchased signups orders opens opened completions completed admitted accepted defective "
    "defectives germinated killed dead died cured yes treffer erfolge aciertos exitos succès "
    "安打 成功",
    "h hit k x y r cmp",
)
# Counts of which one trial gives at most one, though they are also quoted over an exposure.
CASES = Names(
    "events deaths cases ncases incidence readmissions infections complications failures "
    "todesfälle fälle muertes casos décès 死亡 件数 発生",
    "death event",
)
ONE_AT_MOST = SUCCESSES | CASES
EVENTS = CASES | Names(
    "incidents accidents crashes fatalities injuries claims goals strikeouts defects errors "
    "complaints crimes murders homicides suicides births visits calls count observed tore goles",
    "obs",
)
TRIALS = Names(
    "trials attempts attempted tries bats visitors visits impressions impr views sessions users "
    "clicks shots games played patients discharges admissions operations procedures surgeries "
    "tested tests inspected applicants sent delivered recipients respondents enrolled denominator "
    "versuche intentos essais 打数 試行",
    "n gp ab pa bf bfp att total size samplesize ntotal",
)
POPULATION = Names("population pop inhabitants residents einwohner población 人口")
EXPOSURE = POPULATION | Names(
    "exposure pyears personyears years hours minutes months service miles km holders expected",
    "days time py pyrs",
)
OUTS = Names("outs ipouts")
INNINGS = OUTS | Names("", "ip innings inningspitched 投球回")
FAILURES = Names(
    "failures losses lost failed misses missed rejected controls ncontrols noncases alive"
)
VALUES = Names("effect estimate", "value yi y mean score outcome result response measurement est")
ERRORS = Names("se stderr sei sem 標準誤差", "standarderror stderror sete")
VARIANCES = Names("", "vi var variance")
DEVIATIONS = Names("sd stdev stddev", "std standarddeviation")
SAMPLE_SIZES = Names("", "n size samplesize count")
FREQUENCIES = Names("freq frequency", "n count counts")
FLAGS = ONE_AT_MOST | Names(
    "outcome result response conversion win churn churned default readmitted "
    "survival retained fraud approved"
)
YES = Names("", "yes y true success win won pass passed converted hit made died dead survived")
NO = Names("", "no n false")

DURATIONS = Names(
    "time duration tenure lifetime followup hours days weeks months years cycles 期間 日数",
    "futime stime survtime os pfs",
)
ENDED = Names(
    "died dead death deceased event failed failure churn churned relapse relapsed recurrence "
    "cancelled canceled attrition exited 死亡 解約"
)
ONGOING = Names("censored alive living survived active retained 打ち切り 生存")
# Sources differ on these: R's `cens` is 1 for an event, and a clinical trial's `CNSR` for none.
EITHER_WAY = Names("status cens censor censoring cnsr")
STATUSES = EITHER_WAY | Names("", "delta fustat")
LIFETIMES = DURATIONS | ENDED | ONGOING | STATUSES | Names("survival surv follow up")

RATINGS = Names("rating stars star satisfaction likert 評価 満足度", "sat")
GRADES = Names("grade")


def step_of(word: str) -> str:
    """A level as the scales spell it: `Very_good` and `VeryGood` are `verygood`."""
    return re.sub(r"[\s_.]|-(?=\w)", "", fold(word))


def _scale(steps: str) -> dict[str, int]:
    """Each word's place, from the lowest. Words with `|` between them share one."""
    return {word: at for at, step in enumerate(steps.split()) for word in step.split("|")}


def _two_sided(low: str, high: str) -> dict[str, int]:
    """A Likert scale between two opposites, such as `disagree` and `agree`."""
    degrees = ["extremely|completely", "strongly|very", "", "somewhat", "slightly"]
    below, above = (
        ["|".join(adverb + word for adverb in degree.split("|")) for degree in degrees]
        for word in (low, high)
    )
    middle = f"neutral|undecided|neither|neither{high}nor{low}|neither{low}nor{high}"
    return _scale(" ".join([*below, middle, *above[::-1]]))


_OPPOSITES = (
    "disagree agree, dissatisfied satisfied, unsatisfied satisfied, unlikely likely, "
    "unhappy happy, unimportant important, negative positive, oppose support, worse better"
)
SCALES = (
    *(_two_sided(*pair.split()) for pair in _OPPOSITES.split(", ")),
    _scale("terrible|verypoor|verybad poor|bad fair|average|ok|okay good verygood excellent"),
    _scale("none verylow low medium|moderate|middle high veryhigh"),
    _scale("none|absent mild|slight|some moderate severe|marked"),
    _scale("never rarely|seldom occasionally sometimes often|frequently usually always"),
    _scale("loss|lose|lost|l|負 draw|drawn|tie|d|t|分 win|won|w|勝"),
    _scale("away|awaywin|a draw|d home|homewin|h"),
)
LETTERS = _scale("f e d- d d+ c- c c+ b- b b+ a- a a+")
# A batting line, with what is decided first at the front.
PLATE_APPEARANCES = Names("", "pa plateappearances 打席")
BATTING_LINE = [
    Names("", n) for n in ("bb walks 四球", "so k strikeouts 三振", "hr homeruns 本塁打")
]

# A number with one of these in its name is neither a count nor an exposure, even if it is whole.
DERIVED = Names(
    "rate ratio pct percent percentage per avg average mean median share density proportion prop "
    "change growth lower upper predicted % / 率"
)
RATIOS = Names(
    "rate ratio pct percent percentage per avg average mean share proportion % 率 比 平均",
    "or rr ctr cvr cpc",
)
LOWER = Names("lower low lcl lci lb 下限", "cistart lo")
UPPER = Names("upper high ucl uci ub 上限", "ciend hi")
WEIGHTS = TRIALS | POPULATION | Names("weight weights 重み")
SCORES = Names("goals goal score points pts runs tore goles 得点 スコア")
# The words for the two sides of a match or arms of a trial. The first of each is its label.
SIDES = (
    (
        "home host heim local h ホーム",
        "away visitor visiting guest gast visitante a アウェイ ビジター",
    ),
    (
        "treated treatment treat trt experimental exp intervention active drug vaccine e t 介入",
        "control controls ctrl ctl placebo comparator c 対照",
    ),
    ("first 1 a", "second 2 b"),
)
CONTROLS = Names("control ctrl placebo baseline")
# football-data.co.uk, and R's metafor
SPELLED_OUT = {
    "FTHG": "home goals", "FTAG": "away goals", "HG": "home goals", "AG": "away goals",
    "tpos": "t cases", "tneg": "t noncases", "cpos": "c cases", "cneg": "c noncases",
    "ai": "t cases", "bi": "t noncases", "ci": "c cases", "di": "c noncases",
    "n1i": "t n", "n2i": "c n", "m1i": "t mean", "m2i": "c mean", "sd1i": "t sd", "sd2i": "c sd",
}  # fmt: skip
PERCENT = Names("pct percent percentage %")
MEASURED = Names("revenue cost spend price amount income salary weight height length area")
BANDS = Names("below above under over")  # `Income below poverty level` counts people.
SERIALS = Names(
    "rank rk index rownames unnamed footnote footnotes 順位", "no nr obs row rownum pos position"
)
CODES = SERIALS | Names("id code codes zip zipcode fips key phone provnum ccn npi 番号 コード")
NUMBERED = ("number", "no", "num", "nr")  # A code, as the last word: `Provider Number`.
PERIODS = Names("year season month week day quarter")
TIMES = PERIODS | Names(
    "yearid yr date period wave round jahr datum 年度 日付",
    "年 月",
)
TRAITS = Names("age born dose latitude longitude lat lon long lng 年齢")
STINTS, CLUBS = Names("stint"), Names("tm team lg league")
ARMS = Names(
    "variant variation arm treatment trt condition", "group grp testgroup version treat drug rx"
)
MEASURES = Names("measure metric indicator cause")
UNITS = Names(
    "player batter pitcher hospital facility provider surgeon clinic school study trial author "
    "team club campaign keyword county state country region area district city store product "
    "herd site centre center subject patient plant batch ship"
)
PROPER_NAMES = Names("name rownames firstname lastname title 選手 名前 氏名")
FIRST_NAMES, LAST_NAMES = Names("first firstname given"), Names("last lastname family")
GROUPS = ARMS | UNITS | Names("group type class category sex gender race diet block") | CLUBS


@dataclass(frozen=True)
class Convention:
    """The rate that a field means when a table has these two columns."""

    keys: tuple[str, str]
    count: Names
    size: Names
    words: dict[str, str] = field(default_factory=dict)


def _usual(keys: str, count: str, size: str, value: str, form: str, better: str) -> Convention:
    first, second = keys.split()
    words = {"value": value, "format": form, "better": better}
    return Convention((first, second), Names("", count), Names("", size), words)


_OUT_OF, _OVER = "successes trials", "events exposure"
# Where a table has several, the first is taken.
CONVENTIONS = (
    _usual(_OUT_OF, "h hit hits 安打", "ab atbat atbats 打数", "batting average", ".300", "higher"),
    _usual(
        _OVER,
        "so k strikeouts 三振 奪三振",
        " ".join(INNINGS.whole),
        "strikeouts per nine innings",
        "0.0",
        "higher",
    ),
    _usual(
        _OUT_OF,
        "conversions converted",
        "visitors users sessions visits",
        "conversion rate",
        "3.0%",
        "higher",
    ),
    _usual(
        _OUT_OF,
        "clicks linkclicks クリック数",
        "impressions impr 表示回数",
        "click-through rate",
        "3.0%",
        "higher",
    ),
    _usual(_OUT_OF, "readmissions", "discharges", "readmission rate", "30.0%", "lower"),
    _usual(_OUT_OF, "conversions", "clicks", "conversion rate", "3.0%", "higher"),
)
RECORD = {"value": "winning percentage", "format": ".300", "better": "higher"}
HARMS = Names(
    "deaths death died dead mortality readmissions readmitted infections complications failures "
    "incidents accidents crashes fatalities injuries claims defects defective defectives errors "
    "complaints crimes murders homicides suicides churn churned default fraud 死亡"
)
