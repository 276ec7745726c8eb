// One device, and all that calls on it share: buffers, bindings and the open command buffer.
import { hostArray, product } from "./arrays.js";
import { DeviceError } from "./errors.js";

export const RECORD_BYTES = 32;
const BATCH = 256; // commands in a submission
const MAX_BINDING_BYTES = 2 ** 31 - 256; // Byte offsets must fit a signed word.
const MAX_IDLE_BYTES = 256 * 2 ** 20;
const MAX_BIND_GROUPS = 4096;
const UNIFORM_BYTES = 128 * 1024;

/** `size`, rounded up by at most an eighth. */
function sizeClass(size) {
  const step = 2 ** (Math.ceil(Math.log2(size + 1)) - 4);
  return size <= 256 ? 256 : Math.ceil(size / step) * step;
}

export class Session {
  #turn = Promise.resolve();
  #idle = new Set(); // blocks, oldest first
  #idleBytes = 0;
  #blockCount = 0;
  #staging = [];
  #layouts = new Map();
  #bindGroups = new Map();
  #uniformBuffer;
  #uniforms = new DataView(new ArrayBuffer(UNIFORM_BYTES));
  #uniformsUsed = 0;
  #encoder = null;
  #pass = null;
  #recorded = 0;
  #verdicts = []; // promises of WebGPU's errors, or null
  #destroyed = false;

  /** Errors of calls that had already returned, which nothing has thrown yet. */
  unreported = new Set();
  /** The outcome of the call whose fault the state buffer may still hold. */
  lastOutcome = null;
  /** The outcomes of recent calls that did not wait. */
  queued = [];

  constructor(device, stateWords) {
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const { maxStorageBufferBindingSize, maxBufferSize } = device.limits;
    const largest = Math.min(maxStorageBufferBindingSize, maxBufferSize, MAX_BINDING_BYTES);
    this.device = device;
    this.bindingBytes = largest - (largest % 16);
    this.usage = STORAGE | COPY_SRC | COPY_DST;
    this.state = device.createBuffer({ size: sizeClass(4 * stateWords), usage: this.usage });
    this.#uniformBuffer = device.createBuffer({ size: UNIFORM_BYTES, usage: UNIFORM | COPY_DST });
    device.lost.then(({ message }) => (this.loss ??= `the device was lost: ${message}`));
  }

  /** Runs `work` once all earlier work has finished with the session. */
  inTurn(work) {
    const result = this.#turn.then(() => {
      if (this.loss) throw new DeviceError(`${this.loss}; load the program again`);
      return work();
    });
    this.#turn = result.catch(() => {});
    return result;
  }

  /** Throws the first error among these outcomes. */
  async throwFrom(outcomes) {
    const error = (await Promise.all(outcomes)).find(Boolean);
    this.unreported.delete(error);
    if (error) throw error;
  }

  /** Promises the first error that WebGPU found in the work since this was last called. */
  async verdict() {
    const error = (await Promise.all(this.#verdicts.splice(0))).find(Boolean);
    return error ? new DeviceError(error.message) : null;
  }

  /** A block is a buffer and a count of references. `fresh` avoids any that commands use. */
  allocate(scalar, shape, name, location, fresh = false) {
    const needed = scalar.bytes * product(shape);
    if (needed > this.bindingBytes) {
      const type = shape.map((length) => `[${length}]`).join("") + scalar.name;
      const limit = `this device allows one array at most ${this.bindingBytes}`;
      throw new DeviceError(`${name}, a ${type}, needs ${needed} bytes, but ${limit}`, location);
    }
    const size = Math.min(sizeClass(needed), this.bindingBytes);
    for (const block of this.#idle) {
      if (block.buffer.size === size && !block.broken && !(fresh && this.#encoder)) {
        this.#idle.delete(block);
        this.#idleBytes -= size;
        block.references = 1;
        return block;
      }
    }
    const create = () => this.device.createBuffer({ size, usage: this.usage });
    const block = this.adopt(this.#watch("out-of-memory", create), 1);
    this.#verdicts.at(-1).then((error) => (block.broken = Boolean(error)));
    return block;
  }

  adopt(buffer, references) {
    return { buffer, references, id: this.#blockCount++ };
  }

  keep(block) {
    if (block) block.references += 1;
  }

  drop(block) {
    if (!block || --block.references) return;
    if (this.#destroyed) return block.buffer.destroy();
    this.#idle.add(block);
    this.#idleBytes += block.buffer.size;
  }

  upload(data, scalar, shape, name) {
    // A write overtakes the commands that are not yet submitted.
    const block = this.allocate(scalar, shape, name, null, true);
    this.#watch("validation", () => this.device.queue.writeBuffer(block.buffer, 0, data));
    return block;
  }

  async download(block, scalar, shape) {
    const stored = new scalar.Stored(await this.fetch(block.buffer, scalar.bytes * product(shape)));
    await this.throwFrom([this.verdict()]);
    return hostArray(stored instanceof scalar.Host ? stored : scalar.Host.from(stored), shape);
  }

  /** Submits what is recorded, and promises a copy of the first bytes of `buffer`. */
  async fetch(buffer, bytes) {
    const size = sizeClass(bytes);
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const spare = this.#staging.findIndex((staging) => staging.size === size);
    const [staging = this.device.createBuffer({ size, usage })] =
      spare < 0 ? [] : this.#staging.splice(spare, 1);
    this.encoder().copyBufferToBuffer(buffer, 0, staging, 0, bytes);
    this.flush();
    try {
      await staging.mapAsync(GPUMapMode.READ);
    } catch (error) {
      throw new DeviceError(`cannot read from the device: ${error.message}`);
    }
    const copy = staging.getMappedRange().slice(0, bytes);
    staging.unmap();
    if (this.#staging.push(staging) > 8) this.#staging.shift().destroy();
    return copy;
  }

  /** The bindings of a kernel. Kernels that agree on them share one layout, and its groups. */
  layout(kinds, uniformBytes) {
    const key = `${kinds} ${uniformBytes}`;
    if (!this.#layouts.has(key)) {
      const storage = ["storage", ...kinds].map((type) => ({ type }));
      const entries = [{ type: "uniform", hasDynamicOffset: true }, ...storage].map(
        (buffer, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer }),
      );
      const group = this.device.createBindGroupLayout({ entries });
      const pipeline = this.device.createPipelineLayout({ bindGroupLayouts: [group] });
      this.#layouts.set(key, { id: this.#layouts.size, group, pipeline, uniformBytes });
    }
    return this.#layouts.get(key);
  }

  dispatch({ pipeline, layout, scalars }, groups, blocks, uniforms) {
    if (this.#uniformsUsed + layout.uniformBytes > UNIFORM_BYTES) this.flush();
    const start = this.#uniformsUsed;
    let offset = start;
    scalars.forEach((scalar, position) => {
      scalar.set(this.#uniforms, offset, uniforms[position]);
      offset += scalar.bytes;
    });
    this.#uniformsUsed += Math.ceil(layout.uniformBytes / 256) * 256;
    this.#pass ??= this.encoder().beginComputePass();
    this.#pass.setPipeline(pipeline);
    this.#pass.setBindGroup(0, this.#bindGroup(layout, blocks), [start]);
    this.#pass.dispatchWorkgroups(groups);
    this.#recorded += 1;
  }

  copy(from, fromWord, to, toWord, words) {
    this.encoder().copyBufferToBuffer(from.buffer, 4 * fromWord, to.buffer, 4 * toWord, 4 * words);
    this.#recorded += 1;
  }

  get batchIsFull() {
    return this.#recorded >= BATCH;
  }

  /** Keeps one batch running while the next is recorded. */
  async submitBatch() {
    await this.device.queue.onSubmittedWorkDone();
    this.flush();
  }

  /** The command encoder, outside any pass. */
  encoder() {
    this.#pass?.end();
    this.#pass = null;
    return (this.#encoder ??= this.device.createCommandEncoder());
  }

  flush() {
    if (!this.#encoder) return;
    const { queue } = this.device;
    this.#watch("validation", () => {
      queue.writeBuffer(this.#uniformBuffer, 0, this.#uniforms.buffer, 0, this.#uniformsUsed);
      queue.submit([this.encoder().finish()]);
    });
    this.abandon();
    this.#trim(MAX_IDLE_BYTES); // No unsubmitted command names an idle block now.
  }

  /** Forgets whatever has not been submitted. */
  abandon() {
    this.#encoder = this.#pass = null;
    this.#recorded = this.#uniformsUsed = 0;
  }

  destroy() {
    this.loss = "the program was destroyed";
    this.#destroyed = true;
    this.#trim(0);
    for (const buffer of [this.state, this.#uniformBuffer, ...this.#staging]) buffer.destroy();
  }

  #trim(allowance) {
    for (const block of this.#idle) {
      if (this.#idleBytes <= allowance && this.#idle.size <= 1024) break;
      this.#idle.delete(block);
      this.#idleBytes -= block.buffer.size;
      block.buffer.destroy();
    }
  }

  #bindGroup(layout, blocks) {
    const key = `${layout.id} ${blocks.map((block) => block.id)}`;
    if (!this.#bindGroups.has(key)) {
      if (this.#bindGroups.size >= MAX_BIND_GROUPS) this.#bindGroups.clear();
      const entries = [
        { buffer: this.#uniformBuffer, size: layout.uniformBytes },
        { buffer: this.state },
        ...blocks.map(({ buffer }) => ({ buffer })),
      ].map((resource, binding) => ({ binding, resource }));
      const create = () => this.device.createBindGroup({ layout: layout.group, entries });
      this.#bindGroups.set(key, this.#watch("validation", create));
    }
    return this.#bindGroups.get(key);
  }

  /** The scope never spans an await, since the page may be using the device too. */
  #watch(filter, action) {
    this.device.pushErrorScope(filter);
    try {
      return action();
    } finally {
      this.#verdicts.push(this.device.popErrorScope().catch((error) => error));
    }
  }
}
