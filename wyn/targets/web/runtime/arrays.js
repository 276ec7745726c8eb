// Arrays of scalars, on the host and on the device.
import { ArgumentError } from "./errors.js";
import { convertScalar, describe } from "./scalars.js";

export const product = (shape) => shape.reduce((count, length) => count * length, 1);

export const isShape = (shape) =>
  Array.isArray(shape) && shape.every((length) => Number.isInteger(length) && length >= 0);

export const isShaped = (value) => value?.data !== undefined && isShape(value.shape);

/** What users get for an array: a typed array, with its shape if it has several axes. */
export const hostArray = (data, shape) => (shape.length === 1 ? data : { data, shape: [...shape] });

/** An immutable array in a GPUBuffer. */
export class DeviceArray {
  #block;

  /** Takes over one reference to `block`. `outcome` promises its call's error, or null. */
  constructor(session, block, scalar, shape, outcome = null) {
    this.#block = block;
    this.type = scalar.name;
    this.shape = Object.freeze([...shape]);
    Object.defineProperties(this, {
      session: { value: session },
      scalar: { value: scalar },
      outcome: { value: outcome },
    });
  }

  get block() {
    if (!this.#block) throw new ArgumentError("this DeviceArray has been destroyed");
    return this.#block;
  }

  get buffer() {
    return this.block.buffer;
  }

  async read() {
    const { session, block } = this;
    session.keep(block);
    try {
      return await session.inTurn(async () => {
        await session.throwFrom([this.outcome]);
        return session.download(block, this.scalar, this.shape);
      });
    } finally {
      session.drop(block);
    }
  }

  destroy() {
    this.session.drop(this.#block);
    this.#block = null;
  }
}

/** The shape of any kind of host array, and a copy of it as the device stores it. */
export function packArray(value, scalar, place) {
  const shape = shapeOf(value);
  const data = new scalar.Stored(product(shape));
  let next = 0;
  const here = () => place + indexText(next, shape);
  const fill = (part, axis) => {
    if (axis === shape.length) {
      data[next] = convertScalar(part, scalar, here);
      next += 1;
    } else if (String(shapeOf(part)) !== String(shape.slice(axis))) {
      throw new ArgumentError(`\`${place}\` has rows of unequal length`);
    } else if (Array.isArray(part)) {
      for (const row of part) fill(row, axis + 1);
    } else {
      const flat = isShaped(part) ? part.data : part;
      if (flat?.length !== product(shape.slice(axis))) {
        throw new ArgumentError(`\`${place}\` has a shape that does not fit ${describe(flat)}`);
      }
      if (flat instanceof scalar.Host && !["bool", "f16"].includes(scalar.name)) {
        data.set(flat, next);
        next += flat.length;
      } else {
        for (const element of flat) fill(element, shape.length);
      }
    }
  };
  fill(value, 0);
  return { data, shape };
}

function shapeOf(value) {
  if (Array.isArray(value)) return [value.length, ...shapeOf(value[0])];
  if (ArrayBuffer.isView(value)) return [value.length ?? 0];
  return isShaped(value) ? [...value.shape] : [];
}

function indexText(position, shape) {
  const stride = (axis) => product(shape.slice(axis + 1));
  return shape.map((length, axis) => `[${Math.floor(position / stride(axis)) % length}]`).join("");
}
