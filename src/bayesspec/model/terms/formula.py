"""Read a curve's formula into its common terms, offsets and latent terms."""

from dataclasses import replace

from bayesspec.data.table import Table
from bayesspec.errors import Mistakes
from bayesspec.language.arguments import bind
from bayesspec.language.nodes import Call, Node, Operation
from bayesspec.model.terms.algebra import Formula, LatentSpec, Terms, plain, sum_of_terms, summands
from bayesspec.model.terms.columns import columns_in
from bayesspec.model.terms.groups import Grouping, Versus
from bayesspec.model.terms.latent import LatentTerm
from bayesspec.model.terms.processes import Drift, Walk
from bayesspec.model.terms.smooth import Penalised, Season, Smooth

LATENT_TERMS: dict[str, type[LatentTerm]] = {
    term.kind: term for term in (Smooth, Season, Grouping, Versus, Walk, Drift)
}


def read_formula(node: Node, table: Table) -> Formula:
    common: list[Node] = []
    latents: list[LatentSpec] = []
    offsets, mistakes = [], Mistakes()
    for part in summands(node):
        with mistakes.noted():
            if specs := read_latent(part, table):
                latents += specs
                if specs[0].kind == Smooth.kind and specs[0].along and isinstance(part, Call):
                    straight = (specs[0].along.subject,)
                    common.append(replace(part, function="I", arguments=straight, keywords=()))
            elif isinstance(part, Call) and part.function == "offset":
                offsets.append(plain(bind(part, ["x"])["x"]))
            else:
                common.append(part)
    terms = sum_of_terms(common, table, mistakes)
    mistakes.raise_any()
    if not (terms.has_intercept or terms.terms or latents):
        remedy = "remove the `0 +`; to hold the level at zero, give `intercept: 0` in `hyperpriors`"
        raise node.mistake("this curve has no intercept and no term", remedy)
    for spec in [spec for spec in latents if issubclass(LATENT_TERMS[spec.kind], Penalised)]:
        if spec.by and not _has_levels(spec, terms, latents, table):
            latents.append(LatentSpec(Grouping.kind, spec.written, spec.by, Terms(True, ())))
    in_order = sorted(dict.fromkeys(latents), key=lambda spec: [*LATENT_TERMS].index(spec.kind))
    return Formula(terms, tuple(offsets), tuple(in_order))


def _has_levels(spec: LatentSpec, common: Terms, latents: list[LatentSpec], table: Table) -> bool:
    """Whether a factor or a group term gives each of the term's groups a level, as bends do not."""
    factors = [{n for p in term.pieces for n in columns_in(p, table)} for term in common.terms]
    groups = [{*own.columns(table)} for own in latents if own.varying and own.varying.has_intercept]
    return {*spec.columns(table)} in [*factors, *groups]


def read_latent(node: Node, table: Table) -> list[LatentSpec]:
    """The latent terms that one summand stands for; none, if it is of another kind."""
    match node:
        case Operation("|" | "||"):
            return Grouping.read(node, table)
        case Call(function) if function in LATENT_TERMS and function != Grouping.kind:
            return LATENT_TERMS[function].read(node, table)
    return []
