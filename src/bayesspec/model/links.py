"""The parameters of `categories`, which are those of its links side by side.

Coefficients follow one another in one array. Every other name ends in its category, as `sd(g)[HR]`.
"""

from collections.abc import Mapping, Sequence

from bayesspec.model.priors.hyperpriors import Hyperpriors


def tagged[T](named: Mapping[str, Mapping[str, T]]) -> dict[str, T]:
    """From each category's values by name."""
    return {f"{name}[{category}]": x for category, own in named.items() for name, x in own.items()}


def untagged[T](named: Mapping[str, T], category: str) -> dict[str, T]:
    tag = f"[{category}]"
    return {name.removesuffix(tag): x for name, x in named.items() if name.endswith(tag)}


def of_links(each: Mapping[str, Hyperpriors]) -> Hyperpriors:
    return Hyperpriors(
        coefficients=tuple(belief for own in each.values() for belief in own.coefficients),
        scales=tagged({category: own.scales for category, own in each.items()}),
        correlations=tagged({category: own.correlations for category, own in each.items()}),
        stated=next(iter(each.values())).stated,
        formulas=tagged({category: own.formulas for category, own in each.items()}),
    )


def of_link(priors: Hyperpriors, categories: Sequence[str], position: int) -> Hyperpriors:
    width, category = len(priors.coefficients) // len(categories), categories[position]
    return Hyperpriors(
        coefficients=priors.coefficients[position * width : (position + 1) * width],
        scales=untagged(priors.scales, category),
        correlations=untagged(priors.correlations, category),
        stated=priors.stated,
        formulas=untagged(priors.formulas, category),
    )
