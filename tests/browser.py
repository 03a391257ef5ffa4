"""Headless browsers: Chromium through its DevTools protocol, and Firefox through WebDriver BiDi."""

import base64
import itertools
import json
import os
import re
import select
import subprocess
from contextlib import ExitStack

from websockets.sync.client import connect

_PATIENCE_SECONDS = 120
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-back-forward-cache",  # Back then loads a page afresh, which is the harder case.
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]


class Browser:
    """``requests`` lists every address that the open page asked for."""

    def __init__(self, program, profile):
        # Chromium listens on descriptor 3 and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        flags = [*_FLAGS, f"--user-data-dir={profile}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)  # As root it will not start otherwise.
        self.process = subprocess.Popen(
            [*shell, program, *flags, "about:blank"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unread, self.events, self.numbers, self.session = b"", [], itertools.count(1), {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        self.call("Page.enable")
        self.call("Network.enable")
        # The page's own policy would hide a failure to escape.
        self.call("Page.setBypassCSP", enabled=True)

    def open(self, path, width, medium="screen", height=900):
        self.resize(width, height)
        self.call("Emulation.setEmulatedMedia", media=medium)
        self._load("Page.navigate", url=path.as_uri())

    def go(self, address):
        self._load("Page.navigate", url=address)

    def reload(self):
        self._load("Page.reload")

    def back(self):
        history = self.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self._load("Page.navigateToHistoryEntry", entryId=entry["id"])

    def type(self, text):
        for letter in text:
            self.call("Input.dispatchKeyEvent", type="keyDown", text=letter)

    def _load(self, method, **parameters):
        self.events.clear()
        self.call(method, **parameters)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self._receive())

    def resize(self, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    @property
    def requests(self):
        sent = [event for event in self.events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]

    def ask(self, expression):
        settings = {"returnByValue": True, "awaitPromise": True, "userGesture": True}
        answer = self.call("Runtime.evaluate", expression=expression, **settings)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def printed(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def call(self, method, **parameters):
        request = {"id": next(self.numbers), "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self._receive()):
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def close(self):
        self.process.stdin.close()  # Chromium ends when its pipe does.
        try:
            self.process.wait(_PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def _receive(self):
        while b"\0" not in self.unread:
            is_ready = select.select([self.process.stdout], [], [], _PATIENCE_SECONDS)[0]
            chunk = os.read(self.process.stdout.fileno(), 2**20) if is_ready else b""
            assert chunk, "Chromium has stopped answering."
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)


class Firefox:
    """The same methods as far as the calculator's tests need them."""

    def __init__(self, program, profile):
        (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')
        flags = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        self.process = subprocess.Popen(
            [program, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        address = next(
            found[0] for line in self.process.stderr if (found := re.search(r"ws://\S+", line))
        )
        self.exits, settings = ExitStack(), {"max_size": None, "ping_interval": None, "proxy": None}
        self.socket = self.exits.enter_context(connect(f"{address}/session", **settings))
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")

    def open(self, path, width, height=900):
        self.call(
            "browsingContext.setViewport", viewport={"width": width, "height": height}, **self.tab
        )
        self.go(path.as_uri())

    def go(self, address):
        self.call("browsingContext.navigate", url=address, wait="complete", **self.tab)

    def reload(self):
        self.call("browsingContext.reload", wait="complete", **self.tab)

    def back(self):
        self.call("browsingContext.traverseHistory", delta=-1, **self.tab)

    def type(self, text):
        keys = [{"type": way, "value": letter} for letter in text for way in ("keyDown", "keyUp")]
        self.call(
            "input.performActions",
            actions=[{"type": "key", "id": "k", "actions": keys}],
            **self.tab,
        )

    def ask(self, expression):
        wrapped = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        settings = {"target": self.tab, "awaitPromise": True, "userActivation": True}
        answer = self.call("script.evaluate", expression=wrapped, **settings)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def call(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        message = json.loads(self.socket.recv(_PATIENCE_SECONDS))
        assert message["type"] == "success", message
        return message["result"]

    def close(self):
        try:
            self.call("browser.close")
            self.process.communicate(timeout=_PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self.exits.close()
