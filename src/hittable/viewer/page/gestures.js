// Mouse, touch and keys, as commands. Distances are in heights of the image, and places run from 0 to 1.

const CLICK_PIXELS = 5;
const DOUBLE_CLICK_MS = 400;
const MOST_SHIFT = 8; // the server's limit
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS = { "+": 0.25, "=": 0.25, "-": -0.25 };
const COMMAND_KEYS = { r: "reset", f: "fit" };

function followGestures(root, command) {
  const [stage, canvas] = [root.getElementById("stage"), root.getElementById("image")];
  const pointers = new Map();
  let press = null; // for as long as it may still be a click
  let lastClick = null;

  const bounded = (value) => Math.max(-MOST_SHIFT, Math.min(MOST_SHIFT, value));
  const move = (name, ...values) => values.some(Boolean) && command(name, ...values.map(bounded));
  const placeOf = (event) => ({ x: event.clientX, y: event.clientY, time: event.timeStamp });
  const gap = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

  stage.addEventListener("pointerdown", (event) => {
    stage.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
    press = pointers.size === 1 && event.button === 0 ? placeOf(event) : null;
  });

  stage.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    const height = canvas.getBoundingClientRect().height;
    if (!before || !height || (press && gap(press, now) < CLICK_PIXELS)) return;
    press = null;
    pointers.set(event.pointerId, now);
    const [across, down] = [(now.x - before.x) / height, (now.y - before.y) / height];
    if (pointers.size === 1) {
      const pans = event.shiftKey || event.ctrlKey || event.metaKey || event.buttons > 1;
      move(pans ? "pan" : "orbit", across, down);
    } else if (pointers.size === 2) {
      const other = [...pointers.values()].find((place) => place !== now);
      move("pan", across / 2, down / 2);
      move("zoom", Math.log2(Math.max(gap(now, other), 1) / Math.max(gap(before, other), 1)));
    }
  });

  stage.addEventListener("pointerup", () => {
    if (!press) return;
    const box = canvas.getBoundingClientRect();
    const place = [(press.x - box.left) / box.width, (press.y - box.top) / box.height];
    const isDouble = lastClick && press.time - lastClick.time < DOUBLE_CLICK_MS && gap(press, lastClick) < 20;
    if (place.every((share) => share >= 0 && share <= 1)) command(isDouble ? "centre" : "pick", ...place);
    lastClick = isDouble ? null : press;
  });

  for (const name of ["pointerup", "pointercancel"]) {
    stage.addEventListener(name, (event) => {
      pointers.delete(event.pointerId);
      press = null;
    });
  }

  stage.addEventListener("contextmenu", (event) => event.preventDefault());

  stage.addEventListener("wheel", (event) => {
    if (root.host && !root.activeElement) return; // a notebook scrolls past the image until that is clicked
    event.preventDefault();
    const pixels = event.deltaY * [1, 33, 400][event.deltaMode];
    move("zoom", -pixels / (event.ctrlKey ? 100 : 500)); // a trackpad's pinch comes with Ctrl, in small steps
  }, { passive: false });

  root.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [key, isForAField] = [event.key, event.target.matches("[type=range], [type=number]")];
    if (Object.hasOwn(COMMAND_KEYS, key.toLowerCase())) command(COMMAND_KEYS[key.toLowerCase()]);
    else if (isForAField) return;
    else if (key in ARROWS) move(event.shiftKey ? "pan" : "orbit", ...ARROWS[key].map((step) => step / 36));
    else if (key in ZOOM_KEYS) move("zoom", ZOOM_KEYS[key]);
    else return;
    event.preventDefault();
  });
}
