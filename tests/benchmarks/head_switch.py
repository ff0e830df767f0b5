"""From a click on the overview to the drawn head, in real JupyterLab: bert-base-cased, 12 x 12 heads, 128 tokens."""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "browser"))
import driving

TOKENS, CLICKS, TARGET = 128, 40, 100
NOTEBOOK = f"""
from polyprobe import data, encoders, views
encoder = encoders.load("google-bert/bert-base-cased")
# Our examples run together under one root, with both trees, so that every overlay is drawn.
words, heads, spans = [], [], set()
for tree in data.examples() * 2:
    if len(encoder.encode([words + tree.words], [0])[0].tokens) <= {TOKENS}:
        heads += [head + len(words) if head else (heads.index(0) + 1 if words else 0) for head in tree.heads]
        spans |= {{(first + len(words), last + len(words)) for first, last in tree.spans}}
        words += tree.words
while len(encoder.encode([words], [0])[0].tokens) < {TOKENS}:
    words, heads = [*words, "."], [*heads, heads.index(0) + 1]
views.attention_explorer(encoder, [data.Sentence(words, ["X"] * len(words), heads, frozenset(spans))])
"""
# The frame after the one in which plotly has finished is the first that is certainly on screen.
TIMER = """plot => { window.timed = new Promise(done => {
    let start;
    document.addEventListener("mouseup", event => start = event.timeStamp, {once: true, capture: true});
    plot.once("plotly_afterplot", () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))));
}); }"""

if __name__ == "__main__":
    if not driving.browser_path():
        sys.exit(print(f"Not run: {driving.NO_BROWSER}."))
    with tempfile.TemporaryDirectory() as folder, driving.jupyter_lab(folder) as address, driving.chromium() as browser:
        driving.write_notebook(Path(folder) / "switch.ipynb", NOTEBOOK)
        page, received, times, sizes = driving.watched_page(browser), [], [], []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))
        driving.open_notebook(page, address("switch.ipynb"))
        driving.run_all(page)
        heat, overview = driving.plot(page, "attention"), driving.plot(page, "overview")
        assert heat.evaluate("plot => plot.data[0].x.length") == TOKENS
        for layer, head in random.Random(0).sample([(a, b) for a in range(12) for b in range(12)], CLICKS):
            place = driving.point_at(overview, layer, head)
            page.wait_for_timeout(500)
            received.clear()
            heat.evaluate(TIMER)
            page.mouse.click(*place)
            times.append(page.evaluate("window.timed"))
            assert heat.locator(".gtitle").text_content().endswith(f"layer {layer + 1}, head {head + 1}")
            page.wait_for_timeout(300)
            sizes.append(sum(received))
    print(f"{CLICKS} switches: median {np.median(times):.0f} ms, from {min(times):.0f} to {max(times):.0f}.")
    print(f"Sent per switch: {np.median(sizes) / 1000:.0f} kB. All heads would be {144 * TOKENS**2 * 4 / 1000:.0f} kB.")
    sys.exit(bool(np.median(times) > TARGET))
