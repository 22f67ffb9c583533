"""Drives the system's Firefox through WebDriver BiDi, which it speaks by itself. Playwright needs a patched build."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests import outside

# The pages are files, so the browser has no business with any host.
OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
}


@contextmanager
def firefox(profile):
    profile.mkdir(parents=True, exist_ok=True)
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in OFFLINE.items())
    (profile / "user.js").write_text("".join(lines))
    command = [outside.program("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(1), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(timeout=120))).get("id") != number:
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, file, width):
        self._send("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": 800})
        self._send("browsingContext.navigate", context=self._tab, url=file.as_uri(), wait="complete")

    def back(self):
        self._send("browsingContext.traverseHistory", context=self._tab, delta=-1)

    def evaluate(self, expression):
        script = {"expression": f"JSON.stringify(({expression}) ?? null)", "awaitPromise": False}
        result = self._send("script.evaluate", target={"context": self._tab}, **script)
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])

    def wait_for(self, file_name):
        """A click or Back returns before its page has loaded."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                if self.evaluate(f"location.pathname.endsWith('{file_name}') && document.readyState == 'complete'"):
                    return
            except AssertionError:  # the old page went away under the script
                pass
            time.sleep(0.05)
        raise TimeoutError(file_name)

    def click(self, selector):
        """With the mouse, in the middle of the element."""
        element = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.evaluate(f"{element}.getBoundingClientRect()")
        move = {"type": "pointerMove", "x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        self._act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, text):
        self._act("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        self._send(
            "input.performActions", context=self._tab, actions=[{"type": device, "id": device, "actions": actions}]
        )
