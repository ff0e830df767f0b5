// The browser's half of the Plot widget in plot.py. It draws the JSON in the widget's `figure` with plotly.js, and
// tells the kernel about the reader's clicks and zoom. anywidget calls `render`, at the end of this file.

// ---- Loading plotly.js ----
// plotly.js comes from the kernel, once per page. So nothing is fetched, and no notebook stores its 5 MB.

// Each widget gets its own copy of this module, so what all plots of a page share is kept in a global.
globalThis.polyprobe ??= { library: Promise.withResolvers(), asked: false, loaded: false };
const page = globalThis.polyprobe;

// How long to wait for the answer to another plot's request. That plot may have asked a kernel that is gone.
const ASK_AGAIN_AFTER_MS = 5000;

/** Returns a promise of the Plotly object, and asks the kernel for its source if the page does not have it. */
function loadPlotly(model) {
  model.on("msg:custom", (_message, buffers) => {
    if (page.loaded) return;
    const Plotly = runAsModule(new TextDecoder().decode(buffers[0]));
    page.loaded = true;
    page.library.resolve(Plotly);
  });
  const askIfMissing = () => {
    if (!page.loaded) model.send({ library: true });
  };
  setTimeout(askIfMissing, page.asked ? ASK_AGAIN_AFTER_MS : 0);
  page.asked = true;
  return page.library.promise;
}

/** Runs a script and returns its exports. Its `define` is undefined, so that it ignores any AMD loader on the page. */
function runAsModule(source) {
  const module = { exports: {} };
  new Function("module", "define", source)(module);
  return module.exports;
}

// ---- A quick preview of the next head ----
// plotly redraws its axes, legend and colour bar whenever the weights change, which is slow. So when the reader picks
// another head of the same sentence, we first lay a picture of it over the old one, with its outlines and its title.

/** Whether the new figure is a single heat map of weights. It must have the axes of the one that is shown. */
function canPreview(plot, { data, layout }) {
  const hasBinaryWeights = Boolean(data[0]?.z?.bdata && layout.coloraxis);
  return hasBinaryWeights && !layout.xaxis2 && Boolean(plot.querySelector(".heatmaplayer"));
}

/** Lays the new figure over the one that is shown. Returns the SVG group to remove before plotly draws. */
function showPreview(plot, { data, layout }) {
  const preview = svgElement("g", { class: "preview", transform: cellsToPixels(plot) });
  plot.querySelector(".heatmaplayer").appendChild(preview);
  preview.append(weightsImage(data[0], layout.coloraxis));
  for (const shape of layout.shapes) {
    if (shape.visible !== "legendonly") preview.append(outline(shape));
  }
  for (const oldOutline of plot.querySelectorAll(".shapelayer path")) {
    oldOutline.remove();
  }
  plot.querySelector(".gtitle").textContent = unescapeHtml(layout.title.text);
  return preview;
}

/** The SVG transform from columns and rows to pixels, at the reader's present zoom. */
function cellsToPixels(plot) {
  const x = axisMapping(plot._fullLayout.xaxis);
  const y = axisMapping(plot._fullLayout.yaxis);
  return `matrix(${x.pixelsPerCell} 0 0 ${y.pixelsPerCell} ${x.origin} ${y.origin})`;
}

function axisMapping(axis) {
  // `l2p` gives the pixel of a coordinate. It rounds, so we measure over many cells.
  const cells = 100;
  const origin = axis.l2p(0);
  return { origin, pixelsPerCell: (axis.l2p(cells) - origin) / cells };
}

/** An SVG image of a heat map, with one pixel for each cell. */
function weightsImage(heatMap, colourAxis) {
  return svgElement("image", {
    x: -0.5,
    y: -0.5,
    width: heatMap.x.length,
    height: heatMap.y.length,
    style: "image-rendering: pixelated",
    href: paintWeights(heatMap.z, colourAxis),
  });
}

/** Paints weights [row, column], which come in plotly's binary form, and returns the picture as a data URL. */
function paintWeights({ bdata, shape }, { colorscale, cmax }) {
  const [rows, columns] = shape.split(",").map(Number);
  const weights = decodeFloats(bdata);
  const stops = colorscale.map(([_position, colour]) => parseRgb(colour)); // our scales space their stops evenly
  const lastStop = stops.length - 1;

  const image = new ImageData(columns, rows); // four bytes for each cell: red, green, blue and opacity
  image.data.fill(255);
  for (let cell = 0; cell < weights.length; cell++) {
    // A weight's colour is a blend of the two stops on either side of its position on the scale.
    const position = Math.min(weights[cell] / cmax, 1) * lastStop;
    const stopBelow = Math.min(Math.floor(position), lastStop - 1);
    const lighter = stops[stopBelow];
    const darker = stops[stopBelow + 1];
    const blend = position - stopBelow;
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * cell + channel] = lighter[channel] + blend * (darker[channel] - lighter[channel]);
    }
  }

  const canvas = document.createElement("canvas");
  canvas.width = columns;
  canvas.height = rows;
  // `willReadFrequently` keeps the canvas off the GPU, from which it would have to be copied back at once.
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function decodeFloats(base64) {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < characters.length; index++) {
    bytes[index] = characters.charCodeAt(index);
  }
  return new Float32Array(bytes.buffer);
}

/** From "rgb(8,48,107)" to [8, 48, 107]. */
function parseRgb(colour) {
  return colour.match(/\d+/g).map(Number);
}

/** An SVG path that looks like one of plotly's shapes. The transform to pixels leaves the width of its line alone. */
function outline({ path, line }) {
  return svgElement("path", {
    d: path,
    fill: "none",
    "vector-effect": "non-scaling-stroke",
    stroke: line.color,
    "stroke-width": line.width,
    "stroke-dasharray": line.dash ?? "none",
  });
}

function svgElement(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) {
    element.setAttribute(key, value);
  }
  return element;
}

function unescapeHtml(text) {
  return new DOMParser().parseFromString(text, "text/html").body.textContent;
}

// ---- The reader's view ----

// A view has the `ranges` of the axes that the reader has zoomed, and the legend groups that are `hidden`. It lasts as
// long as the figures have its `revision`. plotly's own `uirevision` would keep overlays by their positions, which
// differ from head to head.

/** The traces and shapes of a figure or a plot. */
function partsOf({ data, layout }) {
  return [...data, ...(layout.shapes ?? [])];
}

/** Zooms a figure and hides its overlays, before it is drawn. */
function applyView(figure, { ranges, hidden }) {
  for (const [axis, range] of Object.entries(ranges)) {
    figure.layout[axis] = { ...figure.layout[axis], range: [...range], autorange: false };
  }
  for (const part of partsOf(figure)) {
    if (hidden.includes(part.legendgroup)) part.visible = "legendonly";
  }
}

/** The view that the plot has now. An overlay that this figure lacks stays as it was. */
function readView(plot, sentLayout, { revision, hidden }) {
  const ranges = {};
  for (const [name, axis] of Object.entries(plot._fullLayout)) {
    if (!/^[xy]axis\d*$/.test(name)) continue;
    const sentRange = sentLayout[name]?.range;
    const isZoomed = sentRange ? String(axis.range) !== String(sentRange) : !axis.autorange;
    if (isZoomed) ranges[name] = [...axis.range];
  }
  const parts = partsOf(plot).filter((part) => part.legendgroup);
  const hiddenElsewhere = hidden.filter((group) => !parts.some((part) => part.legendgroup === group));
  const hiddenHere = parts.filter((part) => part.visible === "legendonly").map((part) => part.legendgroup);
  return { revision, ranges, hidden: [...hiddenElsewhere, ...hiddenHere] };
}

// ---- Narrow windows ----

// Below this scale the labels could not be read, so the figure scrolls instead.
const SMALLEST_SCALE = 0.65;

/** Shrinks the plot to the width of its explorer. `frame` holds the plot, and takes the size that is left of it. */
function fitToExplorer(frame, plot) {
  const available = frame.closest(".polyprobe-explorer")?.clientWidth;
  if (!available || !plot._fullLayout) return;
  const { width, height } = plot._fullLayout;
  const scale = Math.max(SMALLEST_SCALE, Math.min(1, (available - 12) / width));
  plot.style.width = `${width}px`;
  plot.style.transform = scale < 1 ? `scale(${scale})` : "";
  frame.style.width = `${width * scale}px`;
  frame.style.height = `${height * scale}px`;
}

// ---- The widget ----

/** Resolves once the browser has painted its next frame. */
function afterNextFrame() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

/** JupyterLab would take the arrow keys and Enter for itself, so that no menu could be used by keyboard. */
function keepKeys(event) {
  event.target.setAttribute("data-lm-suppress-shortcuts", "");
}

function render({ model, el }) {
  const frame = el.appendChild(document.createElement("div"));
  const plot = frame.appendChild(document.createElement("div"));
  frame.style.overflow = "hidden";
  plot.style.transformOrigin = "0 0";
  // Without this, the browser would lay out the whole notebook again for each label that plotly measures.
  plot.style.contain = "layout style";
  plot.textContent = "Waiting for the kernel…";
  const resizing = new ResizeObserver(() => fitToExplorer(frame, plot));
  let Plotly;
  let shownFigure; // as JSON, since plotly changes the objects that it is given
  let view;
  let drawing = loadPlotly(model).then((library) => {
    Plotly = library;
    plot.textContent = "";
  });

  /** Drawings run one after another, and each takes the newest figure. So an older one is never drawn last. */
  function queueDrawing() {
    drawing = drawing.then(drawNewestFigure).catch(showFailure);
  }

  async function drawNewestFigure() {
    const newest = model.get("figure");
    if (newest === shownFigure && !plot.isPreviewed) return;
    const figure = JSON.parse(newest);
    if (view && figure.revision === view.revision) {
      await previewOrWait(JSON.parse(newest));
      if (model.get("figure") !== newest) return; // The next drawing is already queued.
      applyView(figure, view);
      shownFigure = newest;
      await Plotly.react(plot, figure.data, figure.layout, figure.config);
    } else {
      view = { revision: figure.revision, ranges: {}, hidden: [] };
      shownFigure = newest;
      // Starting afresh leaves nothing of the last figure behind, such as its axes. It also removes the listeners.
      await Plotly.newPlot(plot, figure.data, figure.layout, figure.config);
      plot.on("plotly_click", reportClick);
      // A click on the legend is a restyle for a trace, and an update for a shape.
      for (const event of ["plotly_relayout", "plotly_restyle", "plotly_update"]) plot.on(event, keepView);
      reportView();
    }
    plot.isPreviewed = false;
    fitToExplorer(frame, plot);
    const explorer = el.closest(".polyprobe-explorer") ?? el;
    resizing.observe(explorer);
    explorer.addEventListener("focusin", keepKeys);
  }

  async function previewOrWait(figure) {
    if (canPreview(plot, figure)) {
      applyView(figure, view);
      const preview = showPreview(plot, figure);
      plot.isPreviewed = true; // The outlines and the title are now the preview's, so a drawing must follow.
      await afterNextFrame();
      preview.remove();
    } else if (el.classList.contains("polyprobe-overview")) {
      // The overview lets the head be painted first, since the head is what the reader waits for.
      await afterNextFrame();
    }
  }

  function showFailure(error) {
    Plotly.purge(plot);
    view = undefined;
    plot.textContent = `This figure could not be drawn: ${error.message}`;
    console.error(error);
  }

  function reportClick({ points: [point] }) {
    if (point.data.type !== "heatmap" || el.closest(".polyprobe-no-kernel")) return;
    model.send({ revision: view.revision, trace: point.curveNumber, cell: point.pointNumber });
  }

  function keepView() {
    view = readView(plot, JSON.parse(shownFigure).layout, view);
    reportView();
  }

  /** The kernel needs the view to save what is on the screen. */
  function reportView() {
    if (!el.closest(".polyprobe-no-kernel")) model.send(view);
  }

  model.on("change:figure", queueDrawing);
  model.on("change:busy", () => el.classList.toggle("polyprobe-busy", model.get("busy")));
  queueDrawing();
  // anywidget calls this when the widget is removed.
  return () => {
    resizing.disconnect();
    Plotly?.purge(plot);
  };
}

export default { render };
