// The browser's half of KernelWatch in live_box.py.
// JupyterLab marks a widget when its kernel restarts, but not when it is shut down or the server is lost.

const CHECK_EVERY_MS = 250;

function render({ model, el }) {
  const kernel = model.widget_manager?.kernel; // Hosts other than Jupyter may not have one.
  const timer = setInterval(() => {
    const box = el.closest(".polyprobe-live");
    const wasRestarted = box?.classList.contains("jupyter-widgets-disconnected");
    const isGone = kernel && (kernel.isDisposed || kernel.status === "dead" || kernel.connectionStatus !== "connected");
    box?.classList.toggle("polyprobe-no-kernel", Boolean(wasRestarted || isGone));
  }, CHECK_EVERY_MS);
  return () => clearInterval(timer);
}

export default { render };
