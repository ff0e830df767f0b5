"""Real JupyterLab on a loopback port, and headless Chromium to drive it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

NO_BROWSER = "no Chromium or Chrome on PATH; install one, or set BROWSER_PATH"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}
_CELL = """(plot, [trace, row, column]) => {
    const {xaxis, yaxis} = plot._fullData[trace], box = plot.getBoundingClientRect();
    const [x, y] = [xaxis, yaxis].map(name => plot._fullLayout[name[0] + "axis" + name.slice(1)]);
    const scale = box.height / plot._fullLayout.height;
    return [box.left + scale * (x._offset + x.l2p(column)), box.top + scale * (y._offset + y.l2p(row))];
}"""


def browser_path():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return os.environ.get("BROWSER_PATH") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=_QUIET)
        yield browser
        browser.close()


def watched_page(browser, width=1400, **options):
    """A page whose `errors` and `outside` requests are kept. The latter are never sent."""
    page = browser.new_page(viewport={"width": width, "height": 1300}, **options)
    page.errors, page.outside = [], []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))

    def stop(route):
        page.outside.append(route.request.url)
        route.abort()

    page.route(lambda url: url.startswith("http") and urlsplit(url).hostname != "127.0.0.1", stop)
    return page


@contextmanager
def jupyter_lab(folder, environment=None, python=sys.executable):
    """Yields a function from a notebook's path below `folder` to its address."""
    private, token = Path(folder) / ".jupyter", secrets.token_hex(16)
    for name, settings in _SETTINGS.items():
        (file := private / "settings" / f"{name}.jupyterlab-settings").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))
    folders = {"JUPYTER_RUNTIME_DIR": "run", "JUPYTER_CONFIG_DIR": "config", "JUPYTERLAB_SETTINGS_DIR": "settings"}
    folders |= {"JUPYTERLAB_WORKSPACES_DIR": "workspaces", "JUPYTER_DATA_DIR": "data"}
    variables = os.environ | {name: str(private / part) for name, part in folders.items()} | (environment or {})
    command = [python, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly", "--LabApp.news_url=None"]
    with (private / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=variables | {"JUPYTER_TOKEN": token}, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        while not (found := [text for file in private.glob("run/jpserver-*.json") if (text := file.read_text())]):
            assert server.poll() is None, (private / "log").read_text()
            assert time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        port = json.loads(found[0])["port"]
        yield lambda path: f"http://127.0.0.1:{port}/lab/tree/{path}?token={token}&reset"
    finally:
        server.terminate()
        server.wait(60)


def write_notebook(path, *cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells)), metadata={"kernelspec": kernel}), path)


def open_notebook(page, address):
    page.set_default_timeout(120_000)
    page.goto(address)
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
    page.evaluate("window.jupyterapp.shell.collapseLeft()")


def run_all(page):
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    assert not (errors := page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()), errors


def plot(within, name):
    return within.locator(f".polyprobe-{name} .js-plotly-plot").first


def point_at(drawn, row, column, trace=0):
    """Move the real mouse onto a heat map's cell, and return where that is."""
    drawn.scroll_into_view_if_needed()
    x, y = drawn.evaluate(_CELL, [trace, row, column])
    drawn.page.mouse.move(x, y)
    # plotly clicks on what it last hovered over, and hovers at most every 50 ms.
    hovered = "([plot, cell]) => String(plot._hoverdata?.[0].pointNumber) === String(cell)"
    drawn.page.wait_for_function(hovered, arg=[drawn.element_handle(), [row, column]])
    return x, y


def click_cell(drawn, row, column, trace=0):
    drawn.page.mouse.click(*point_at(drawn, row, column, trace))


def type_sentence(explorer, text):
    box = explorer.locator(".polyprobe-sentence input")
    box.fill(text)
    box.press("Enter")
