// Connects the page to the server that it came from, and again whenever that is restarted.

const RECONNECT_MS = 1000;

let socket = null;
const viewer = mountViewer(document, (text) => socket?.readyState === WebSocket.OPEN && socket.send(text));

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
  viewer.lose(`This page carries on if it is started again on port ${location.port || 80}.`);
  setTimeout(connect, RECONNECT_MS);
}

function openSocket(signature) {
  socket = new WebSocket(`ws://${location.host}/socket?signature=${signature}`);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => (typeof data === "string" ? takeNews(JSON.parse(data)) : takeFrame(data));
  socket.onclose = reconnect;
}

function takeNews(news) {
  viewer.showNews(news);
  if (news.status) document.title = `${news.status.file} – hittable`;
}

function takeFrame(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const facts = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  viewer.showFrame(facts, new ImageData(new Uint8ClampedArray(buffer, 4 + length), ...facts.size));
}

connect();
