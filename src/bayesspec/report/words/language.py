"""The reader's language. Every text is a whole English sentence or name, with named slots.

`speaking` sets the language for all that is worded within it, as a web framework does for a
request. docs/contributing.md says how to bring the catalogues up to date.
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, reduce
from gettext import GNUTranslations, NullTranslations
from importlib.resources import files
from typing import Any

from bayesspec.messages import Message, filled


@dataclass(frozen=True)
class Language:
    large_units: tuple[tuple[float, str], ...]  # by which an axis shortens its numbers
    catalogue: str | None = None
    has_plurals: bool = True
    has_capitals: bool = True

    @cached_property
    def translations(self) -> NullTranslations:
        """Compiled on first use, so that no compiled copy can fall behind its source."""
        if self.catalogue is None:
            return NullTranslations()
        from babel.messages.mofile import write_mo
        from babel.messages.pofile import read_po

        compiled = io.BytesIO()
        with (files(__package__) / self.catalogue).open("rb") as source:
            write_mo(compiled, read_po(source))
        return GNUTranslations(io.BytesIO(compiled.getvalue()))


LANGUAGES = {
    "en": Language(((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))),
    "ja": Language(
        ((1e12, "兆"), (1e8, "億"), (1e4, "万")), "ja.po", has_plurals=False, has_capitals=False
    ),
}

_spoken: ContextVar[str] = ContextVar("language", default="en")


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


def spoken() -> Language:
    return LANGUAGES[_spoken.get()]


def _(template: str, /, **slots: Any) -> str:
    """The template in the reader's language. With no slots given, its own stay open."""
    gettext = spoken().translations.gettext
    return filled(gettext(template), slots, gettext)


def ngettext(singular: str, plural: str, count: int, /, **slots: Any) -> str:
    """The form that suits `count`, which is also a slot."""
    own = spoken().translations
    return filled(own.ngettext(singular, plural, count), {"count": count} | slots, own.gettext)


def pgettext(context: str, template: str, /, **slots: Any) -> str:
    """For English that has several meanings."""
    own = spoken().translations
    return filled(own.pgettext(context, template), slots, own.gettext)


def said(text: str) -> str:
    """A `Message` in the reader's language. Any other text is a user's, and is left alone."""
    return _(text.template, **text.slots) if isinstance(text, Message) else text


def sentences(*parts: str) -> str:
    """Those that are not empty, one after another. Not every language puts a space between."""
    whole = [said(part) for part in parts if part] or [""]
    return reduce(lambda a, b: pgettext("sentences", "{first} {second}", first=a, second=b), whole)


def with_aside(text: str, aside: str) -> str:
    """The text, and any aside in brackets."""
    return _("{text} ({aside})", text=text, aside=aside) if aside else said(text)


def with_unit(number: str, unit: str) -> str:
    return _("{number} {unit}", number=number, unit=unit) if unit else number


def from_to(low: str, high: str) -> str:
    return low if low == high else _("{low} to {high}", low=low, high=high)


def all_of(names: Iterable[str]) -> str:
    """Such as "age, year and team"."""
    *others, last = [*names] or [""]
    return _("{names} and {last}", names=others, last=last) if others else last
