// The page keeps the user's choices, sends all of them after each change, and shows only the answer to the latest.

import { morph } from "./morph.js";

const TYPING_MS = 350, PATIENCE_MS = 5000, PASTED = "pasted.txt";
const PICKABLE = ["picture", "scatter", "difference", "percent", "residuals", "line", "errors"];
const GUIDANCE = ["purpose", "known", "method"];
const byId = (id) => document.getElementById(id);
const [panel, card, status] = ["panel", "point", "status"].map(byId);

// The tab's own storage outlasts a reload, and no other tab or browser sees it.
let state = JSON.parse(sessionStorage.getItem("obliq")) ?? { turn: 0, values: {}, omitted: {} };
// The key in the address is the id of the FILE, which other users of the machine cannot guess.
const key = new URLSearchParams(location.search).get("key"), given = byId("given");
if (given && key) {
  given.dataset.open = key;
  [given.hidden, byId("no-key").hidden] = [false, true];
  state.source ??= { id: key, name: given.dataset.name };
}
let isConnected = false, typing, patience, picked = {}, refocus;

function say(element, text) {
  element.textContent = text ?? "";
  element.hidden = !text;
}

function showStatus(text, done, total) {
  const [words, bar] = status.children;
  clearTimeout(patience);
  words.textContent = text;
  bar.hidden = !text;
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
  const remark = "Still working. The first use of a method compiles it, once.";
  if (text && !total) patience = setTimeout(() => (words.textContent = remark), PATIENCE_MS);
}

function setStale(isStale) {
  panel.classList.toggle("stale", isStale);
  panel.setAttribute("aria-busy", isStale);
}

function change(changes, delay = 0) {
  Object.assign(state, changes).turn += 1;
  sessionStorage.setItem("obliq", JSON.stringify(state));
  setStale(true);
  closePoint();
  document.body.dataset.busy = "yes";
  clearTimeout(typing);
  if (!isConnected) return;
  say(byId("trouble"));
  showStatus("Working…");
  const sent = JSON.stringify({ ...state, title: undefined });
  typing = setTimeout(() => Shiny.setInputValue("state", sent, { priority: "event" }), delay);
}

function showStart(isShown, refusal) {
  byId("start").hidden = !isShown;
  byId("work").hidden = isShown;
  say(byId("start-refusal"), refusal);
}

// The browser's Back and Forward go through the screens that were seen. They undo no choice.
function notePlace() {
  const place = JSON.stringify(byId("start").hidden ? { view: state.view ?? "result", study: state.study ?? "" } : "start");
  if (place !== history.state) history[history.state ? "pushState" : "replaceState"](place, "");
}

addEventListener("popstate", (event) => {
  const place = JSON.parse(event.state);
  if (place === "start") showStart(true);
  else if (place) change(place);
});

function setWide(isWide) {
  byId("work").classList.toggle("wide", isWide);
  byId("widen").textContent = `${isWide ? "Show" : "Hide"} the choices`;
  closePoint();
}

function fileAddress(what) {
  return `session/${Shiny.shinyapp.config.sessionId}/dynamic_route/file?what=${what}&turn=${state.turn}`;
}

function show(message) {
  if (message.turn !== state.turn) return;
  if (message.start) {
    const lost = `The app no longer holds ${state.source?.name} as it was. Open it again: your choices are kept,
      and so are your omissions if its content is the same.`;
    byId("back").hidden = true;
    if (given && state.source?.id === key) byId("no-key").hidden = false; // The app may have been started anew.
    showStart(true, state.source && lost);
    notePlace();
  }
  if (message.source) {
    // Omissions are by line, so they hold only for the very same content.
    const isOther = state.source.before && state.source.before !== message.source.digest;
    state.source = { id: state.source.id, ...message.source };
    if (isOther) return change({ omitted: {} });
    sessionStorage.setItem("obliq", JSON.stringify(state));
    document.title = `${state.source.name} · obliq`;
    byId("back").hidden = false;
    showStart(false);
    notePlace();
  }
  if (message.form) {
    morph(byId("form"), message.form);
    const refusal = byId("form").querySelector(".refusal");
    if (refusal?.closest("details:not([open])")) reveal(refusal);
  }
  if (message.tabs) morph(byId("tabs"), message.tabs);
  if (message.panel) showPanel(message.panel);
  if (message.point) showPoint(message.point);
  if (message.trouble) say(byId("trouble"), message.trouble);
  if (message.progress) showStatus(...message.progress);
  if (message.done) {
    showStatus("");
    delete document.body.dataset.busy;
    if (refocus && document.activeElement === document.body) (panel.querySelector(refocus) ?? panel).focus({ preventScroll: true });
    refocus = null;
  }
}

function showPanel(html) {
  morph(panel, html);
  setStale(false);
  for (const frame of panel.querySelectorAll("[data-file]")) frame.src = fileAddress(frame.dataset.file);
  for (const figure of panel.querySelectorAll("[data-figure]")) {
    if (PICKABLE.includes(figure.dataset.figure)) figure.setAttribute("tabindex", 0);
  }
}

function reveal(element) {
  element.closest("details")?.setAttribute("open", "");
  element.scrollIntoView({ block: "nearest" });
}

// Data

// A table of the same name is a corrected one, and keeps its choices. Pasted cells go by their first line.
function open(source, values, title = source.name) {
  const before = state.source?.digest;
  const isSame = (state.source?.name === PASTED ? state.title : state.source?.name) === title;
  const mayLose = !(isSame && (source.digest ?? before) === before);
  if (mayLose && Object.keys(state.omitted).length && !confirm("These are other data. Set your omissions aside?")) return;
  panel.replaceChildren();
  refocus = "none";
  if (isSame && !values) return change({ source: { ...source, before } });
  byId("form").replaceChildren();
  change({ source, title, values: values ?? {}, omitted: {}, view: values ? "result" : "table", figure: "", study: "", line: 1 });
}

async function upload(file, name) {
  const { most, tooLarge } = document.body.dataset;
  if (file.size > most) throw new Error(tooLarge);
  showStatus(`Opening ${name}…`);
  try {
    const response = await fetch(`upload?name=${encodeURIComponent(name)}`, { method: "POST", body: file });
    const found = await response.json();
    if (found.refusal) throw new Error(found.refusal);
    return found;
  } catch (error) {
    throw error instanceof TypeError ? new Error(`${name} could not be read. Give one file, and check that the app is running.`) : error;
  } finally {
    showStatus("");
  }
}

function openFile(file, name = file.name, title = undefined) {
  return upload(file, name).then((source) => open(source, null, title), (error) => showStart(true, error.message));
}

function openCells(text) {
  if (text.trim()) openFile(new Blob([text]), PASTED, text.trim().split("\n", 1)[0].slice(0, 500));
  else showStart(true, "There are no cells yet. Copy them in the spreadsheet, and paste them into the box.");
}

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  const { files } = event.dataTransfer;
  document.body.classList.remove("dropping");
  if (!files.length) return;
  event.preventDefault();
  if (files.length > 1) showStart(true, "Drop one file at a time.");
  else openFile(files[0]);
});
document.addEventListener("paste", (event) => {
  if (!byId("start").hidden && event.target !== byId("pasted")) openCells(event.clipboardData.getData("text/plain"));
});

// Choices

function setValues(values, cleared = "", delay = 0) {
  for (const key of cleared.split(" ")) delete state.values[key];
  Object.assign(state.values, values);
  change({}, delay);
}

document.addEventListener("input", ({ target }) => {
  const control = target.closest("[data-key]");
  if (!control || target.type === "file") return;
  let value = target.value;
  if (target.type === "checkbox") {
    value = control === target ? target.checked : [...control.querySelectorAll(":checked")].map((box) => box.value);
  }
  // The table and the other lines look the same whatever the method, so choosing one would seem to do nothing.
  if (GUIDANCE.includes(control.dataset.key) && ["table", "lines"].includes(state.view)) state.view = "result";
  setValues({ [control.dataset.key]: value }, control.dataset.clears, target.type === "text" ? TYPING_MS : 0);
});

document.addEventListener("change", async ({ target }) => {
  const { key, state: name } = target.dataset;
  if (name) change({ [name]: Math.round(Number(target.value)) });
  if (target.type !== "file" || !target.files.length) return;
  const [file] = target.files;
  if (key) await upload(file, file.name).then((sent) => setValues({ [key]: sent }), (error) => say(byId("trouble"), error.message));
  else await openFile(file);
  target.value = "";
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!event.target.dataset.omit) return;
  for (const place of JSON.parse(event.target.dataset.omit)) state.omitted[place] = byId("reason").value.trim();
  returnToPoint();
  change({});
});

// Points

function askPoint(origin, asked) {
  if (panel.classList.contains("stale")) return;
  picked = { origin, index: origin === picked.origin ? picked.index : null, wantsCard: "line" in asked };
  const message = { turn: state.turn, figure: origin.dataset.figure, from: picked.index, ...asked };
  Shiny.setInputValue("point", JSON.stringify(message), { priority: "event" });
}

function showPoint({ card: html, index, at }) {
  byId("ring")?.remove();
  card.innerHTML = html;
  card.hidden = !html;
  picked.index = index;
  if (at && picked.origin?.isConnected) {
    const box = picked.origin.getBoundingClientRect(), stage = byId("stage").getBoundingClientRect();
    const ring = Object.assign(byId("stage").appendChild(document.createElement("div")), { id: "ring" });
    ring.style.left = `${box.left - stage.left + at[0] * box.width}px`;
    ring.style.top = `${box.top - stage.top + at[1] * box.height}px`;
    ring.style.scrollMarginBottom = `${card.offsetHeight + 40}px`;
    ring.scrollIntoView({ block: "nearest" });
  }
  if (picked.wantsCard) enterCard();
}

const enterCard = () => card.querySelector("input, button")?.focus({ preventScroll: true });
const closePoint = () => showPoint({ card: "", index: null });

function returnToPoint() {
  picked.origin?.focus({ preventScroll: true });
  refocus = `[data-figure="${picked.origin?.dataset.figure}"]`;
}

document.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (event.key === "Escape" && !card.hidden) actions.close();
  if (!event.target.matches("[data-figure]")) return;
  if (step) askPoint(event.target, { step: step * (event.shiftKey ? 10 : 1) });
  else if (event.key === "Enter") enterCard();
  else return;
  event.preventDefault();
});
addEventListener("resize", () => byId("ring")?.remove());

// Buttons, each by the data attribute that says what it does

async function download(what, button) {
  showStatus(`Writing ${button.dataset.name}…`);
  const response = await fetch(fileAddress(what)).catch(() => null);
  if (response?.ok) {
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: button.dataset.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } else {
    say(byId("trouble"), (await response?.text()) ?? "The app does not answer.");
  }
  if (!document.body.dataset.busy) showStatus("");
}

const actions = {
  download,
  open: (id, { dataset }) => open({ id, name: dataset.name ?? id }, dataset.values && JSON.parse(dataset.values)),
  start() {
    showStart(true);
    notePlace();
    byId("back").focus();
  },
  widen: () => setWide(!byId("work").classList.contains("wide")),
  show: (changes) => change(JSON.parse(changes)),
  go(id) {
    setWide(false);
    reveal(byId(id));
    byId(id).focus();
  },
  method(method) {
    state.view = "result";
    setValues({ method }, "purpose known");
  },
  remove: (key) => setValues({ [key]: null }),
  line: (line, button) => askPoint(button, { line: Number(line) }),
  restore(places, button) {
    for (const place of JSON.parse(places)) delete state.omitted[place];
    if (card.contains(button)) returnToPoint();
    refocus ??= "none";
    change({});
  },
  close() {
    picked.origin?.focus({ preventScroll: true });
    closePoint();
  },
  async copy(id, button) {
    await navigator.clipboard.writeText(byId(id).textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  },
};

// A link to a place on the page would add to the history.
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  panel.focus();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button"), figure = event.target.closest("[data-figure][tabindex]");
  if (figure) {
    const { left, top, width, height } = figure.getBoundingClientRect();
    askPoint(figure, { at: [(event.clientX - left) / width, (event.clientY - top) / height], size: [width, height] });
  }
  for (const [name, value] of Object.entries(button?.dataset ?? {})) actions[name]?.(value, button);
});
byId("use-pasted").addEventListener("click", () => openCells(byId("pasted").value));
byId("back").addEventListener("click", () => {
  showStart(false);
  notePlace();
  byId("of-source").focus();
});

Shiny.addCustomMessageHandler("show", show);
Shiny.initializedPromise.then(() => {
  isConnected = true;
  change({});
});
jQuery(document).on("shiny:disconnected", () => {
  isConnected = false;
  setStale(true);
  showStatus("");
  say(byId("trouble"), "The page has lost the app. If that is still running in its terminal, reload: your choices are kept.");
});
