"""How Playwright starts each browser, for the tests of the report and of the web pages."""

import shutil

# Chromium would draw its own address bar, as a web page, for every window: a third of a test.
UNUSED = [
    "InitialWebUI",
    "PaintHolding",
    "PreloadTopChromeWebUI",
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
]
# Neither browser can look up a host.
LAUNCHES = {
    "chromium": {
        "executable_path": shutil.which("chromium"),
        "args": [
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--disable-features={','.join(UNUSED)}",
            *(f"--disable-{part}" for part in ("gpu", "quic", "software-rasterizer")),
        ],
    },
    "firefox": {
        "executable_path": shutil.which("firefox-esr") or shutil.which("firefox"),
        "channel": "moz-firefox",  # as Mozilla builds it, driven by WebDriver BiDi
        "firefox_user_prefs": {
            "network.dns.disabled": True,
            "dom.ipc.processPrelaunch.enabled": False,
        },
    },
}
