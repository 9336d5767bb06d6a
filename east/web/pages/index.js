"use strict";

const element = (id) => document.getElementById(id);
const [chooser, model, least, view, page, canvas] = ["file", "model", "least", "view", "page", "picture"].map(element);
const [GREEN, AMBER] = ["#00ff78", "#ffc400"];

let file = null; // the latest photo or document
let shown = null; // its picture, the server's result, and every box that the model found, however faint
let isThresholdChosen = false; // until then, it follows the model
let latestRequest = 0;
let pendingDetection = null;

function say(text, isError = false) {
  element("status").textContent = text;
  element("status").classList.toggle("error", isError);
}

/** Send the file with the chosen settings. Every way to fail becomes an error in plain words. */
async function post(path, extraSettings) {
  if (file.size > chooser.dataset.maxBytes) throw new Error(`It is larger than ${chooser.dataset.maxBytes / 1e6} MB.`);
  const query = new URLSearchParams({ model: model.value, min_confidence: least.value, page: page.value, ...extraSettings });
  if (view.value !== "words") query.set("reading_order", 1);
  const response = await fetch(`${path}?${query}`, { method: "POST", body: file }).catch(() => {
    throw new Error("It could not be sent. Check that east serve is still running, and choose the file again.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error?.replace(/^the upload: /, "") ?? `The server could not do this (status ${response.status}).`);
}

async function detect() {
  clearTimeout(pendingDetection);
  if (!file) return;
  const request = ++latestRequest;
  element("downloads").disabled = true;
  say(`Reading ${file.name}…`);
  try {
    const settings = { threshold: least.value, view: view.value };
    // The server sends the picture back, as browsers cannot show every format that it reads.
    const response = await post("detect", { preview: 1 });
    const { preview, candidates, ...result } = await response.json().catch(() => {
      throw new Error("The answer was not from east serve, or was cut short. Reload the page and try again.");
    });
    const image = new Image();
    image.src = preview;
    await image.decode();
    if (request !== latestRequest) return;
    shown = { image, result, candidates, ...settings };
    page.max = element("page-count").textContent = result.page_count;
    element("pages").hidden = result.page_count < 2;
    element("downloads").disabled = false;
    const counts = `${countOf(result.words, "word")} in ${countOf(result.lines, "line")}`;
    say(`${file.name}: ${counts}, found in ${result.milliseconds} ms`);
  } catch (error) {
    if (request !== latestRequest) return;
    shown = null;
    say(`${file.name}: ${error.message}`, true);
  }
  draw();
}

const countOf = (items, noun) => `${items.length} ${noun}${items.length === 1 ? "" : "s"}`;

function openFile(chosen) {
  if (!chosen) return;
  [file, shown, page.value] = [chosen, null, 1];
  element("pages").hidden = true;
  draw();
  detect();
}

/** Return the boxes to show, each with its label. Lines need the server, so a moving slider shows words. */
function labelledBoxes() {
  const withConfidence = ({ quad, polygon, confidence }) => ({ quad, polygon, label: confidence.toFixed(2) });
  const withNumber = ({ quad, polygon }, index) => ({ quad, polygon, label: `${index + 1}` });
  if (shown.threshold !== least.value) {
    return shown.candidates.filter((word) => word.confidence >= least.valueAsNumber).map(withConfidence);
  }
  if (shown.view === "lines") return shown.result.lines.map(withNumber);
  return shown.result.words.map(shown.view === "order" ? withNumber : withConfidence);
}

function draw() {
  element("least-shown").textContent = least.valueAsNumber.toFixed(2);
  canvas.hidden = element("downloads").hidden = !shown;
  if (!shown) return;
  const { image, result } = shown;
  Object.assign(canvas, { width: image.width, height: image.height });
  const pen = canvas.getContext("2d");
  pen.drawImage(image, 0, 0);

  // From here on, a unit is a pixel of the screen, so that lines and labels are one size at any width.
  const screen = { width: canvas.clientWidth, height: canvas.clientHeight };
  pen.scale(canvas.width / screen.width, canvas.width / screen.width);
  const scale = screen.width / result.width;
  const onScreen = (points) => points.map(([x, y]) => [x * scale, y * scale]);
  const boxes = labelledBoxes().map(({ polygon, label }) => ({ polygon: onScreen(polygon), label }));
  const outlines = new Path2D(boxes.map(({ polygon }) => `M${polygon.join("L")}Z`).join(""));
  const thickness = screen.width < 600 ? 1 : 1.5;
  Object.assign(pen, { lineJoin: "round", strokeStyle: "#000", lineWidth: 2 * thickness });
  pen.stroke(outlines);
  Object.assign(pen, { strokeStyle: GREEN, lineWidth: thickness });
  pen.stroke(outlines);
  drawLabels(pen, boxes, screen, shown.view === "lines");
}

/** Labels go on top of all the boxes. One that would cover an earlier label is left out. */
function drawLabels(pen, boxes, screen, goesBefore) {
  Object.assign(pen, { font: "bold 11px system-ui, sans-serif", textBaseline: "middle" });
  const height = 13;
  const placed = [];
  for (const { polygon, label } of boxes) {
    const width = pen.measureText(label).width + 4;
    const [startX, startY] = polygon[0];
    const [left, top] = goesBefore ? [startX - width, startY] : [startX, startY - height];
    const x = Math.max(0, Math.min(left, screen.width - width));
    const y = Math.max(0, Math.min(top, screen.height - height));
    if (placed.some((other) => x < other.x + other.width && other.x < x + width && Math.abs(y - other.y) < height)) continue;
    placed.push({ x, y, width });
    pen.fillStyle = "#000d";
    pen.fillRect(x, y, width, height);
    pen.fillStyle = AMBER;
    pen.fillText(label, x + 2, y + height / 2 + 1);
  }
}

/** Return the start of a download's name, which is what `east detect` would call this page. */
function downloadName() {
  const { page: number, page_count: count } = shown.result;
  return file.name.replace(/\.[^.]*$/, "") + (count > 1 ? `.page-${String(number).padStart(4, "0")}` : "");
}

function save(name, blob) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function followModelsThreshold() {
  if (!isThresholdChosen) least.value = model.selectedOptions[0].dataset.least;
  draw();
}

element("save-json").onclick = () => save(`${downloadName()}.json`, new Blob([JSON.stringify(shown.result)]));
element("save-coordinates").onclick = () =>
  save(`${downloadName()}.txt`, new Blob(labelledBoxes().map(({ quad }) => `${quad.flat()}\n`)));
element("save-picture").onclick = () => canvas.toBlob(save.bind(null, `${downloadName()}.boxes.jpg`), "image/jpeg", 0.9);
element("save-crops").onclick = async () => {
  const name = `${downloadName()}.crops.zip`;
  try {
    const response = await post("crops", shown.view === "lines" ? { lines: 1 } : {});
    save(name, await response.blob());
  } catch (error) {
    say(`${name}: ${error.message}`, true);
  }
};

chooser.onchange = () => {
  openFile(chooser.files[0]);
  chooser.value = ""; // so that choosing the same file again counts as a change
};
model.onchange = () => {
  followModelsThreshold();
  detect();
};
view.onchange = detect;
page.onchange = () => page.reportValidity() && detect();
least.oninput = () => {
  isThresholdChosen = true;
  element("downloads").disabled = true;
  draw();
  clearTimeout(pendingDetection);
  pendingDetection = setTimeout(detect, 400); // once the slider rests
};
window.onresize = draw;
document.onpaste = (event) => openFile(event.clipboardData.files[0]);
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  openFile(event.dataTransfer.files[0]);
};
followModelsThreshold();
