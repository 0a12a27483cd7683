"""One small way to drive a page: in Chromium (Playwright), Firefox (BiDi) and WebKit (WebDriver).

Playwright needs its own builds of Firefox and WebKit, so those that users have are spoken to
directly.
"""

import json
import os
import re
import socket
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from io import BytesIO
from itertools import count

import pytest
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

    def reload(self):
        self._reload()
        self.wait_for("html.is-ready")

    def fill(self, selector, text):
        """As an input method enters text, all at once."""
        field = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(
            f"({field}.value = {json.dumps(text)}, {field}.dispatchEvent(new Event('input')))"
        )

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
    def __init__(self, browser, has_scripts, **device):
        self.page = browser.new_page(java_script_enabled=has_scripts, **device)
        self.has_scripts, self.problems = has_scripts, []
        self.page.on("request", self._requested)
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda what: self.problems.append(what))

    def _requested(self, request):
        if not request.url.startswith(("file:", "data:")):
            self.problems.append(request.url)

    def go(self, url):
        self.page.goto(url)

    def _reload(self):
        self.page.reload()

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


class ActingTab(Tab):
    """Both versions of WebDriver describe a reader's actions alike."""

    def click_at(self, x, y):
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *presses])

    def press(self, *keys):
        values = [KEYS.get(key, key) for key in keys]
        self._act("key", [{"type": t, "value": v} for v in values for t in ("keyDown", "keyUp")])


class FirefoxTab(ActingTab):
    def __init__(self, line, has_scripts):
        self.has_scripts = has_scripts
        self.line, self.ids, self.problems = line, count(1), []
        self.send("session.new", capabilities={})
        self.send(
            "session.subscribe", events=["log.entryAdded", "browsingContext.userPromptOpened"]
        )
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        number = next(self.ids)
        self.line.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.line.recv(PATIENCE))).get("id") != number:
            self.problems.append(reply)
        assert reply["type"] == "success", reply
        return reply["result"]

    def go(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def _reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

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

    def pdf(self):
        return b64decode(self.send("browsingContext.print", context=self.context)["data"])


class WebKitTab(ActingTab):
    """Its driver has no log, so of the problems only errors after loading and alerts are seen."""

    has_scripts = True

    def __init__(self, port):
        self.port, self.problems, self.session = port, [], "/session"
        self.session += "/" + self.send("", capabilities={})["sessionId"]

    def send(self, path, method="POST", **params):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, self.session + path, json.dumps(params))
        with connection.getresponse() as reply:
            value = json.load(reply)["value"]
        connection.close()
        assert reply.status == 200, value
        return value

    def go(self, url):
        self.send("/url", url=url)
        self.evaluate("(window.errors = [], onerror = (message) => void errors.push(message), 0)")

    def _reload(self):
        self.send("/refresh")

    def resize(self, width):
        if self.evaluate("outerWidth") != width:
            self.send("/window/rect", width=width, height=860)

    def evaluate(self, expression):
        script = f"return JSON.stringify([({expression}) ?? null, window.errors?.splice(0) ?? []])"
        value, errors = json.loads(self.send("/execute/sync", script=script, args=[]))
        self.problems += errors
        return value

    def _act(self, kind, actions):
        self.send("/actions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def pdf(self):
        pytest.skip("WebKit's driver cannot print")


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
            with connect(f"{address[0]}/session", max_size=None, proxy=None) as line:
                yield FirefoxTab(line, has_scripts)
        finally:
            firefox.terminate()


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def webkit_tab(driver, xvfb):
    """WebKit has no headless mode, so it gets a screen of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    screen = [xvfb, "-displayfd", "1", "-screen", "0", "1400x1000x24"]
    with running(*screen, stdout=subprocess.PIPE) as server:
        display = {"DISPLAY": f":{server.stdout.readline().strip()}", "GDK_BACKEND": "x11"}
        with running(driver, f"--port={port}", env=os.environ | display):
            wait_for_port(port)
            tab = WebKitTab(port)
            try:
                yield tab
            finally:
                tab.send("", "DELETE")


def wait_for_port(port):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
