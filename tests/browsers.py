"""What the tests of pages share: a watched page, a proxy, and the keyboard."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

MARKUP = '<img src=x onerror="alert(1)">$x$"\''
PHONE = {"width": 390, "height": 700}
_FAILED_REQUEST = re.compile(r"Failed to load resource: (?:.* status of (\d+)|net::(\w+))")


@contextmanager
def watched(browser, url, **options):
    """A page that must log no error, and load nothing from another host.

    Chromium logs each refusal too, so a test lists the statuses that it provokes in `page.allowed`.
    """
    page, faults = browser.new_page(base_url=url, **options), []
    page.allowed, origin = set(), re.match(r"http://[^/]+", url)[0]

    def note(message):
        failed = _FAILED_REQUEST.match(message.text)
        if message.type == "error" and not (failed and (failed[2] or failed[1]) in page.allowed):
            faults.append(message.text)

    def check(request):
        if not re.sub(r"//[^/]*@", "//", request.url).startswith((origin, "data:", "blob:")):
            faults.append(request.url)

    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", check)
    try:
        yield page
    finally:
        page.close()
    assert faults == []


@contextmanager
def proxy(api, prefix):
    """Serves `api` under `prefix` alone, which it strips. Gives its URL, with a last slash."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = api.call(self.command, self.path.removeprefix(prefix), body, self.headers)
            self.send_response_only(reply.status)
            for name, value in reply.headers.items():
                if name not in ("Transfer-Encoding", "Connection"):
                    self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(reply.body)

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        finally:
            server.shutdown()


def press(page, target, key="Enter"):
    """Reach an element with Tab alone, and press a key on it."""
    target.wait_for()
    page.wait_for_load_state()
    for _ in range(100):
        if target.evaluate("element => element === document.activeElement"):
            return page.keyboard.press(key)
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def rows(page, table="table"):
    """The text of each cell below the header."""
    page.locator(f"{table} tbody tr").first.wait_for()
    return page.locator(f"{table} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    )


def texts_of(svg):
    root = ElementTree.fromstring(svg)
    assert not root.findall(".//{*}script")
    return ["".join(text.itertext()) for text in root.findall(".//{*}text")]


def plotted(page):
    """The words in the plot that the page has chosen for its width."""
    image = page.locator("img.plot")
    source = image.evaluate("image => image.decode().then(() => image.currentSrc)")
    return texts_of(page.request.get(source).body())
