"""All that a page can show a reader: its text, its labels, and what its script is given."""

import base64
import json
import re
import zlib

from selectolax.lexbor import LexborHTMLParser

LABELS = ("title", "alt", "placeholder", "aria-label")
UNSEEN = ("name", "keys", "shape")  # in the payload: the parts of an address, and a mark's kind
TICK_CLASSES = re.compile(r"(not-\w ?)+")


def texts_of(html):
    """Without code, which is the same in every language."""
    # A parser keeps a template's content out of the tree.
    page = LexborHTMLParser(html.replace("<template", "<div").replace("</template", "</div"))
    packed = zlib.decompress(base64.b64decode(page.css_first("#payload").text()))
    payload = json.loads(packed[4 : 4 + int.from_bytes(packed[:4], "little")])
    for node in page.css("script, style, code, .equation"):
        node.decompose(recursive=False)
    texts = page.root.text(separator="\n").split("\n")
    texts += [node.attributes[key] for key in LABELS for node in page.css(f"[{key}]")]
    return [text.strip() for text in (*texts, *_strings(payload)) if text and text.strip()]


def _strings(value):
    if isinstance(value, str):
        yield from value.split("\n") if not TICK_CLASSES.fullmatch(value) else ()
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict) and "array" not in value:
        yield from _strings([each for key, each in value.items() if key not in UNSEEN])
