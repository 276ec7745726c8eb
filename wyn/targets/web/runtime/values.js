// Turns arguments into the leaves that a plan takes, and leaves into results.
import { DeviceArray, hostArray, isShaped, packArray, product } from "./arrays.js";
import { ArgumentError } from "./errors.js";
import { SCALARS, convertScalar, describe } from "./scalars.js";

/** An array's elements, as opposed to a tuple's items. */
class Rows extends Array {}

/** The scalar and the sizes of each of a type's leaves. */
export function leavesOf(type, outer = []) {
  if (typeof type === "string") return [{ scalar: SCALARS[type], sizes: outer }];
  if (type.kind === "array") return leavesOf(type.element, [...outer, type.size]);
  if (type.scalar) return leavesOf(type.scalar, [...outer, ...axesOf(type)]);
  const parts = partsOf(type);
  return (parts.length ? parts : ["bool"]).flatMap((part) => leavesOf(part, outer));
}

const axesOf = (type) => (type.kind === "vector" ? [type.size] : [type.columns, type.rows]);

function partsOf(type) {
  if (type.kind === "sum") return ["i32", ...type.constructors.flatMap(({ payload }) => payload)];
  return type.items ?? type.fields.map((field) => field.type);
}

/** A call's sizes and leaves. A leaf has `scalar`, `shape` and one of `value`, `data`, `array`. */
export function bindArguments({ parameters }, args) {
  if (args.length !== parameters.length) {
    const names = parameters.map(({ name }) => name).join(", ");
    throw new ArgumentError(`the entry takes (${names}), but is given ${args.length} arguments`);
  }
  const flattener = new Flattener();
  parameters.forEach(({ name, type }, position) => flattener.add(type, args[position], [], name));
  return flattener.finish();
}

class Flattener {
  leaves = [];
  sizes = new Map(); // For each name, its length and the place that fixed it, once one has.

  finish() {
    const lengthOf = (size) =>
      typeof size === "number" ? size : (this.sizes.get(size)?.length ?? 0);
    for (const leaf of this.leaves.filter(({ shape }) => !shape)) {
      leaf.shape = leaf.sizes.map(lengthOf);
      if (leaf.shape.length) leaf.data = new leaf.scalar.Stored(product(leaf.shape));
      else leaf.value = convertScalar(0, leaf.scalar);
    }
    return { sizes: [...this.sizes.keys()].map(lengthOf), leaves: this.leaves };
  }

  /** `outer` holds the sizes of the arrays around the value at `place`. */
  add(type, value, outer, place) {
    if (typeof type === "string") this.addLeaf(SCALARS[type], value, outer, place);
    else if (type.kind === "array") this.add(type.element, value, [...outer, type.size], place);
    else if (type.scalar) this.add(type.scalar, value, [...outer, ...axesOf(type)], place);
    else if (type.kind === "sum") this.addSum(type, value, outer, place);
    else this.addParts(type, value, outer, place);
  }

  addLeaf(scalar, value, sizes, place) {
    let leaf;
    if (value instanceof DeviceArray) {
      if (value.scalar !== scalar) {
        throw new ArgumentError(`\`${place}\` holds ${value.type}, not ${scalar.name}`);
      }
      leaf = { array: value, block: value.block, shape: value.shape };
    } else if (sizes.length) {
      leaf = packArray(value, scalar, place);
    } else {
      leaf = { value: convertScalar(value, scalar, () => place), shape: [] };
    }
    const { shape } = leaf;
    const open = shape.length < sizes.length && shape.includes(0) && Array.isArray(value);
    if (shape.length !== sizes.length && !open) {
      throw new ArgumentError(`\`${place}\` must have rank ${sizes.length}, not ${shape.length}`);
    }
    shape.forEach((length, axis) => this.agree(sizes[axis], length, place));
    if (open) this.addBlank({ scalar, sizes });
    else this.leaves.push({ ...leaf, scalar, place });
  }

  /** A leaf with no value (an unused payload, the inside of `[]`) is made once sizes are known. */
  addBlank(leaf) {
    for (const size of leaf.sizes) {
      if (typeof size === "string" && !this.sizes.has(size)) this.sizes.set(size, null);
    }
    this.leaves.push({ ...leaf, place: "an unused array" });
  }

  agree(size, length, place) {
    const known = typeof size === "number" ? { length: size } : this.sizes.get(size);
    if (!known) {
      this.sizes.set(size, { length, place });
    } else if (known.length !== length) {
      const other = known.place ? `\`${known.place}\` has` : "its type says";
      throw new ArgumentError(`\`${place}\` has length ${length}, but ${other} ${known.length}`);
    }
  }

  addParts(type, value, outer, place) {
    const parts = partsOf(type);
    const keys = type.fields?.map(({ name }) => name) ?? [...parts.keys()];
    const isTuple = type.kind === "tuple";
    const split = (row, at) => (isTuple ? itemsOf : fieldsOf)(row, keys, at);
    const listsRows = (rows) => !isTuple || rows instanceof Rows || !holdsColumns(rows);
    const rows = mapRows(split, value, outer.length, place, listsRows);
    if (!parts.length) {
      const marks = column(rows, () => false);
      if (rows instanceof Rows) this.addLeaf(SCALARS.bool, marks, outer, place);
      else this.addBlank({ scalar: SCALARS.bool, sizes: outer });
    }
    parts.forEach((part, position) => {
      const values = column(rows, (row) => row[position]);
      this.add(part, values, outer, `${place}.${keys[position]}`);
    });
  }

  addSum({ constructors }, value, outer, place) {
    const samples = new Map();
    const tags = []; // of every row, in order
    const inspect = (row, at) => {
      const tag = constructors.findIndex(({ name }) => name === row?.tag);
      if (tag < 0) {
        const names = constructors.map(({ name }) => name).join(", ");
        throw new ArgumentError(`\`${at}\` must be { tag, payload } with one of the tags ${names}`);
      }
      const payload = itemsOf(row.payload ?? [], constructors[tag].payload, `${at}.payload`);
      samples.set(tag, payload);
      tags.push(tag);
      return { tag, payload };
    };
    const rows = mapRows(inspect, value, outer.length, place, () => true);
    const tagColumn = column(rows, (row) => row.tag);
    this.addLeaf(SCALARS.i32, tagColumn, outer, place);
    constructors.forEach(({ name, payload }, tag) => {
      const first = this.leaves.length;
      payload.forEach((part, position) => {
        if (!samples.has(tag)) return leavesOf(part, outer).forEach((leaf) => this.addBlank(leaf));
        const pick = (row) => (row.tag === tag ? row.payload : samples.get(tag))[position];
        this.add(part, column(rows, pick), outer, `${place}#${name}.${position}`);
      });
      // A sample stood in for the rows of other constructors, to give them a shape.
      for (const { data } of this.leaves.slice(first).filter((leaf) => leaf.data)) {
        const width = data.length / tags.length;
        const bytes = new Uint8Array(data.buffer);
        const stride = width * data.BYTES_PER_ELEMENT;
        tags.forEach((own, row) => own === tag || bytes.fill(0, row * stride, (row + 1) * stride));
      }
    });
  }
}

/** Applies `action` inside as many as `depth` levels of arrays that list rows. */
function mapRows(action, value, depth, place, listsRows) {
  if (!depth || !Array.isArray(value) || !listsRows(value)) return action(value, place);
  return Rows.from(value, (row, i) => mapRows(action, row, depth - 1, `${place}[${i}]`, listsRows));
}

const column = (rows, pick) =>
  rows instanceof Rows ? Rows.from(rows, (row) => column(row, pick)) : pick(rows);

/** Plain data lists an array of tuples by rows. Anything else gives it as a tuple of arrays. */
function holdsColumns(value) {
  if (typeof value !== "object" || value === null) return false;
  const packed = ArrayBuffer.isView(value) || value instanceof DeviceArray || isShaped(value);
  return packed || value instanceof Rows || Object.values(value).some(holdsColumns);
}

function itemsOf(value, keys, place) {
  if (Array.isArray(value) && value.length === keys.length) return [...value];
  const wanted = `a tuple of length ${keys.length}`;
  throw new ArgumentError(`\`${place}\` must be ${wanted}, but is ${describe(value)}`);
}

function fieldsOf(value, keys, place) {
  if (describe(value) !== "an object") {
    throw new ArgumentError(`\`${place}\` must be an object, but is ${describe(value)}`);
  }
  const unknown = Object.keys(value).find((key) => !keys.includes(key));
  if (unknown) throw new ArgumentError(`\`${place}\` has an unknown field \`${unknown}\``);
  const missing = keys.find((key) => !Object.hasOwn(value, key));
  if (missing) throw new ArgumentError(`\`${place}\` lacks the field \`${missing}\``);
  return keys.map((key) => value[key]);
}

/** For each leaf of a result, whether it must come to the host: an array of sums does. */
export function needsHost(type, inArray = false) {
  if (type.kind === "array") return needsHost(type.element, true);
  const composite = typeof type !== "string" && !type.scalar && partsOf(type).length;
  if (!composite) return [false];
  if (type.kind === "sum" && inArray) return leavesOf(type).map(() => true);
  return partsOf(type).flatMap((part) => needsHost(part, inArray));
}

/** The value that the next of `leaves`, an iterator, make up. */
export function assemble(type, leaves, depth = 0) {
  if (typeof type === "string" || type.scalar) return leaves.next().value;
  if (type.kind === "array") return assemble(type.element, leaves, depth + 1);
  if (type.kind === "sum") return assembleSum(type, leaves, depth);
  const parts = partsOf(type).map((part) => assemble(part, leaves, depth));
  if (!parts.length) leaves.next();
  if (type.kind === "tuple") return parts;
  return Object.fromEntries(type.fields.map(({ name }, position) => [name, parts[position]]));
}

function assembleSum(type, leaves, depth) {
  if (depth) {
    const columns = leavesOf(type).map(({ scalar }) => [leaves.next().value, scalar]);
    const [tags] = columns[0];
    return Rows.from({ length: tags.shape?.[0] ?? tags.length }, (_, index) => {
      const row = columns.map(([array, scalar]) => rowOf(array, scalar, index));
      return assembleSum(type, row.values(), depth - 1);
    });
  }
  const tag = leaves.next().value;
  const cases = type.constructors.map(({ name, payload }) => ({
    tag: name,
    payload: payload.map((part) => assemble(part, leaves)),
  }));
  return cases[tag];
}

function rowOf(array, scalar, index) {
  if (!isShaped(array)) return scalar.name === "bool" ? array[index] !== 0 : array[index];
  const shape = array.shape.slice(1);
  return hostArray(array.data.slice(index * product(shape), (index + 1) * product(shape)), shape);
}
