// One attempt at a call: walks an entry's steps.
import { compute } from "./arithmetic.js";
import { DeviceArray, product } from "./arrays.js";
import { DeviceError, checkError } from "./errors.js";
import { SCALARS } from "./scalars.js";
import { RECORD_BYTES } from "./session.js";

const FIRST_CAPACITY = 64;

/** Thrown when a capacity has been raised, and the call must run again. */
export const SCRATCH_TOO_SMALL = Symbol("scratch too small");

export class Run {
  #registers = new Map();
  #unchecked = false; // whether a kernel may have faulted since the last look

  /** `sources` are the outcomes of the calls that made the arguments. */
  constructor(executable, sources) {
    this.executable = executable;
    this.entry = executable.entry;
    this.session = executable.session;
    this.sources = sources;
  }

  /** Gives the result's leaves. `staysOnDevice` says for each whether it should. */
  async execute(sizes, leaves, staysOnDevice) {
    const { session, entry } = this;
    // A fault in an argument is left in place, since it ends loops over arbitrary values.
    const inherits = session.lastOutcome && this.sources.includes(session.lastOutcome);
    session.lastOutcome = null;
    try {
      sizes.forEach((size, position) => this.#assign(entry.inputs[position], size));
      leaves.forEach((leaf, i) => this.#assign(entry.inputs[sizes.length + i], this.#input(leaf)));
      if (!inherits) session.encoder().clearBuffer(session.state, 0, RECORD_BYTES);
      await this.#steps(entry.steps);
      return await this.#results(staysOnDevice);
    } finally {
      session.abandon();
      for (const register of this.#registers.keys()) this.#assign(register, null);
    }
  }

  #input({ value, data, block, scalar, shape, place }) {
    if (data) return this.session.upload(data, scalar, shape, `\`${place}\``);
    this.session.keep(block);
    return block ?? value;
  }

  #value = (operand) => (typeof operand === "string" ? this.#registers.get(operand) : operand);

  /** The register takes over a reference if `value` is a block, and drops any that it held. */
  #assign(register, value) {
    const old = this.#registers.get(register);
    if (typeof old === "object") this.session.drop(old);
    this.#registers.set(register, value);
  }

  async #steps(steps) {
    for (const step of steps) {
      const waiting = this.#step(step);
      if (waiting) await waiting;
      if (this.session.batchIsFull) await this.session.submitBatch();
    }
  }

  /** Gives a promise if the step has yet to finish. */
  #step(step) {
    const value = this.#value;
    switch (step.op) {
      case "compute":
        return this.#assign(step.to, compute(step.prim, SCALARS[step.type], step.args.map(value)));
      case "check":
        return value(step.condition) ? undefined : this.#fail(step.check, step.args.map(value));
      case "alloc":
        return this.#alloc(step);
      case "move":
        return this.#move(step.to, step.from.map(value));
      case "free":
        return this.#free(step.buffers);
      case "unshare":
        return this.#unshare(step.buffer, value(step.words));
      case "copy": {
        const operands = [step.from, step.from_word, step.to, step.to_word, step.words];
        return this.#copy(...operands.map(value));
      }
      case "dispatch":
        return this.#dispatch(step);
      case "read":
        return this.#read(step);
      case "capacity":
        return this.#assign(step.to, this.#capacity(step.check));
      case "if":
        return this.#steps(value(step.condition) ? step.then : step.else);
      case "repeat":
        return this.#repeat(step, value(step.count));
      case "while":
        return this.#while(step);
      case "call":
        return this.#call(step);
      default:
        throw new DeviceError(`the plan has an unknown step, ${step.op}`);
    }
  }

  #alloc(step) {
    const [scalar, shape] = [SCALARS[step.type], step.shape.map(this.#value)];
    this.#assign(step.to, null);
    try {
      this.#assign(step.to, this.session.allocate(scalar, shape, step.name, step.location));
    } catch (error) {
      // A fault in an earlier kernel may be the cause.
      return this.#wait().then(() => Promise.reject(error));
    }
    if (step.data) {
      const words = (scalar.bytes / 4) * product(shape);
      this.#copy(this.executable.constant(step), 0, this.#value(step.to), 0, words);
    }
  }

  #move(registers, values) {
    for (const value of values) if (typeof value === "object") this.session.keep(value);
    registers.forEach((register, position) => this.#assign(register, values[position]));
  }

  #free(registers) {
    for (const register of registers) this.#assign(register, null);
  }

  /** No procedure calls itself or shares a register, so one map holds the registers of all. */
  async #call({ procedure, args, to, frees }) {
    const { inputs, steps, outputs } = this.entry.procedures[procedure];
    this.#move(inputs, args.map(this.#value));
    this.#free(frees);
    await this.#steps(steps);
    this.#move(to, outputs.map(this.#value));
    this.#free(outputs.filter((output) => typeof output === "string"));
  }

  #unshare(register, words) {
    const block = this.#value(register);
    if (block.references > 1) this.#assign(register, this.#duplicate(block, 0, words));
  }

  #duplicate(block, start, words) {
    const duplicate = this.session.allocate(SCALARS.u32, [words], "a copy");
    this.#copy(block, start, duplicate, 0, words);
    return duplicate;
  }

  #copy(from, fromWord, to, toWord, words) {
    if (!words) return;
    if (from !== to) return this.session.copy(from, fromWord, to, toWord, words);
    const between = this.#duplicate(from, fromWord, words); // WebGPU cannot copy within a buffer.
    this.session.copy(between, 0, to, toWord, words);
    this.session.drop(between);
  }

  #dispatch(step) {
    const groups = this.#value(step.groups);
    if (!groups) return;
    const kernel = this.executable.kernels.get(step.kernel);
    if (!kernel.pipeline) return this.executable.compile(kernel).then(() => this.#dispatch(step));
    this.#unchecked ||= kernel.canFault;
    // Each call has a fault record of its own, so one token serves every entry.
    const uniforms = [1, 2, ...step.uniforms.map(this.#value)];
    this.session.dispatch(kernel, groups, step.buffers.map(this.#value), uniforms);
  }

  async #read({ to, words, types }) {
    const state = await this.#wait(4 * this.entry.state_words);
    const values = words.map((word, i) => SCALARS[types[i]].get(state, 4 * this.#value(word)));
    this.#move(to, values);
  }

  async #repeat({ index, reverse, steps }, count) {
    for (let trip = 0; trip < count; trip++) {
      this.#assign(index, reverse ? count - 1 - trip : trip);
      await this.#steps(steps);
    }
  }

  async #while({ condition, steps }) {
    while (this.#value(condition)) await this.#steps(steps);
  }

  #capacity(check) {
    return this.executable.capacities.get(check) ?? FIRST_CAPACITY;
  }

  async #fail(check, args) {
    await this.#wait();
    this.#throwCheck(check, args);
  }

  #throwCheck(number, args) {
    const check = this.entry.checks[number];
    if (check.kind !== "scratch") throw checkError(check, args);
    const needed = Math.max(Number(args[0]), 2 * this.#capacity(number));
    if (needed >= 2 ** 31) {
      throw new DeviceError("an array inside a kernel is too large", check.location);
    }
    this.executable.capacities.set(number, needed);
    throw SCRATCH_TOO_SMALL;
  }

  /** Reads the state buffer, and throws any fault that comes before this point. */
  async #wait(bytes = 0) {
    const { session } = this;
    const fetching = this.#unchecked || bytes;
    const data = fetching ? session.fetch(session.state, Math.max(bytes, RECORD_BYTES)) : null;
    this.#unchecked = false;
    session.flush();
    const [state, verdict] = await Promise.all([data, session.verdict()]);
    await session.throwFrom([...this.sources, verdict]);
    const failed = state && this.#decode(state);
    if (failed) this.#throwCheck(...failed);
    return state && new DataView(state);
  }

  /** The number and arguments of the check that failed, if one did. */
  #decode(record) {
    const view = new DataView(record);
    const number = view.getUint32(0, true) - 1;
    if (number < 0) return null;
    const types = this.entry.checks[number].args.slice(0, 3);
    return [number, types.map((type, position) => SCALARS[type].get(view, 8 + 8 * position))];
  }

  /** Submits the call, and promises its error or null. The promise never rejects. */
  #outcome() {
    const { session, entry } = this;
    const record = this.#unchecked ? session.fetch(session.state, RECORD_BYTES) : null;
    session.flush();
    const own = Promise.all([record, session.verdict()]).then(([state, verdict]) => {
      const failed = state && this.#decode(state);
      return verdict ?? (failed && checkError(entry.checks[failed[0]], failed[1]));
    });
    return Promise.all([...this.sources, own.catch((error) => error)]).then((errors) => {
      const first = errors.findIndex(Boolean);
      if (first === this.sources.length) session.unreported.add(errors[first]);
      return errors[first] ?? null;
    });
  }

  async #results(staysOnDevice) {
    const { session, entry, executable } = this;
    const downloads = entry.outputs.some((output, i) => output.shape && !staysOnDevice[i]);
    const waits = downloads || executable.hasScratch || !staysOnDevice.includes(true);
    if (waits) await this.#wait();
    const outcome = waits ? null : this.#outcome();
    session.lastOutcome = outcome;
    if (outcome) session.queued.push(outcome);
    const results = entry.outputs.map((output, position) => {
      const { scalar } = executable.results[position];
      if (!output.shape) return scalarResult(this.#value(output.value), scalar);
      const [block, shape] = [this.#value(output.buffer), output.shape.map(this.#value)];
      if (!staysOnDevice[position]) return session.download(block, scalar, shape);
      session.keep(block);
      return new DeviceArray(session, block, scalar, shape, outcome);
    });
    return Promise.all(results);
  }
}

function scalarResult(value, scalar) {
  if (scalar.name === "bool") return Boolean(value);
  return scalar.bits === 64 && !scalar.float ? BigInt(value) : Number(value);
}
