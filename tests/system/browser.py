"""Headless Chromium with a real pointer and keyboard, through its DevTools protocol on a pair of pipes."""
import base64
import json
import os
import select
import subprocess
from pathlib import Path

from harness import PATIENCE_S

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
           "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"]
KEY_CODES = {"Tab": 9, "Escape": 27, "ArrowRight": 39}


def shown(selector: str) -> str:
    """Chromium calls a shape visible even if its group is not displayed."""
    return (f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter(e => e.checkVisibility() && getComputedStyle(e.closest('g') ?? e).display !== 'none')")


class Browser:
    def __init__(self, profile: Path):
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", "chromium", "--headless", "--disable-gpu",
             "--remote-debugging-pipe", f"--user-data-dir={profile}", *OFFLINE, *sandbox],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            env={**os.environ, "HOME": str(profile)})
        self.unread, self.calls, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE_S)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 16)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown" and "error" not in message, message
        self.events.append(message.get("method"))
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        return message["result"]

    def open(self, page: Path, width: int, scheme: str = "light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        """The expression for each element `e` that the selector finds and the page shows."""
        return self.value(f"{shown(selector)}.map(e => {expression})")

    def point_at(self, selector):
        x, y = self.value(f"""{{
            const e = {shown(selector)}[0];
            e.scrollIntoView({{block: "center"}});
            const box = e.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2]; }}""")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        return {"x": x, "y": y}

    def click(self, selector):
        place = self.point_at(selector)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, key):
        for kind in "rawKeyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEY_CODES[key])

    def type_into(self, selector, text):
        self.value(f"{{ const e = document.querySelector({json.dumps(selector)}); e.focus(); e.select(); }}")
        self.call("Input.insertText", text=text)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
