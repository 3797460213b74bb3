// Draws the timeline. Times are in microseconds. page.c describes the data.
"use strict";

const ROW = 26, AXIS = 24, SLICE_FIELDS = 6, MOST_IN_LEGEND = 24;
const PALETTE = ["#2f6fd0", "#d9730d", "#1f9463", "#c2408f", "#7757d1", "#0f8fa3", "#a3850a", "#cc4343"];
const LINK_COLOUR = "#75839a";
const byId = (id) => document.getElementById(id);
const canvas = byId("timeline"), pen = canvas.getContext("2d"), tip = byId("tip");
const processes = JSON.parse(byId("processes").textContent).filter((process) => process?.about.rows.length);

// Rows of slices that are in order and do not overlap.
function rowsOf({slices, about}) {
  const names = [];
  for (const [name, index] of Object.entries(about.names)) names[index] = name;
  const rows = new Map(about.rows.sort((a, b) => a.id - b.id).map(({id, name}) => [id, {
    label: processes.length > 1 ? `${about.pid}: ${name}` : name, isLink: name.includes(" "), slices: [], busy: 0,
  }]));
  for (let i = 0; i + SLICE_FIELDS <= slices.length; i += SLICE_FIELDS) {
    const [id, start, length, name, command, amount] = slices.slice(i, i + SLICE_FIELDS);
    rows.get(id).slices.push({start, end: start + length, name: names[name], command, amount});
    rows.get(id).busy += length;
  }
  return [...rows.values()].filter((row) => row.slices.length);
}

const rows = processes.flatMap(rowsOf);
const opening = Math.min(...rows.map((row) => row.slices[0].start));
for (const row of rows)
  for (const slice of row.slices) [slice.start, slice.end] = [slice.start - opening, slice.end - opening];
const last = Math.max(...rows.map((row) => row.slices.at(-1).end));
const view = {start: 0, span: last};
let gutter = 0;

// The kernels that took longest get the first colours.
function chooseColours() {
  const times = new Map();
  for (const row of rows.filter((each) => !each.isLink))
    for (const {name, start, end} of row.slices) times.set(name, (times.get(name) ?? 0) + end - start);
  const names = [...times.keys()].sort((a, b) => times.get(b) - times.get(a));
  return new Map(names.map((name, i) => [name, PALETTE[i % PALETTE.length]]));
}

const colours = chooseColours();
const plotWidth = () => canvas.clientWidth - gutter;
const xOf = (time, width) => gutter + (time - view.start) / view.span * width;
const timeAt = (x) => view.start + (x - gutter) / plotWidth() * view.span;

// With as many digits as tell apart times that differ by `step`.
function timeText(time, step = time / 100) {
  const [scale, unit] = time >= 1e6 ? [1e6, "s"] : time >= 1e3 ? [1e3, "ms"] : [1, "us"];
  const decimals = Math.min(9, Math.max(0, Math.ceil(-Math.log10(step / scale) - 1e-9)));
  return `${(time / scale).toFixed(time ? decimals : 0)} ${unit}`;
}

// The place of the first slice that ends after `time`.
function search(slices, time) {
  let low = 0;
  for (let high = slices.length; low < high;) {
    const middle = (low + high) >> 1;
    if (slices[middle].end > time) high = middle; else low = middle + 1;
  }
  return low;
}

function drawAxis(style) {
  const rough = view.span / plotWidth() * 110, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  for (let tick = Math.ceil(view.start / step); tick * step < view.start + view.span; tick++) {
    const x = Math.round(xOf(tick * step, plotWidth()));
    pen.fillStyle = style.getPropertyValue("--rule");
    pen.fillRect(x, 4, 1, canvas.clientHeight);
    pen.fillStyle = style.getPropertyValue("--faint");
    pen.fillText(timeText(tick * step, step), x + 4, AXIS / 2);
  }
}

// Slices thinner than a pixel share one, whose strength is how busy it was.
function drawSlices(row, y) {
  const width = plotWidth(), busy = new Float64Array(Math.ceil(gutter + width) + 1), colourAt = [];
  for (let i = search(row.slices, view.start); i < row.slices.length; i++) {
    const slice = row.slices[i], colour = row.isLink ? LINK_COLOUR : colours.get(slice.name);
    const left = Math.max(xOf(slice.start, width), gutter), right = Math.min(xOf(slice.end, width), gutter + width);
    if (left >= gutter + width) break;
    if (right - left < 1) {
      busy[Math.floor(left)] += right - left;
      colourAt[Math.floor(left)] = colour;
      continue;
    }
    pen.fillStyle = colour;
    pen.fillRect(left, y + 3, right - left - (right - left > 4 ? 0.7 : 0), ROW - 6);
    pen.fillStyle = "#fff";
    if (right - left > 24 && pen.measureText(slice.name).width < right - left - 8)
      pen.fillText(slice.name, left + 4, y + ROW / 2);
  }
  colourAt.forEach((colour, x) => {
    pen.globalAlpha = Math.min(1, 0.35 + 0.65 * busy[x]);
    pen.fillStyle = colour;
    pen.fillRect(x, y + 3, 1, ROW - 6);
  });
  pen.globalAlpha = 1;
}

function draw() {
  const style = getComputedStyle(canvas), height = AXIS + ROW * rows.length;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  gutter = Math.ceil(Math.max(...rows.map((row) => pen.measureText(row.label).width))) + 84;
  rows.forEach((row, i) => {
    const y = AXIS + ROW * i, busy = `${Math.round(100 * row.busy / last)}% busy`;
    pen.fillStyle = style.getPropertyValue("--band");
    pen.fillRect(0, y + 1, canvas.clientWidth, ROW - 2);
    pen.fillStyle = style.getPropertyValue("--ink");
    pen.fillText(row.label, 4, y + ROW / 2);
    pen.fillStyle = style.getPropertyValue("--faint");
    pen.fillText(busy, gutter - 6 - pen.measureText(busy).width, y + ROW / 2);
  });
  drawAxis(style);
  rows.forEach((row, i) => drawSlices(row, AXIS + ROW * i));
}

function show(start, span) {
  view.span = Math.min(Math.max(span, 0.05), last);
  view.start = Math.min(Math.max(start, 0), last - view.span);
  draw();
}

function zoom(factor, around) {
  show(around - (around - view.start) * factor, view.span * factor);
}

function point(event) {
  const row = rows[Math.floor((event.offsetY - AXIS) / ROW)];
  const slice = row?.slices[search(row.slices, timeAt(event.offsetX - 1))];
  tip.hidden = !slice || event.offsetX < gutter || slice.start > timeAt(event.offsetX + 1);
  if (tip.hidden) return;
  const length = slice.end - slice.start;
  tip.textContent = `${slice.name}\n${row.label}, command ${slice.command}\n` +
      `${timeText(length)} from ${timeText(slice.start, length / 10)}\n${slice.amount.toLocaleString("en")} ` +
      (row.isLink ? `bytes, ${(slice.amount / length / 1e3).toPrecision(3)} GB/s` : "work-groups");
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

function listen() {
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, timeAt(Math.max(event.offsetX, gutter)));
  };
  canvas.onpointermove = (event) => {
    if (event.buttons) show(view.start - event.movementX / plotWidth() * view.span, view.span);
    point(event);
  };
  canvas.onpointerleave = () => { tip.hidden = true; };
  canvas.onkeydown = (event) => {
    const shift = {ArrowLeft: -0.2, ArrowRight: 0.2}[event.key], factor = {ArrowUp: 0.5, ArrowDown: 2}[event.key];
    if (shift) show(view.start + shift * view.span, view.span);
    if (factor) zoom(factor, view.start + view.span / 2);
    if (shift || factor) event.preventDefault();
  };
  byId("whole").onclick = () => show(0, last);
  onresize = draw;
}

function annotate() {
  const keys = [...colours].slice(0, MOST_IN_LEGEND);
  if (rows.some((row) => row.isLink)) keys.push(["copies and fills", LINK_COLOUR]);
  for (const [name, colour] of keys) {
    const item = byId("legend").appendChild(document.createElement("li"));
    item.appendChild(document.createElement("span")).style.background = colour;
    item.append(name);
  }
  const leftOut = processes.reduce((sum, {about}) => sum + about.steps_left_out, 0);
  if (leftOut)
    byId("remarks").textContent =
        `${leftOut.toLocaleString("en")} steps in the middle of the run are not drawn. The tables count them.`;
}

if (rows.length) {
  annotate();
  listen();
  draw();
} else {
  canvas.hidden = true;
  byId("remarks").textContent = "No kernel or copy ran.";
}

// In a notebook, the page is in a frame that has to fit it.
if (frameElement) {
  document.body.className = "framed";
  new ResizeObserver(() => { frameElement.style.height = `${document.documentElement.offsetHeight + 2}px`; })
      .observe(document.documentElement);
  if (rows.length) draw();
}
