// The scalar types: how JavaScript holds each, and how the device stores it.
import { ArgumentError } from "./errors.js";

const scalarType = (name, Host, Stored, accessor) => {
  const bits = name === "bool" ? 1 : Number(name.slice(1));
  const signed = name[0] === "i";
  return {
    name,
    bits,
    signed,
    Host,
    Stored,
    bytes: Stored.BYTES_PER_ELEMENT,
    float: name[0] === "f",
    low: signed ? -(2n ** BigInt(bits - 1)) : 0n,
    high: 2n ** BigInt(signed ? bits - 1 : bits) - 1n,
    get(view, offset) {
      const value = view[`get${accessor}`](offset, true);
      return name === "bool" ? value !== 0 : value;
    },
    set(view, offset, value) {
      view[`set${accessor}`](offset, accessor.startsWith("Big") ? BigInt(value) : value, true);
    },
  };
};

export const SCALARS = Object.fromEntries(
  [
    ["i8", Int8Array, Int32Array, "Int32"],
    ["i16", Int16Array, Int32Array, "Int32"],
    ["i32", Int32Array, Int32Array, "Int32"],
    ["i64", BigInt64Array, BigInt64Array, "BigInt64"],
    ["u8", Uint8Array, Uint32Array, "Uint32"],
    ["u16", Uint16Array, Uint32Array, "Uint32"],
    ["u32", Uint32Array, Uint32Array, "Uint32"],
    ["u64", BigUint64Array, BigUint64Array, "BigUint64"],
    ["f32", Float32Array, Float32Array, "Float32"],
    ["f64", Float64Array, Float64Array, "Float64"],
    ["f16", Float32Array, Float32Array, "Float32"],
    ["bool", Uint8Array, Uint32Array, "Uint32"],
  ].map((row) => [row[0], scalarType(...row)]),
);

/** `value` as a register holds it. Floats are rounded, and anything else lossy is refused. */
export function convertScalar(value, scalar, place) {
  const refuse = (reason) => {
    throw new ArgumentError(`\`${place()}\` is ${describe(value)}, ${reason}`);
  };
  if (!["number", "bigint", "boolean"].includes(typeof value)) {
    refuse(`not a value of type ${scalar.name}`);
  }
  if (scalar.float) {
    const wide = Number(value);
    const rounded = { 16: roundToHalf, 32: Math.fround, 64: Number }[scalar.bits](wide);
    if (Number.isFinite(wide) && !Number.isFinite(rounded)) refuse(`too large for ${scalar.name}`);
    return rounded;
  }
  if (!Number.isInteger(Number(value)) || value < scalar.low || value > scalar.high) {
    refuse(`but ${scalar.name} holds only whole numbers from ${scalar.low} to ${scalar.high}`);
  }
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    refuse("which may have been rounded; pass a BigInt");
  }
  if (scalar.name === "bool") return Boolean(value);
  return scalar.bits === 64 ? BigInt(value) : Number(value) + 0; // The sum turns -0 into 0.
}

function roundToHalf(value) {
  if (!Number.isFinite(value) || value === 0) return value;
  if (Math.abs(value) >= 65520) return value * Infinity;
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), -14);
  const shifter = 1.5 * 2 ** (exponent + 42); // Adding it leaves ten bits of the fraction.
  return value + shifter - shifter;
}

/** A short phrase for a value in an error message. */
export function describe(value) {
  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    return `an array of length ${value.length}`;
  }
  if (typeof value === "object" && value !== null) return "an object";
  return typeof value === "string" ? JSON.stringify(value.slice(0, 40)) : String(value);
}
