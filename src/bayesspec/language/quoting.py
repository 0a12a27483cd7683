"""How an expression spells a column's name, a text and a truth value."""

TRUTHS = {"false": 0.0, "true": 1.0}


def quote_name(name: str) -> str:
    """A column's name as an expression must spell it."""
    is_reserved = name.lower() in {"and", "or", "not", "in", "true", "max", "min"}
    return name if name.isidentifier() and not is_reserved else f"`{name}`"


def quote_text(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def as_code(text: str) -> str:
    """In backticks, by which prose marks code, unless the text already quotes a name in them."""
    return text if "`" in text else f"`{text}`"
