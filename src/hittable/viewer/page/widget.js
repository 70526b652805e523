// Shows the page in a notebook's output, as an anywidget module. Python defines MARKUP ahead of this.

function render({ model, el }) {
  const page = crypto.getRandomValues(new Uint32Array(2)).join("-"); // several outputs may show one widget
  const tell = (event, text) => model.send({ page, event, text });

  // A shadow root keeps the notebook's styles and ours apart. The attributes keep its keys and its menu out.
  const host = el.appendChild(document.createElement("div"));
  Object.assign(host.dataset, { lmSuppressShortcuts: true, jpSuppressContextMenu: true });
  host.attachShadow({ mode: "open" }).innerHTML = MARKUP;
  const viewer = mountViewer(host.shadowRoot, (text) => tell("command", text));

  async function take(message, buffers) {
    if (message.page !== page) return;
    if (message.news) viewer.showNews(message.news);
    else viewer.showFrame(message.frame, await createImageBitmap(new Blob([buffers[0]], { type: "image/png" })));
  }

  function leave() {
    tell("leave");
    model.off("msg:custom", take);
    removeEventListener("pagehide", leave);
  }

  model.on("msg:custom", take);
  addEventListener("pagehide", leave);
  tell("join");
  return leave;
}

export default { render };
