// plotly.js comes from the kernel once per page, so nothing is fetched and no notebook stores its 5 MB.
const shared = (globalThis.polyprobe ??= { library: Promise.withResolvers(), asked: false, loaded: false });

function library(model) {
  model.on("msg:custom", (message, buffers) => {
    if (shared.loaded) return;
    const module = { exports: {} };
    new Function("module", "define", new TextDecoder().decode(buffers[0]))(module);
    shared.loaded = true;
    shared.library.resolve(module.exports);
  });
  // Another plot may have asked a kernel that is gone.
  setTimeout(() => shared.loaded || model.send({ library: true }), shared.asked ? 5000 : 0);
  shared.asked = true;
  return shared.library.promise;
}

const afterFrame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

function picture({ bdata, shape }, { colorscale, cmax }) {
  const [rows, columns] = shape.split(",").map(Number);
  const bytes = atob(bdata), buffer = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) buffer[at] = bytes.charCodeAt(at);
  const stops = colorscale.map(([, colour]) => colour.match(/\d+/g).map(Number)); // evenly spaced
  const pixels = new ImageData(columns, rows);
  pixels.data.fill(255);
  new Float32Array(buffer.buffer).forEach((weight, cell) => {
    const place = Math.min(weight / cmax, 1) * (stops.length - 1), low = Math.min(Math.floor(place), stops.length - 2);
    for (let c = 0; c < 3; c++) pixels.data[4 * cell + c] = stops[low][c] + (place - low) * (stops[low + 1][c] - stops[low][c]);
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}

function svg(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

// plotly redraws its axes, legend and colour bar whenever weights change. So another head of the same sentence is
// first laid over the old one, with its outlines and title. Returns how to lift it off again, or nothing.
function preview(place, { data: [heat], layout }) {
  const shown = place._fullLayout, layer = place.querySelector(".heatmaplayer");
  if (!layer || !heat?.z?.bdata || layout.xaxis2 || !layout.coloraxis || shown.uirevision !== layout.uirevision) return;
  const [x, y] = [shown.xaxis, shown.yaxis].map((axis) => [(axis.l2p(100) - axis.l2p(0)) / 100, axis.l2p(0)]);
  const group = layer.appendChild(svg("g", { class: "preview", transform: `matrix(${x[0]} 0 0 ${y[0]} ${x[1]} ${y[1]})` }));
  const cells = { x: -0.5, y: -0.5, width: heat.x.length, height: heat.y.length, style: "image-rendering: pixelated" };
  group.append(svg("image", { ...cells, href: picture(heat.z, layout.coloraxis) }));
  for (const { path, line } of layout.shapes) {
    const stroke = { stroke: line.color, "stroke-width": line.width, "stroke-dasharray": line.dash ?? "none" };
    group.append(svg("path", { d: path, fill: "none", "vector-effect": "non-scaling-stroke", ...stroke }));
  }
  place.querySelectorAll(".shapelayer path").forEach((old) => old.remove());
  place.querySelector(".gtitle").textContent = new DOMParser().parseFromString(layout.title.text, "text/html").body.textContent;
  return () => group.remove();
}

function render({ model, el }) {
  const place = el.appendChild(document.createElement("div"));
  place.style.contain = "layout style"; // or each label that plotly measures lays out the whole notebook
  place.textContent = "Waiting for the kernel…";
  let Plotly;
  let latest = 0;
  const draw = async () => {
    const figure = JSON.parse(model.get("figure")), turn = ++latest, lift = preview(place, figure);
    // The overview lets the head's frame go first, since the head is what the reader waits for.
    if (lift || el.classList.contains("polyprobe-overview")) await afterFrame();
    lift?.();
    if (turn === latest) await Plotly.react(place, figure.data, figure.layout, figure.config);
  };
  library(model).then(async (loaded) => {
    Plotly = loaded;
    place.textContent = "";
    const { data, layout, config } = JSON.parse(model.get("figure"));
    const drawn = Plotly.newPlot(place, data, layout, config);
    model.on("change:figure", draw);
    await drawn;
    place.on("plotly_click", ({ points: [point] }) => {
      if (point.data.type === "heatmap") model.send({ trace: point.curveNumber, cell: point.pointNumber });
    });
  });
  return () => Plotly?.purge(place);
}

export default { render };
