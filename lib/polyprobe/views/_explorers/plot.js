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

function render({ model, el }) {
  const place = el.appendChild(document.createElement("div"));
  place.textContent = "Waiting for the kernel…";
  let Plotly;
  const draw = () => {
    const { data, layout, config } = JSON.parse(model.get("figure"));
    return Plotly.react(place, data, layout, config);
  };
  library(model).then(async (loaded) => {
    Plotly = loaded;
    place.textContent = "";
    model.on("change:figure", draw);
    await draw();
    place.on("plotly_click", ({ points: [point] }) => {
      if (point.data.type === "heatmap") model.send({ trace: point.curveNumber, cell: point.pointNumber });
    });
  });
  return () => Plotly?.purge(place);
}

export default { render };
