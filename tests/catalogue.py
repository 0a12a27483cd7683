"""The source's messages. Run this file to bring the Japanese catalogue up to date with them."""

import ast
import io
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po, write_po

SOURCE = Path(__file__).parents[1] / "src" / "bayesspec"
JAPANESE = SOURCE / "report" / "words" / "ja.po"
KEYWORDS = DEFAULT_KEYWORDS | {"Message": None}


def in_python(file, keywords, comment_tags, options):
    """Babel's own method reads tokens, and mistakes a message whose slots hold another."""
    calls = (node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Call))
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        if (name := getattr(call.func, "id", None)) in keywords:
            texts = [each.value if isinstance(each, ast.Constant) else None for each in call.args]
            if texts[0]:
                yield call.lineno, name, tuple(texts), []


def in_source():
    """In the order of the files, so that a section's messages stand together."""
    found, methods = Catalog("ja"), [("**.py", in_python), ("**.html", "jinja2")]
    for file, line, text, _, context in extract_from_dir(SOURCE, methods, keywords=KEYWORDS):
        found.add(text, context=context, locations=[(file, line)])
    return found


def translated():
    with JAPANESE.open("rb") as file:
        return read_po(file)


def update():
    """Adds and prints the messages to translate, and drops those that the source has lost."""
    messages, known, body = in_source(), translated(), io.BytesIO()
    for message in (each for each in messages if each.id):
        old = known.get(message.id, message.context)
        message.string = old.string if old else ("",) if message.pluralizable else ""
        message.flags.clear()
        if not any(message.string):
            print("{}:{}:".format(*message.locations[0]), message.id)
    write_po(body, messages, width=0, no_location=True, omit_header=True)
    header = JAPANESE.read_bytes().partition(b"\n\n")[0]  # Babel's own has blanks for people
    JAPANESE.write_bytes(header + b"\n\n" + body.getvalue().rstrip() + b"\n")


if __name__ == "__main__":
    update()
