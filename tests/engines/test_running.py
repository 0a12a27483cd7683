"""Choosing an engine, judging its draws, and running `sparse`."""

import signal as signals
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from engines.exact import BINOMIAL, fit
from scipy import signal, special

import bayesspec
from bayesspec.engines import registry
from bayesspec.engines.mixing import diagnose, disagreement, measure
from bayesspec.engines.pareto import pareto_smoothed
from bayesspec.engines.posterior import Diagnostics, Posterior, pareto_k_limit, standard_error
from bayesspec.engines.sparse import ensemble, ordering
from bayesspec.engines.sparse.chains import ChainBatch
from bayesspec.engines.weights import Weights
from bayesspec.errors import FitError

SPECS = Path(__file__).parents[2] / "specs"
COBB = SPECS / "ty_cobb.yaml"
GROUPED = "model.curve=age + (1 | era)", "data.define.era=(age > 25) + (age > 33)"
JOINT = "model.hyperpriors={joint: 'multinormal(mean=normal(0, 5), sd=2, cor=lkj(2))'}"


@pytest.mark.parametrize(
    ("settings", "engine"),
    [
        ((), "direct"),
        ((JOINT,), "direct"),
        ((*GROUPED, JOINT), "pymc"),
        (GROUPED, "sparse"),
        (("model.curve=smooth(age)",), "sparse"),
        ((*GROUPED, "model.curve=age + (1 + age | era)"), "sparse"),
        (("model.scatter=age",), "sparse"),
    ],
)
def test_auto_takes_the_first_engine_that_fits(settings, engine):
    assert bayesspec.load(COBB, settings).check()[1].engine == engine


@pytest.mark.parametrize(
    ("spec", "engine", "reason"),
    [
        ("league_aging", "bambi", "no correlated group terms"),
        ("cobb_joint", "bambi", "no joint hyperprior"),
        ("cobb_smooth", "direct", "latent term"),
        ("cobb_joint", "sparse", "joint hyperprior"),
        ("ty_cobb", "morris", "needs `value` and `se`"),
        ("cobb_joint", "laplace", "joint hyperprior"),
    ],
)
def test_an_engine_that_cannot_fit_says_why_and_names_one_that_can(spec, engine, reason):
    path = SPECS / f"{spec}.yaml"
    with pytest.raises(bayesspec.SpecError, match=reason) as refusal:
        bayesspec.load(path, [f"inference.engine={engine}"]).check()
    advised = refusal.value.problems[0].remedy.split("`")[1]
    assert bayesspec.load(path, [f"inference.engine={advised}"]).check()[1].engine == advised


def test_direct_gives_no_answer_where_it_cannot_compute_the_density():
    beyond_floats = JOINT.replace("normal(0, 5)", "normal(900, 1)")
    with pytest.raises(FitError, match="cannot be computed"):
        bayesspec.run(bayesspec.load(COBB, [beyond_floats, "inference.engine=direct"]))


def posterior_with(**seen):
    return Posterior(
        "pymc", {"coefficients": np.zeros((1, 4000))}, np.arange(9), Diagnostics(**seen), 4
    )


@pytest.mark.parametrize(
    ("seen", "shortfalls", "is_trusted"),
    [
        ({"effective_draws": 900, "r_hat": 1.004, "divergences": 0}, [], True),
        ({"r_hat": 1.02}, ["R-hat"], True),
        ({"r_hat": 1.2}, ["R-hat"], False),
        ({"effective_draws": 250}, ["effective draws"], True),
        ({"effective_draws": 50}, ["effective draws"], False),
        ({"effective_draws": 900, "tail_effective_draws": 250}, ["effective draws"], True),
        ({"divergences": 2}, ["divergences"], True),
        ({"divergences": 200}, ["divergences"], False),
        ({"pareto_k": 0.9}, ["Pareto k"], False),
    ],
)
def test_diagnostics_are_graded(seen, shortfalls, is_trusted):
    posterior = posterior_with(**seen)
    assert [shortfall.check for shortfall in posterior.shortfalls] == shortfalls
    assert posterior.is_trusted == is_trusted


def test_a_stuck_chain_is_noticed_and_its_parameter_named():
    model, rng = bayesspec.load(COBB).check()[1].example, np.random.default_rng(0)
    precision = rng.normal(500, 10, 4000) + np.repeat([0, 0, 0, 40], 1000)
    seen = diagnose(
        model, {"coefficients": rng.normal(size=(3, 4000)), "precision": precision}, 4, 0
    )
    assert seen.r_hat > 1.2
    assert seen.slowest == "precision"


def short_chains(series):
    """48 stationary chains of 80 draws, with an sd of 1 and an autocorrelation time of 4."""
    noise = np.random.default_rng(0).normal(0, 0.8, (series, 48, 120))
    return signal.lfilter([1], [1, -0.6], noise)[..., 40:]


def test_short_chains_that_agree_are_not_blamed_for_being_short():
    series = short_chains(100)
    assert array_stats.rhat(series).min() > 1.01
    assert disagreement(series).max() < 1.01


@pytest.mark.parametrize(
    "shift", [np.arange(48)[:, None] % 2 * 1.5, np.linspace(0, 1.3, 80)], ids=["modes", "trend"]
)
def test_what_joining_short_chains_would_hide_is_noticed(shift):
    series = short_chains(3) + shift
    assert measure(series.reshape(3, 4, -1))[0].max() < 1.01 < disagreement(series).min()


@pytest.mark.slow
@pytest.mark.parametrize(("signs", "engine"), [([1, 1], "sparse"), ([-1, 1], "pymc")])
def test_chains_in_one_of_two_modes_do_not_clear_a_failure(signs, engine, monkeypatch):
    """The data are symmetric, so half of the posterior is near −5."""
    fit_with = registry._fit_with

    def agreeing(name, model, settings):
        posterior = fit_with("sparse", model, settings)
        if name == "sparse":
            return posterior
        draws = posterior.parameters["coefficients"]
        moved = {"coefficients": np.abs(draws) * np.resize(signs, draws.shape)}
        parameters = posterior.parameters | moved
        return replace(posterior, engine=name, parameters=parameters, diagnostics=Diagnostics())

    monkeypatch.setattr(registry, "_fit_with", agreeing)
    priors = {"intercept": "normal(0, 10)", "nu": "2", "spread": "half_normal(0.4)"}
    data = pd.DataFrame({"y": [-5.1, -5, -4.9, 4.9, 5, 5.1]})
    model = {"prior": "student-t", "hyperpriors": priors}
    posterior = fit(data, {"value": "y", "se": "0.2"}, model, engine="auto")[0]
    assert (posterior.engine, posterior.is_trusted) == (engine, engine == "pymc")


@pytest.mark.parametrize("k", [0.5, 0.9])
def test_pareto_k_recovers_the_tail_of_the_weights(k):
    logs = -k * np.log(np.random.default_rng(0).random(200_000))
    assert Weights.from_logs(logs).pareto_k == pytest.approx(k, abs=0.15)


@pytest.mark.parametrize("draws", [40, 500, 4000])
def test_smoothed_weights_are_those_of_arviz(draws):
    logs = np.random.default_rng(0).normal(size=(4, draws)) * [[0.3], [1], [2], [5]]
    (smoothed, k), (expected, their_k) = pareto_smoothed(logs), array_stats.psislw(-logs, axis=-1)
    assert k == pytest.approx(their_k, abs=1e-6)
    assert special.log_softmax(smoothed, axis=1) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("logs", [[0.0] * 99 + [9], [0, 1, 2, 3.0], [-np.inf] * 98 + [0, 1]])
def test_a_tail_that_cannot_be_fitted_is_left_alone_and_not_trusted(logs):
    (smoothed,), (k,) = pareto_smoothed(np.array([logs]))
    assert k == np.inf and smoothed == pytest.approx(np.array(logs) - max(logs))


def test_batch_means_allow_for_autocorrelation():
    chains = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(200, 8000)))
    errors = standard_error(chains, np.arange(0, 8000, 200))
    assert errors.mean() == pytest.approx(1 / (1 - 0.8) / np.sqrt(8000), rel=0.05)


def test_the_limit_on_pareto_k_is_lower_for_few_draws():
    assert [pareto_k_limit(n) for n in (100, 1000, 40_000)] == pytest.approx([0.5, 2 / 3, 0.7])


def test_r_hat_and_effective_sizes_are_those_of_arviz():
    series = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(3, 4, 1001)))
    series[1, 0] += 0.5
    series[2, 1] *= 2
    r_hat, bulk, tail = measure(series)
    assert r_hat == pytest.approx(array_stats.rhat(series), abs=1e-3)
    assert bulk == pytest.approx(array_stats.ess(series, method="bulk"), rel=0.03)
    assert tail == pytest.approx(array_stats.ess(series, method="tail", prob=(0.05, 0.95)), rel=0.1)


HERDS = pd.DataFrame(
    {"g": np.arange(24) % 6, "y": np.arange(24) * 5 % 6 + np.arange(24) % 4, "n": 12}
)
ONE_TERM = {"prior": "none", "curve": "(1 | g)"}


@pytest.fixture
def several_teams(monkeypatch):
    monkeypatch.setattr(ensemble, "BATCH_CELLS", 140)


def test_sparse_gives_the_same_draws_on_any_number_of_cores(several_teams):
    one, three = (fit(HERDS, BINOMIAL, ONE_TERM, jobs=jobs, draws=202)[0] for jobs in (1, 3))
    assert one.draws == 204
    for name, draws in one.parameters.items():
        assert np.array_equal(draws, three.parameters[name])


def test_ctrl_c_stops_every_thread_of_sparse(several_teams, monkeypatch):
    step, steps = ChainBatch.step, []

    def counted(team):
        steps.append(team)
        if len(steps) == 200:
            signals.raise_signal(signals.SIGINT)
        return step(team)

    monkeypatch.setattr(ChainBatch, "step", counted)
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        fit(HERDS, BINOMIAL, ONE_TERM, jobs=2, draws=1_000_000)
    assert threading.active_count() == threads
    assert len(steps) < 20_000


def test_auto_goes_on_from_an_engine_that_fails_its_checks(monkeypatch):
    fit_with = registry._fit_with

    def spoiled(name, model, settings):
        posterior = fit_with(name, model, settings)
        return replace(posterior, diagnostics=Diagnostics(5)) if name == "direct" else posterior

    monkeypatch.setattr(registry, "_fit_with", spoiled)
    assert fit(HERDS, BINOMIAL, {}, engine="auto", draws=800)[0].engine == "sparse"


def test_a_model_too_dense_for_sparse_goes_to_nuts_and_its_remedy_says_so(monkeypatch):
    fit_with = registry._fit_with
    monkeypatch.setattr(ordering, "LARGEST_CORNER", 0)
    with pytest.raises(FitError, match="cannot afford") as refusal:
        fit(HERDS, BINOMIAL, ONE_TERM)
    assert "`auto`" in refusal.value.problems[0].remedy

    def without_compiling(name, model, settings):
        if name != "pymc":
            return fit_with(name, model, settings)
        raise LookupError(name)

    monkeypatch.setattr(registry, "_fit_with", without_compiling)
    with pytest.raises(LookupError, match="pymc"):
        fit(HERDS, BINOMIAL, ONE_TERM, engine="auto")


def test_auto_hands_no_large_table_to_nuts(monkeypatch):
    monkeypatch.setattr(ordering, "LARGEST_CORNER", 0)
    smaller = replace(registry.ENGINES["pymc"], most_rows=len(HERDS) - 1)
    monkeypatch.setitem(registry.ENGINES, "pymc", smaller)
    with pytest.raises(FitError, match="cannot afford"):
        fit(HERDS, BINOMIAL, ONE_TERM, engine="auto")
