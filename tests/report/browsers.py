"""One small way to drive a page, in Chromium (Playwright) and in Firefox (WebDriver BiDi).

Playwright needs its own build of Firefox, so the one that users have is spoken to directly.
"""

import json
import re
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager
from io import BytesIO
from itertools import count

from pypdf import PdfReader

KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "ArrowDown": "\ue015"}
PATIENCE = 60


class Tab:
    """`problems` has every error, console message, dialog and request for anything else."""

    def open(self, file, fragment="", width=1200):
        self.resize(width)
        self.go("about:blank")
        self.go(file.as_uri() + fragment)
        if self.has_scripts:
            self.wait_for("html.is-ready")
        return self

    def each(self, selector, expression):
        """The value of an expression in `e`, for each such element that can be seen."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "e.innerText")]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def wait_for(self, selector, present=True):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        self.wait_until(f"{'' if present else '!'}{found}.some(e => e.checkVisibility())")

    def wait_until(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not self.evaluate(expression):
            assert not self.problems
            assert time.monotonic() < deadline, expression
            time.sleep(0.02)

    def click(self, selector, text=""):
        wanted = f"e.textContent.includes({json.dumps(text)})"
        centre = "(e.scrollIntoView({block: 'center'}), e.getClientRects()[0].toJSON())"
        at = self.each(selector, wanted).index(True)
        box = self.evaluate(
            f"(e => {centre})([...document.querySelectorAll({json.dumps(selector)})]"
            f".filter(e => e.checkVisibility())[{at}])"
        )
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def printed(self):
        pages = PdfReader(BytesIO(self.pdf())).pages
        return " ".join(" ".join(page.extract_text() for page in pages).split())


class ChromiumTab(Tab):
    def __init__(self, browser, has_scripts):
        self.page = browser.new_page(java_script_enabled=has_scripts)
        self.has_scripts, self.problems = has_scripts, []
        self.page.on("request", self._requested)
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda what: self.problems.append(what))

    def _requested(self, request):
        if not request.url.startswith(("file:", "data:")):
            self.problems.append(request.url)

    def go(self, url):
        self.page.goto(url)

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def click_at(self, x, y):
        self.page.mouse.click(x, y)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def pdf(self):
        return self.page.pdf()


class FirefoxTab(Tab):
    def __init__(self, socket, has_scripts):
        self.has_scripts = has_scripts
        self.socket, self.ids, self.problems = socket, count(1), []
        self.send("session.new", capabilities={})
        self.send(
            "session.subscribe", events=["log.entryAdded", "browsingContext.userPromptOpened"]
        )
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        number = next(self.ids)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            self.problems.append(reply)
        assert reply["type"] == "success", reply
        return reply["result"]

    def go(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def resize(self, width):
        size = {"width": width, "height": 800}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)

    def evaluate(self, expression):
        found = self.send(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self.context},
            awaitPromise=False,
        )
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])

    def click_at(self, x, y):
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *presses])

    def press(self, *keys):
        values = [KEYS.get(key, key) for key in keys]
        self._act("key", [{"type": t, "value": v} for v in values for t in ("keyDown", "keyUp")])

    def pdf(self):
        return b64decode(self.send("browsingContext.print", context=self.context)["data"])


@contextmanager
def chromium(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def firefox_tab(program, profile, has_scripts):
    from websockets.sync.client import connect

    setting = f'user_pref("javascript.enabled", {json.dumps(has_scripts)});'
    (profile / "user.js").write_text(setting)
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as firefox:
        try:
            address = next(filter(None, (re.search(r"ws://\S+", line) for line in firefox.stderr)))
            with connect(f"{address[0]}/session", max_size=None, proxy=None) as socket:
                yield FirefoxTab(socket, has_scripts)
        finally:
            firefox.terminate()
