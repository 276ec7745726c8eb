// Loads a shader and its plan, and makes each entry a function.
import { DeviceArray, isShape, packArray, product } from "./arrays.js";
import { ArgumentError, CompileError, DeviceError } from "./errors.js";
import { Run, SCRATCH_TOO_SMALL } from "./run.js";
import { SCALARS } from "./scalars.js";
import { Session } from "./session.js";
import { assemble, bindArguments, leavesOf, needsHost } from "./values.js";

const LATEST_VERSION = 2;
const MAX_QUEUED_CALLS = 64;

export async function loadProgram(code, compiled, options = {}) {
  if (compiled?.format !== "wyn-plan" || ![1, LATEST_VERSION].includes(compiled.version)) {
    const known = `this runtime knows only versions up to ${LATEST_VERSION}`;
    throw new CompileError(`the plan is of version ${compiled?.version}, and ${known}`);
  }
  const device = options.device ?? (await openDevice());
  const sizes = Object.values(compiled.entries).map((entry) => entry.state_words);
  const session = new Session(device, Math.max(8, ...sizes));
  let module;
  const shader = () => (module ??= compileShader(device, code));
  const entries = Object.entries(compiled.entries).map(([name, entry]) => {
    const executable = new Executable(session, entry, shader, options.onCompile);
    const call = (...args) => executable.call(args, false);
    call.onDevice = (...args) => executable.call(args, true);
    call.prepare = () => executable.prepare();
    return [name, call];
  });
  return {
    entries: Object.fromEntries(entries),
    device,
    toDevice: (array, type) => copyToDevice(session, array, type),
    wrap: (buffer, type, shape) => wrapBuffer(session, buffer, type, shape),
    synchronize: () => session.inTurn(() => synchronize(session)),
    destroy() {
      session.destroy();
      if (!options.device) device.destroy();
    },
  };
}

async function openDevice() {
  const gpu = globalThis.navigator?.gpu;
  const adapter = await gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    throw new DeviceError("WebGPU is not available; it needs a current browser and a secure page");
  }
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  return adapter.requestDevice({
    requiredFeatures: adapter.features.has("shader-f16") ? ["shader-f16"] : [],
    requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
  });
}

async function compileShader(device, code) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  const error = await device.popErrorScope();
  if (error) throw new DeviceError(`the browser refused the shader: ${error.message}`);
  return module;
}

async function synchronize(session) {
  await Promise.all([session.device.queue.onSubmittedWorkDone(), ...session.queued.splice(0)]);
  const errors = [...session.unreported, session.verdict()];
  session.unreported.clear();
  await session.throwFrom(errors);
}

function scalarNamed(type) {
  if (Object.hasOwn(SCALARS, type)) return SCALARS[type];
  throw new ArgumentError(`${type} is not a scalar type`);
}

function copyToDevice(session, array, type) {
  const own = Object.values(SCALARS).find(({ Host }) => (array?.data ?? array) instanceof Host);
  const scalar = scalarNamed(type ?? own?.name ?? "f32");
  const { data, shape } = packArray(array, scalar, "array");
  if (!shape.length) throw new ArgumentError("toDevice takes an array; pass scalars as they are");
  return new DeviceArray(session, session.upload(data, scalar, shape, "the array"), scalar, shape);
}

function wrapBuffer(session, buffer, type, shape) {
  const scalar = scalarNamed(type);
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC;
  if (!isShape(shape) || !shape.length) throw new ArgumentError("a shape is an array of lengths");
  if ((buffer.usage & usage) !== usage) {
    throw new ArgumentError("the buffer needs the usages STORAGE and COPY_SRC");
  }
  const needed = Math.max(scalar.bytes * product(shape), 16);
  if (buffer.size % 16 || buffer.size < needed) {
    throw new ArgumentError(`the buffer's size must be a multiple of 16, and at least ${needed}`);
  }
  return new DeviceArray(session, session.adopt(buffer, Infinity), scalar, shape);
}

/** An entry, loaded on one device. */
class Executable {
  capacities = new Map();
  #constants = new Map();
  #shader;
  #onCompile;

  constructor(session, entry, shader, onCompile) {
    this.session = session;
    this.entry = entry;
    this.#shader = shader;
    this.#onCompile = onCompile;
    this.results = leavesOf(entry.signature.result);
    this.needsHost = needsHost(entry.signature.result);
    this.hasScratch = entry.checks.some(({ kind }) => kind === "scratch");
    this.kernels = new Map(
      Object.entries(entry.kernels).map(([name, kernel]) => {
        const scalars = ["u32", "u32", ...kernel.uniforms].map((type) => SCALARS[type]);
        return [name, { ...kernel, name, scalars, canFault: kernel.can_fault ?? true }];
      }),
    );
  }

  /** Arguments are copied or held at once, so the caller may reuse them without waiting. */
  async call(args, forceOnDevice) {
    const { session, entry } = this;
    this.#refuseUnrunnable();
    const { sizes, leaves } = bindArguments(entry.signature, args);
    const held = leaves.filter((leaf) => leaf.array);
    if (held.some(({ array }) => array.session !== session)) {
      throw new ArgumentError("a DeviceArray is another program's; wrap its buffer to share it");
    }
    const sources = held.map(({ array }) => array.outcome).filter(Boolean);
    const onDevice = forceOnDevice || held.length > 0;
    const stays = this.results.map(
      (leaf, position) => onDevice && leaf.sizes.length > 0 && !this.needsHost[position],
    );
    for (const { block } of held) session.keep(block);
    try {
      const attempt = () => new Run(this, sources).execute(sizes, leaves, stays);
      const results = await session.inTurn(() => this.#withRetries(attempt));
      return assemble(entry.signature.result, results.values());
    } finally {
      for (const { block } of held) session.drop(block);
    }
  }

  async prepare() {
    this.#refuseUnrunnable();
    await this.#shader();
    await Promise.all([...this.kernels.values()].map((kernel) => this.compile(kernel)));
  }

  async compile(kernel) {
    if (kernel.pipeline) return;
    this.#onCompile?.(false);
    const bytes = kernel.scalars.reduce((total, scalar) => total + scalar.bytes, 0);
    kernel.layout = this.session.layout(kernel.buffers, Math.ceil(bytes / 16) * 16);
    const compute = { module: await this.#shader(), entryPoint: kernel.name };
    try {
      const descriptor = { layout: kernel.layout.pipeline, compute };
      kernel.pipeline ??= await this.session.device.createComputePipelineAsync(descriptor);
    } catch (error) {
      throw new DeviceError(`the browser refused a kernel: ${error.message}`, kernel.location);
    }
    this.#onCompile?.(true);
  }

  /** The block that holds an `alloc` step's data, for every call. */
  constant(step) {
    if (!this.#constants.has(step)) {
      const data = Uint8Array.from(atob(step.data), (letter) => letter.charCodeAt(0));
      const block = this.session.upload(data, SCALARS.u32, [data.length / 4], step.name);
      this.#constants.set(step, block);
    }
    return this.#constants.get(step);
  }

  async #withRetries(attempt) {
    const { queued, device } = this.session;
    if (queued.length >= MAX_QUEUED_CALLS) {
      await Promise.all([device.queue.onSubmittedWorkDone(), ...queued.splice(0)]);
    }
    let inherited = this.capacities.size > 0;
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (error === SCRATCH_TOO_SMALL) continue;
        if (!(error instanceof DeviceError)) throw error;
        // An earlier call's capacities may be what made an array too large.
        this.capacities.clear();
        if (!inherited) throw error;
        inherited = false;
      }
    }
  }

  #refuseUnrunnable() {
    for (const { name, location } of this.entry.unlinked) {
      throw new CompileError(`the extern \`${name}\` has no linked body`, location);
    }
    for (const feature of this.entry.features) {
      if (!this.session.device.features.has(`shader-${feature}`)) {
        throw new DeviceError(`the program uses ${feature}, which this device lacks`);
      }
    }
  }
}
