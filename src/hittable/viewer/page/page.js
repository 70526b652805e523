// Shows what the server sends. Names and messages come from files, so they only ever become text nodes.

const RECONNECT_MS = 1000;
const byId = (id) => document.getElementById(id);
const canvas = byId("image");
const copyButtons = document.querySelectorAll("[data-copies]");
const invitation = byId("name").textContent;
const count = new Intl.NumberFormat("en");
const roughly = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

let socket = null;
let status = null;
let frame = null;
let clicked = null;
let isLost = false;

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// Leaves text that has not changed alone, so that a selection in it outlasts the next frame.
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function command(name, ...values) {
  if (socket?.readyState !== WebSocket.OPEN) return;
  socket.send(JSON.stringify([name, ...values]));
  if (name === "pick") placeMarker(...values);
  else if (name !== "next" && name !== "show") removeMarker();
}

// Proves that the page has the token without sending it, since another account may have taken the port by now.
async function signedChallenge() {
  const bytes = (text) => new TextEncoder().encode(text);
  const token = new URLSearchParams(location.search).get("token");
  const key = await crypto.subtle.importKey("raw", bytes(token), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const challenge = await (await fetch("/challenge")).text();
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(challenge)));
  return Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function connect() {
  signedChallenge().then(openSocket, reconnect);
}

function reconnect() {
  isLost = true;
  showState();
  setTimeout(connect, RECONNECT_MS);
}

function openSocket(signature) {
  socket = new WebSocket(`ws://${location.host}/socket?signature=${signature}`);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    isLost = false;
    if (typeof data !== "string") return showFrame(data);
    const message = JSON.parse(data);
    if ("status" in message) showStatus(message.status);
    else showObject(message.picked);
  };
  socket.onclose = reconnect;
}

function showFrame(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const before = frame;
  frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const [width, height] = frame.size;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(buffer, 4 + length), width, height), 0, 0);
  byId("stage").style.setProperty("--aspect", frame.fullSize[0] / frame.fullSize[1]);
  byId("frame").hidden = false;
  byId("placeholder").hidden = true;
  if (before && before.xml !== frame.xml) byId("marker").hidden = true;

  const taken = `${count.format(frame.samples)} of ${count.format(frame.goal)} samples`;
  write("samples", frame.goal === 1 ? "1 ray a pixel" : taken);
  write("speed", `${roughly.format(frame.speed)} ${frame.goal === 1 ? "rays" : "samples"}/s`);
  write("size", `${width} × ${height}`);
  write("xml", frame.xml);
  write("python", frame.python);
  write("stand-in", `The fields of ${frame.standsInFor} cannot express this view, so a Camera stands in for it.`);
  byId("stand-in").hidden = !frame.standsInFor;
  byId("progress").value = isFullSize() ? frame.samples / frame.goal : 0;
  byId("save").disabled = !isFullSize();
  for (const button of copyButtons) button.disabled = false;
  showState();
  // A hidden tab has no animation frames, so it is sent no frames until it is looked at again.
  requestAnimationFrame(() => command("next"));
}

function isFullSize() {
  return frame.size.every((side, axis) => side === frame.fullSize[axis]);
}

function showStatus(news) {
  status = news;
  if (status.activity === "loading") forgetObject(); // the new scene may have it elsewhere, or not at all
  document.title = `${status.file} – hittable`;
  write("file", status.file);
  if (!byId("layers").children.length) byId("layers").append(...status.layers.map(layerButton));
  for (const button of byId("layers").children) button.setAttribute("aria-pressed", button.value === status.layer);
  byId("warnings").replaceChildren(...status.warnings.map((text) => element("li", text)));
  byId("reset").disabled = status.isHome;
  byId("warned").hidden = !status.warnings.length;
  showState();
}

function layerButton(layer) {
  const button = element("button", layer === "uv" ? "UV" : capitalised(layer.replace("_", " ")));
  return Object.assign(button, { value: layer, onclick: () => command("show", layer) });
}

function state() {
  if (isLost) return ["Disconnected", "bad"];
  if (status.activity) return [`${capitalised(status.activity)}…`, "busy"];
  if (status.error) return ["Error", "bad"];
  return frame && isFullSize() && frame.samples === frame.goal ? ["Done", "good"] : ["Rendering", "good"];
}

function showState() {
  const [text, mood] = state();
  write("state", text);
  byId("state").dataset.mood = mood;
  const problem = isLost ? "hittable view is no longer running." : status.error;
  const advice = `${frame ? "This is the last good image. " : ""}Save the file to try again.`;
  write("error", problem ?? "");
  write("advice", isLost ? `This page carries on if it is started again with --port ${location.port || 80}.` : advice);
  byId("problem").hidden = !problem;
}

function placeMarker(x, y) {
  clicked = { left: `${100 * x}%`, top: `${100 * y}%`, isFlipped: x > 0.5 };
}

function removeMarker() {
  clicked = null;
  byId("marker").hidden = true;
}

function showObject(object) {
  write("name", object ? object.name : "Nothing is there but the background.");
  byId("name").classList.toggle("empty", !object);
  const details = Object.entries(object?.details ?? {});
  byId("details").replaceChildren(...details.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
  byId("marker").hidden = !(object && clicked);
  if (byId("marker").hidden) return;
  write("label", object.name);
  Object.assign(byId("marker").style, { left: clicked.left, top: clicked.top });
  byId("marker").classList.toggle("flipped", clicked.isFlipped);
}

function forgetObject() {
  removeMarker();
  showObject(null);
  write("name", invitation);
}

function save() {
  const name = `${status.file.replace(/\.[^.]*$/, "")}${frame.layer === "picture" ? "" : `-${frame.layer}`}.png`;
  canvas.toBlob((blob) => {
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}

async function copy(button) {
  const source = byId(button.dataset.copies);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(source);
    button.textContent = "Press Ctrl-C";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const button of copyButtons) button.onclick = () => copy(button);
byId("save").onclick = save;
byId("reset").onclick = () => command("reset");
followGestures(byId("stage"), canvas, command);
connect();
