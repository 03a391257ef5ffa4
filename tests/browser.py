"""A headless Chromium, driven over a pipe through its DevTools protocol."""

import base64
import itertools
import json
import os
import select
import subprocess

_PATIENCE_SECONDS = 120
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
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

    def open(self, path, width, medium="screen"):
        self.resize(width)
        self.call("Emulation.setEmulatedMedia", media=medium)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self._receive())

    def resize(self, width):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    @property
    def requests(self):
        sent = [event for event in self.events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]

    def ask(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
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
