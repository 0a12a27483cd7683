"""English that can still be translated, for the few texts that are made below `report/`."""

from collections.abc import Callable, Mapping
from typing import Any, Self


class Message(str):
    """English that remembers its template and slots.

    A step's description or a prior's name also stands in errors and in `answers.json`, so it is
    worded where it is made. Without slots, it marks a template for the catalogue.
    """

    template: str
    slots: Mapping[str, Any]

    def __new__(cls, template: str, /, **slots: Any) -> Self:
        made = super().__new__(cls, filled(template, slots))
        made.template, made.slots = template, slots
        return made

    def __getnewargs_ex__(self) -> tuple[tuple[str], Mapping[str, Any]]:
        return (self.template,), self.slots


def filled(template: str, slots: Mapping[str, Any], gettext: Callable[[str], str] = str) -> str:
    """The template with its slots' values, of which a message is translated and a list joined."""

    def shown(value: Any) -> Any:
        if isinstance(value, Message):
            return filled(gettext(value.template), value.slots, gettext)
        return gettext(COMMA.template).join(map(shown, value)) if isinstance(value, list) else value

    return template.format_map({k: shown(v) for k, v in slots.items()}) if slots else template


COMMA = Message(", ")  # between the items of a list
