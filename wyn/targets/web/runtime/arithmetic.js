// The primitives of a plan's `compute` steps, on booleans and integers of up to 32 bits.

const shiftCount = (count, bits) => ((count % bits) + bits) % bits;

// Each gives an exact integer, or one that is right modulo 2 ** 32.
const PRIMITIVES = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => Math.imul(a, b),
  neg: (a) => -a,
  abs: (a) => Math.abs(a),
  min: (a, b) => Math.min(a, b),
  max: (a, b) => Math.max(a, b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a, _, __, bits) => (bits === 1 ? !a : ~a),
  eq: (a, b) => Number(a) === Number(b),
  ne: (a, b) => Number(a) !== Number(b),
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  div: (a, b) => Math.floor(a / (b || 1)),
  mod: (a, b) => a - Math.floor(a / (b || 1)) * (b || 1),
  quot: (a, b) => Math.trunc(a / (b || 1)),
  rem: (a, b) => a % (b || 1),
  shl: (a, b, _, bits) => a << shiftCount(b, bits),
  shr: (a, b, _, bits) => Math.floor(a / 2 ** shiftCount(b, bits)),
  in_range: (a, b) => 0 <= a && a < b,
  select: (a, b, c) => (a ? b : c),
  convert: (a) => a,
};

export function compute(prim, scalar, [a, b, c]) {
  const value = PRIMITIVES[prim](a, b, c, scalar.bits);
  if (prim === "select") return value;
  if (scalar.name === "bool") return Boolean(value);
  const spare = 32 - scalar.bits;
  return scalar.signed ? (value << spare) >> spare : (value << spare) >>> spare;
}
