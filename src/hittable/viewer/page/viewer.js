// Shows what a session sends. Names and messages come from files, so they only ever become text nodes.

const MOST_STOPS = 64; // the session's limit
const TITLES = { uv: "UV", srgb: "sRGB", aces: "ACES" };
const count = new Intl.NumberFormat("en");
const roughly = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

// A button that is really disabled would lose the focus, and the keys with it.
function enable(button, isEnabled) {
  button.setAttribute("aria-disabled", !isEnabled);
}

function onClick(button, action) {
  button.onclick = () => button.getAttribute("aria-disabled") !== "true" && action();
}

// Brings the markup to life. `root` is the document, or a notebook's shadow root. `send` takes a command's text.
function mountViewer(root, send) {
  const byId = (id) => root.getElementById(id);
  const command = (...words) => send(JSON.stringify(words));
  const canvas = byId("image");
  const invitation = byId("name").textContent;
  const tabs = [...byId("tabs").querySelectorAll("[value]")];

  let status = null;
  let frame = null;
  let choice = null; // the pass and the display that are wanted, which the frame may not have yet
  let choices = 0;
  let shownExposure = 0;
  let tab = null;
  let isNewConnection = true;
  let loss = null; // what to say while there is no connection
  let dismissed = null;

  // Leaves text that has not changed alone, so that a selection in it outlasts the next frame.
  function write(id, text) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }

  function choose(changes) {
    choice = { ...choice, ...changes };
    choices += 1;
    command("choose", choice.layer, choice.exposure, choice.toneMap, choice.denoise ? "denoised" : "noisy");
    showChoice();
    showState();
  }

  function showNews(news) {
    if ("status" in news) showStatus(news.status);
    if ("picked" in news) showObject(news.picked);
  }

  function showStatus(news) {
    const before = status;
    status = news;
    if (isNewConnection) {
      [isNewConnection, loss, dismissed, choices] = [false, null, null, 0];
      forgetImage(); // it may be of another scene
      if (before?.scene === status.scene && status.isUntouched) {
        if (before.viewpoint) command("restore", ...before.viewpoint);
        choose({});
      }
    }
    if (status.choices === choices) choice = status.choice;
    if (before?.loads !== status.loads || !status.error) dismissed = null;
    write("file", status.file);
    addChoices("layers", "layer", status.layers);
    addChoices("tone-maps", "toneMap", status.toneMaps);
    byId("denoising").hidden = !status.canDenoise;
    tabs[0].hidden = !status.reloads;
    showTab(tab && !tab.hidden ? tab : tabs.find((each) => !each.hidden));
    byId("warnings").replaceChildren(...status.warnings.map((text) => element("li", text)));
    byId("warned").hidden = !status.warnings.length;
    enable(byId("reset"), !status.isHome);
    showChoice();
    showState();
  }

  function addChoices(id, name, values) {
    for (const value of byId(id).children.length ? [] : values) {
      const button = element("button", TITLES[value] ?? capitalised(value.replace("_", " ")));
      byId(id).append(Object.assign(button, { value, onclick: () => choose({ [name]: value }) }));
    }
  }

  function showChoice() {
    for (const [id, value] of [["layers", choice.layer], ["tone-maps", choice.toneMap]]) {
      for (const button of byId(id).children) button.setAttribute("aria-pressed", button.value === value);
    }
    byId("display").disabled = choice.layer !== "picture";
    byId("denoise").checked = choice.denoise;
    byId("exposure-slider").value = choice.exposure;
    const field = byId("exposure"); // which is left alone while a number is being typed
    if (choice.exposure !== shownExposure && choice.exposure !== field.valueAsNumber) field.value = choice.exposure;
    shownExposure = choice.exposure;
  }

  function showTab(chosen) {
    tab = chosen;
    for (const each of tabs) {
      each.setAttribute("aria-pressed", each === tab);
      byId(each.value).hidden = each !== tab;
    }
  }

  // `image` is an ImageData or an ImageBitmap.
  function showFrame(facts, image) {
    frame = facts;
    const [[width, height], context] = [frame.size, canvas.getContext("2d")];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.globalCompositeOperation = "copy";
    if (image instanceof ImageData) context.putImageData(image, 0, 0);
    else context.drawImage(image, 0, 0);
    byId("stage").style.setProperty("--aspect", frame.fullSize[0] / frame.fullSize[1]);

    const taken = `${count.format(frame.samples)} of ${count.format(frame.goal)} samples`;
    write("samples", frame.goal === 1 ? "1 ray a pixel" : taken);
    write("speed", `${roughly.format(frame.speed)} ${frame.goal === 1 ? "rays" : "samples"}/s`);
    write("size", `${width} × ${height}`);
    for (const { value } of tabs) write(value, frame[value] ?? "");
    write("stand-in", `The fields of ${frame.standsInFor} cannot express this view, so a Camera stands in for it.`);
    showState();
    // A hidden tab has no animation frames, so it is sent no frames until it is looked at again.
    requestAnimationFrame(() => command("next"));
  }

  function forgetImage() {
    frame = null;
    for (const id of ["samples", "speed", "size", ...tabs.map((each) => each.value)]) write(id, "");
    showObject(null);
  }

  function isFullSize() {
    return frame !== null && frame.size.every((side, axis) => side === frame.fullSize[axis]);
  }

  function isAsChosen() {
    const names = choice.layer === "picture" ? Object.keys(choice) : ["layer"];
    return isFullSize() && names.every((name) => frame[name] === choice[name]);
  }

  function state() {
    if (loss) return ["Disconnected", "bad"];
    if (status.activity) return [`${capitalised(status.activity)}…`, "busy"];
    if (status.error) return status.errorKind === "stall" ? ["Waiting", "bad"] : ["Error", "bad"];
    if (isFullSize() && choice.layer === "picture" && choice.denoise && !frame.denoise) return ["Denoising…", "busy"];
    return isAsChosen() && frame.samples === frame.goal ? ["Done", "good"] : ["Rendering", "good"];
  }

  function advice() {
    if (loss) return loss;
    const remedy = status.reloads ? "save the file" : "call view again";
    if (status.errorKind === "stall") return `It is still running. If it is in an endless loop, mend that and ${remedy}.`;
    return `${frame ? "This is the last good image. " : ""}Mend the fault and ${remedy}.`;
  }

  function showState() {
    const [text, mood] = state();
    write("state", text);
    byId("state").dataset.mood = mood;
    const problem = loss ? "The viewer is no longer running." : status.error;
    write("error", problem ?? "");
    write("advice", advice());
    byId("problem").hidden = !problem || problem === dismissed;
    byId("reopen").hidden = !problem || problem !== dismissed;
    byId("frame").hidden = !frame;
    byId("placeholder").hidden = Boolean(frame);
    byId("stand-in").hidden = !frame?.standsInFor;
    byId("progress").value = isFullSize() ? frame.samples / frame.goal : 0;
    enable(byId("save"), frame !== null && isAsChosen());
    for (const id of ["copy", "fit"]) enable(byId(id), frame !== null);
  }

  function showObject(object) {
    write("name", object ? (object.name ?? "Nothing is there but the background.") : invitation);
    byId("name").classList.toggle("empty", !object?.name);
    const details = Object.entries(object?.details ?? {});
    byId("details").replaceChildren(...details.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
    byId("marker").hidden = !object?.place;
    if (!object?.place) return;
    const [x, y] = object.place;
    write("label", object.name);
    Object.assign(byId("marker").style, { left: `${100 * x}%`, top: `${100 * y}%` });
    byId("marker").classList.toggle("flipped", x > 0.5);
  }

  function lose(whatNext) {
    [loss, isNewConnection] = [whatNext, true];
    showState();
  }

  function dismiss(text) {
    dismissed = text;
    showState();
    byId("stage").focus({ preventScroll: true }); // the button has gone
  }

  function save() {
    const name = `${status.file.replace(/\.[^.]*$/, "")}${frame.layer === "picture" ? "" : `-${frame.layer}`}.png`;
    canvas.toBlob((blob) => {
      const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    });
  }

  async function copy() {
    const source = byId(tab.value);
    try {
      await navigator.clipboard.writeText(source.textContent);
      write("copy", "Copied");
    } catch {
      getSelection().selectAllChildren(source);
      write("copy", "Press Ctrl-C");
    }
    setTimeout(() => write("copy", "Copy"), 1500);
  }

  for (const input of [byId("exposure"), byId("exposure-slider")]) {
    input.oninput = () => choice && Math.abs(input.valueAsNumber) <= MOST_STOPS && choose({ exposure: input.valueAsNumber });
  }
  byId("exposure").onblur = () => choice && (byId("exposure").value = choice.exposure);
  byId("denoise").onchange = () => choose({ denoise: byId("denoise").checked });
  for (const each of tabs) onClick(each, () => showTab(each));
  for (const name of ["reset", "fit"]) onClick(byId(name), () => command(name));
  onClick(byId("copy"), copy);
  onClick(byId("save"), save);
  onClick(byId("dismiss"), () => dismiss(byId("error").textContent));
  onClick(byId("reopen"), () => dismiss(null));
  followGestures(root, command);
  return { showNews, showFrame, lose };
}
