// A form for each entry. Text reaches the page only through `textContent` and `value`.
import { figuresOf } from "./figures.js";

const SHOWN_ELEMENTS = 1000;
const SHOWN_BESIDE_A_FIGURE = 60;

export function showEntries(forms, { entries }, loadOnDevice) {
  let program;
  let showCompiling; // for the form that is running
  let turn = Promise.resolve();
  for (const { name, heading, labels, example } of forms) {
    const { parameters, result } = entries[name].signature;
    const form = addElement(document.querySelector("main"), "form");
    addElement(form, "h2", heading);
    const fields = parameters.map(({ type }, position) => {
      const field = addElement(addElement(form, "label", labels[position]), "textarea");
      field.value = example?.[position] ?? JSON.stringify(sampleOf(type));
      field.rows = Math.min(Math.ceil(field.value.length / 70), 6);
      field.spellcheck = false;
      return field;
    });
    const button = addElement(form, "button", "Run");
    const progress = Object.assign(addElement(form, "progress"), { hidden: true });
    const gallery = addElement(form, "div");
    const output = addElement(form, "output");
    const show = (className, textContent) => {
      Object.assign(output, { className, textContent });
      button.disabled = className === "running";
      progress.hidden = !button.disabled;
    };
    const run = async () => {
      let compiled = 0;
      showCompiling = (isDone) => {
        const most = Object.keys(entries[name].kernels).length;
        show("running", isDone ? "Running…" : `Compiling kernel ${++compiled} of at most ${most}…`);
      };
      try {
        const args = fields.map((field, i) => parseArgument(field.value, parameters[i].name));
        program ??= await loadOnDevice({ onCompile: (isDone) => showCompiling(isDone) });
        const value = await program.entries[name](...args);
        const figures = figuresOf(result, value);
        const budget = figures.some(({ count }) => count > SHOWN_ELEMENTS)
          ? SHOWN_BESIDE_A_FIGURE
          : SHOWN_ELEMENTS;
        for (const { canvas, caption } of figures) {
          const figure = addElement(gallery, "figure");
          figure.append(canvas);
          addElement(figure, "figcaption", caption);
        }
        show("result", formatResult(result, value, budget));
      } catch (error) {
        if (error.name === "DeviceError") program = undefined; // The device may be lost.
        show("error", `${error.name}: ${error.message}`);
      }
    };
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      gallery.replaceChildren();
      show("running", "Running…");
      turn = turn.then(run);
    });
  }
}

function addElement(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function sampleOf(type, seed = 1) {
  const list = (size, element) => Array.from({ length: size }, (_, i) => sampleOf(element, i + 1));
  switch (type.kind) {
    case "array":
      return list(typeof type.size === "string" ? 3 : Math.min(type.size, 64), type.element);
    case "vector":
      return list(type.size, type.scalar);
    case "matrix":
      return Array.from({ length: type.columns }, () => list(type.rows, type.scalar));
    case "tuple":
      return type.items.map((item) => sampleOf(item, seed));
    case "record":
      return Object.fromEntries(type.fields.map(({ name, type }) => [name, sampleOf(type, seed)]));
    case "sum": {
      const [{ name, payload }] = type.constructors;
      return { tag: name, payload: payload.map((part) => sampleOf(part, seed)) };
    }
    default:
      return type === "bool" ? seed % 2 === 1 : seed;
  }
}

function parseArgument(text, name) {
  const keepDigits = (_, value, context) =>
    !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;
  try {
    return JSON.parse(text, keepDigits);
  } catch (error) {
    throw new SyntaxError(`\`${name}\` is not JSON: ${error.message}`);
  }
}

/** A result as the JSON that would pass it back, with long arrays cut short. */
function formatResult(type, result, budget) {
  const list = (length, item) => {
    const parts = [];
    while (parts.length < length && budget-- > 0) parts.push(item(parts.length));
    if (parts.length < length) parts.push(`… ${length - parts.length} more`);
    return `[${parts.join(", ")}]`;
  };
  // `index` picks one element from the arrays that `value` holds.
  const show = (type, value, index) => {
    const along = (element) =>
      list(lengthAt(type, value, index), (i) => show(element, value, [...index, i]));
    switch (type.kind) {
      case "array":
        return along(type.element);
      case "vector":
        return along(type.scalar);
      case "matrix":
        return along({ kind: "vector", scalar: type.scalar });
      case "tuple":
        return `[${type.items.map((item, i) => show(item, value[i], index)).join(", ")}]`;
      case "record": {
        const field = ({ name, type }) => `"${name}": ${show(type, value[name], index)}`;
        return `{${type.fields.map(field).join(", ")}}`;
      }
      case "sum": {
        const { tag, payload } = index.reduce((rows, i) => rows[i], value);
        const items = type.constructors.find(({ name }) => name === tag).payload;
        return `{"tag": "${tag}", "payload": ${show({ kind: "tuple", items }, payload, [])}}`;
      }
      default: {
        const offset = index.reduce((total, i, axis) => total * (value.shape?.[axis] ?? 1) + i, 0);
        return formatScalar(type, index.length ? (value.data ?? value)[offset] : value);
      }
    }
  };
  return show(type, result, []);
}

function lengthAt(type, value, index) {
  if (value === undefined) return 0;
  if (type.element) return lengthAt(type.element, value, index);
  if (type.items) return lengthAt(type.items[0], value[0], index);
  if (type.fields) return lengthAt(type.fields[0]?.type, value[type.fields[0]?.name], index);
  if (type.constructors) return index.reduce((rows, i) => rows[i], value).length;
  return value.shape?.[index.length] ?? value.length;
}

function formatScalar(type, value) {
  if (type === "bool") return String(Boolean(value));
  for (let digits = 1; ["f16", "f32"].includes(type) && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(value);
}
