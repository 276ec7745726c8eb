// Draws the arrays in a result: vectors as plots, matrices in colour, and images as they are.

const FIGURE_WIDTH = 720;
const PLOT_HEIGHT = 240;
const LONGEST_SIDE = 4096; // Browsers refuse much larger canvases.
const MOST_SERIES = 4;
const SERIES_COLOURS = ["#2a7ad1", "#e0762b", "#2c9c5a", "#b04fc0"];
const DARK_TO_LIGHT = [
  [16, 12, 60],
  [70, 60, 150],
  [35, 145, 160],
  [130, 205, 100],
  [252, 238, 120],
];
const NOT_FINITE = [255, 0, 80];

/** A `{ canvas, caption, count }` for each array of numbers that has a picture. */
export function figuresOf(type, value, name = "") {
  const inner = (part, key) => figuresOf(part, value[key], name ? `${name}.${key}` : `${key}`);
  if (type.element) return figuresOf(type.element, value, name);
  if (type.items) return type.items.flatMap(inner);
  if (type.fields) return type.fields.flatMap((field) => inner(field.type, field.name));
  const data = value?.data ?? value;
  if (!ArrayBuffer.isView(data) || data.length < 2) return [];
  const shape = value.shape ?? [data.length];
  const scalar = type.scalar ?? type;
  const numbers = Float64Array.from(data, Number);
  const extent = finiteExtent(numbers);
  const canvas = drawArray(numbers, shape, scalar, extent);
  if (!canvas) return [];
  const [low, high] = [extent.low, extent.high].map(roundedText);
  const facts = [`${shape.map((length) => `[${length}]`).join("")}${scalar}`];
  if (extent.others < data.length) facts.push(`from ${low} to ${high}`);
  if (extent.others) facts.push(`${extent.others} NaN or infinite`);
  const caption = (name && `${name}: `) + facts.join(", ");
  Object.assign(canvas, { role: "img", ariaLabel: caption });
  return [{ canvas, caption, count: data.length }];
}

function drawArray(numbers, shape, scalar, extent) {
  const [rows, columns = 1, channels = 1] = shape;
  if (shape.length > 3 || channels > 4) return null;
  if (shape.length === 1 || (shape.length === 2 && columns <= MOST_SERIES && rows > 4 * columns)) {
    return drawPlot(numbers, rows, columns, extent);
  }
  if (shape.length === 2) return drawPixels(rows, columns, scaleColours(numbers, extent));
  return drawPixels(rows, columns, imageColours(numbers, channels, scalar, extent));
}

function finiteExtent(numbers) {
  const extent = { low: Infinity, high: -Infinity, others: 0 };
  for (const x of numbers) {
    if (!Number.isFinite(x)) extent.others += 1;
    else [extent.low, extent.high] = [Math.min(extent.low, x), Math.max(extent.high, x)];
  }
  return extent;
}

const roundedText = (x) => String(Number.isInteger(x) ? x : Number(x.toPrecision(4)));
const fractionOf = (x, { low, high }) => (high > low ? (x - low) / (high - low) : 0.5);

function scaleColours(numbers, extent) {
  return (at) => {
    if (!Number.isFinite(numbers[at])) return NOT_FINITE;
    const position = fractionOf(numbers[at], extent) * (DARK_TO_LIGHT.length - 1);
    const [from, to] = [Math.floor, Math.ceil].map((round) => DARK_TO_LIGHT[round(position)]);
    return from.map((level, k) => level + (to[k] - level) * (position % 1));
  };
}

/** As in a PNG file: grey or colour, with alpha last if the channels are even. */
function imageColours(numbers, channels, scalar, { high }) {
  const integerWhite = scalar === "u16" || high > 255 ? 65535 : 255;
  const scale = 255 / (scalar[0] === "f" || scalar === "bool" ? 1 : integerWhite);
  return (at) => {
    const pixel = numbers.subarray(at * channels, (at + 1) * channels).map((x) => x * scale);
    if (pixel.some(Number.isNaN)) return NOT_FINITE;
    return channels > 2 ? pixel : [pixel[0], pixel[0], ...pixel];
  };
}

function drawPixels(rows, columns, colourAt) {
  const [height, width] = [rows, columns].map((length) => Math.min(length, LONGEST_SIDE));
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let y = 0; y < height; y++) {
    const start = Math.floor((y * rows) / height) * columns;
    for (let x = 0; x < width; x++) {
      image.data.set(colourAt(start + Math.floor((x * columns) / width)), 4 * (y * width + x));
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  const zoom = Math.min(Math.max(Math.floor(FIGURE_WIDTH / Math.max(width, height)), 1), 32);
  canvas.style.width = `${zoom * width}px`;
  if (zoom > 1) canvas.className = "pixels";
  return canvas;
}

function drawPlot(numbers, length, series, extent) {
  const [left, top, right, bottom] = [70, 10, FIGURE_WIDTH - 10, PLOT_HEIGHT - 24];
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [2 * FIGURE_WIDTH, 2 * PLOT_HEIGHT]; // for dense screens
  canvas.style.width = `${FIGURE_WIDTH}px`;
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  Object.assign(pen, { font: "12px system-ui", fillStyle: "#888", strokeStyle: "#8886" });
  pen.strokeRect(left, top, right - left, bottom - top);
  pen.fillText("0", left, bottom + 16);
  pen.textAlign = "right";
  pen.fillText(String(length - 1), right, bottom + 16);
  if (extent.others === numbers.length) return canvas;
  pen.fillText(roundedText(extent.high), left - 6, top + 8, left - 8);
  pen.fillText(roundedText(extent.low), left - 6, bottom, left - 8);
  Object.assign(pen, { lineWidth: 1.5, lineJoin: "round" });
  for (let column = 0; column < series; column++) {
    pen.fillStyle = pen.strokeStyle = SERIES_COLOURS[column];
    pen.beginPath();
    for (let row = 0, isJoined = false; row < length; row++) {
      const number = numbers[row * series + column];
      const x = left + ((right - left) * row) / (length - 1);
      const y = bottom - (bottom - top) * fractionOf(number, extent);
      if (Number.isFinite(number)) {
        pen[isJoined ? "lineTo" : "moveTo"](x, y);
        if (length <= 60 || !isJoined) pen.fillRect(x - 2, y - 2, 4, 4);
      }
      isJoined = Number.isFinite(number);
    }
    pen.stroke();
  }
  return canvas;
}
