"""What the tests of the PyMC and Bambi models share."""

import arviz as az
import numpy as np
import pandas as pd
import pytensor
from fitting import COBB
from scipy import stats

from bayesspec.engines.nuts.coordinates import Coordinates
from bayesspec.engines.nuts.density import log_density
from bayesspec.model.arrays import NUMPY
from bayesspec.model.parameters import COEFFICIENTS, LATENT, linear_predictor
from bayesspec.model.priors.prior import Prior

ROWS = COBB.iloc[::2].assign(
    half=list("xy") * 6,
    rival=list("bcacabbcacab"),
    day=pd.date_range("2024-01-01", periods=12, freq="9D"),
    code=[1.5, 2, 10] * 4,
    hidden=lambda rows: rows.H.astype(str).mask(rows.H < 120, "few"),
    n=[1, 3, 2] * 4,
    stars=[1, 2, 4, 4, 2, 5, 1, 4, 5, 5, 2, 4],
    some=lambda rows: rows.H * (rows.age % 3 > 0),
    share=lambda rows: (rows.H / rows.AB).round(3),
    sided=lambda rows: ["<0.3", ">0.38", *rows.share[2:].astype(str)],
    ranged=lambda rows: [*rows.sided[:-1], "0.3-0.35"],
)
HIDDEN = {"ranges": {"few": [30, 125]}}


def evaluator(inputs, outputs):
    mode = pytensor.compile.Mode(linker="py", optimizer="minimum_compile")
    return pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore")


def log_prior(belief, x):
    return belief.log_density(NUMPY, x).sum() if isinstance(belief, Prior) else 0.0


def log_latent(term, parameters, lkj):
    """From the term's precision matrix, which the builders do not use."""
    size = term.size * len(term.effects)
    precision = np.zeros((size, size))
    precision[term.pattern] = term.precision(parameters)[0][:, 0]
    covariance = np.linalg.inv(precision + np.triu(precision, 1).T)
    values = np.concatenate([parameters[effect.name][:, 0] for effect in term.effects])
    root = np.linalg.cholesky(covariance)
    total = stats.norm.logpdf(np.linalg.solve(root, values)).sum() - np.log(np.diag(root)).sum()
    if term.correlation:
        matrix = np.eye(len(term.effects))
        matrix[np.triu_indices(len(matrix), 1)] = parameters[term.correlation][:, 0]
        total += (lkj - 1) * np.linalg.slogdet(matrix + np.triu(matrix, 1).T)[1]
    return total


def log_posterior(model, parameters):
    """Of `Parameters` themselves, as the NumPy engines have it."""
    priors, evidence, family = model.priors, model.evidence, model.family
    total = sum(map(log_prior, priors.coefficients, parameters[COEFFICIENTS]))
    total += sum(log_prior(belief, parameters[name]) for name, belief in priors.scales.items())
    total += sum(log_prior(belief, parameters[name]) for name, belief in priors.formulas.items())
    for term in model.curve.latents:
        total += log_latent(term, parameters, priors.correlations.get(term.correlation))
    eta = linear_predictor(model.curve, evidence.design, parameters)
    if LATENT not in parameters:
        return total + evidence.log_likelihood(eta, parameters).sum()
    true = parameters[LATENT]
    total += family.log_density(NUMPY, true, eta, evidence.scales(parameters)).sum()
    return total + evidence.log_likelihood(true, parameters, given_true=True).sum()


def discrepancies(model, target):
    """At random coordinates: NUTS's log density, less the posterior's and the map's Jacobian."""
    frame = Coordinates(model, target.has_rows)
    total = log_density(target.built, target.read(frame.values)) + frame.log_jacobian
    parameters = dict(frame.parameters)
    if target.has_rows and LATENT not in parameters:  # Bambi samples normal true values.
        columns = {name: x[:, None] if x.ndim else x for name, x in parameters.items()}
        eta = linear_predictor(model.curve, model.evidence.design, columns)[:, 0]
        parameters[LATENT] = eta + frame.values["true_distance"]
    height, mapped = evaluator(frame.parts, total), evaluator(frame.parts, [*parameters.values()])
    size, rng = sum(frame.sizes), np.random.default_rng(0)

    def parts(point):
        return np.split(point, np.cumsum(frame.sizes)[:-1])

    def flat(point):
        return np.concatenate(mapped(*parts(point)), axis=None)

    for point in rng.normal(size=(2, size)):
        at = flat(point)
        jacobian = np.array([(flat(point + step) - at) / 1e-6 for step in 1e-6 * np.eye(size)])
        found = {k: x[..., None] for k, x in zip(parameters, mapped(*parts(point)), strict=True)}
        expected = log_posterior(model, found) + np.linalg.slogdet(jacobian[:, jacobian.any(0)])[1]
        yield height(*parts(point)) - expected


def as_fitted(built, tree):
    """A trace as `fit` would give it, with the intercept moved to where predictors are zero."""
    return built.backend._clean_results(tree, omit_offsets=True, include_response_params=False)


def one_draw(built, values):
    """A posterior that has only these values of the model's free variables, as `fit` keeps it."""
    model = built.backend.model
    kept = [
        each for each in model.deterministics if each.name not in built.family.likelihood.params
    ]
    variables = [*model.free_RVs, *kept]
    given = {variable: values[variable.name] for variable in model.free_RVs}
    found = pytensor.function(
        [], pytensor.graph.clone_replace(variables, given, rebuild_strict=False)
    )()
    draws = {v.name: x[None, None] for v, x in zip(variables, found, strict=True)}
    dims = {name: list(dims) for name, dims in model.named_vars_to_dims.items()}
    coords = {name: list(labels) for name, labels in model.coords.items()}
    return as_fitted(built, az.from_dict({"posterior": draws}, coords=coords, dims=dims))
