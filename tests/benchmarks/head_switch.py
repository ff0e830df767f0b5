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
# Each time runs to the end of the next frame, when the change is on screen.
TIMER = """plot => {
    let start;
    document.addEventListener("mouseup", event => start = event.timeStamp, {once: true, capture: true});
    const painted = done => requestAnimationFrame(
        () => scheduler.postTask(() => done(performance.now() - start), {priority: "user-blocking"}));
    window.timed = Promise.all([
        new Promise(done => new MutationObserver((_, watch) => { watch.disconnect(); painted(done); })
            .observe(plot.querySelector(".heatmaplayer"), {childList: true, attributes: true, subtree: true})),
        new Promise(done => plot.once("plotly_afterplot", () => painted(done))),
    ]);
}"""
LISTENER = """() => { window.messages = [];
    jupyterapp.shell.currentWidget.sessionContext.session.kernel.iopubMessage.connect((_, m) => messages.push(m)); }"""
RECEIVED = "JSON.stringify(messages.splice(0)).length"

if __name__ == "__main__":
    if not driving.browser_path():
        sys.exit(print(f"Not run: {driving.NO_BROWSER}."))
    with tempfile.TemporaryDirectory() as folder, driving.jupyter_lab(folder) as address, driving.chromium() as browser:
        driving.write_notebook(Path(folder) / "switch.ipynb", NOTEBOOK)
        page, times, sizes = driving.watched_page(browser), [], []
        driving.open_notebook(page, address("switch.ipynb"))
        driving.run_all(page)
        heat, overview = driving.plot(page, "attention"), driving.plot(page, "overview")
        page.evaluate(LISTENER)
        assert heat.evaluate("plot => plot.data[0].x.length") == TOKENS
        for layer, head in random.Random(0).sample([(a, b) for a in range(12) for b in range(12)], CLICKS):
            place = driving.point_at(overview, layer, head)
            page.wait_for_timeout(500)
            heat.evaluate(TIMER)
            page.mouse.click(*place)
            times.append(page.evaluate("window.timed"))
            assert heat.locator(".gtitle").text_content().endswith(f"layer {layer + 1}, head {head + 1}")
            page.wait_for_timeout(300)
            sizes.append(page.evaluate(RECEIVED))
    parts = ["weights, outlines and title", "colour bar, legend and hover too"]
    for part, (low, median, high) in zip(parts, np.quantile(times, [0, 0.5, 1], axis=0).T, strict=True):
        print(f"{CLICKS} switches, {part}: median {median:.0f} ms, from {low:.0f} to {high:.0f}.")
    print(f"Sent per switch: {np.median(sizes) / 1000:.0f} kB. All heads would be {144 * TOKENS**2 * 4 / 1000:.0f} kB.")
    sys.exit(bool(np.median(times, axis=0)[0] > TARGET))
