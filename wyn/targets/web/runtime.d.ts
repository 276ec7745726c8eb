// Written by wync. GPUDevice and GPUBuffer merge with WebGPU's own declarations, if present.
declare global {
  interface GPUDevice {}
  interface GPUBuffer {}
}

export type ScalarType =
  | "bool" | "i8" | "i16" | "i32" | "i64" | "u8" | "u16" | "u32" | "u64" | "f16" | "f32" | "f64";

export type TypedArray =
  | Int8Array | Int16Array | Int32Array | BigInt64Array
  | Uint8Array | Uint8ClampedArray | Uint16Array | Uint32Array | BigUint64Array
  | Float32Array | Float64Array;

/** An array of any rank, dense and row-major. */
export interface Shaped<Data> {
  data: Data;
  shape: readonly number[];
}

/** An immutable array in a GPUBuffer. */
export class DeviceArray<Host = TypedArray | Shaped<TypedArray>> {
  private constructor();
  readonly type: ScalarType;
  readonly shape: readonly number[];
  /** Holds the elements from its start, each widened to 32 bits. It may be longer than they are. */
  readonly buffer: GPUBuffer;
  /** Waits for the array and copies it. Rejects if the call that made it failed. */
  read(): Promise<Host>;
  /** Gives the buffer up for reuse. */
  destroy(): void;
}

type HasDeviceArray<T> = T extends DeviceArray<unknown>
  ? true
  : T extends TypedArray | number | bigint | boolean | string
    ? never
    : T extends readonly (infer Item)[]
      ? HasDeviceArray<Item>
      : { [Key in keyof T]: HasDeviceArray<T[Key]> }[keyof T];

export interface Entry<Parameters extends unknown[], OnHost, OnDevice> {
  /** With any DeviceArray argument, array results stay on the device. */
  <Given extends Parameters>(
    ...args: Given
  ): Promise<true extends HasDeviceArray<Given> ? OnDevice : OnHost>;
  /** Leaves array results on the device, whatever the arguments. */
  onDevice(...args: Parameters): Promise<OnDevice>;
  /** Compiles every kernel now, and not when it first runs. */
  prepare(): Promise<void>;
}

export interface Program {
  readonly entries: Entries;
  readonly device: GPUDevice;
  /** Copies an array to the device. The type defaults to a typed array's own, or "f32". */
  toDevice(array: TypedArray | Shaped<TypedArray> | unknown[], type?: ScalarType): DeviceArray;
  /** Passes the page's own buffer to entries, which never change it. */
  wrap(buffer: GPUBuffer, type: ScalarType, shape: readonly number[]): DeviceArray;
  /** Waits for every call, and rejects with any run-time error still pending. */
  synchronize(): Promise<void>;
  /** Frees the runtime's buffers, and the device unless it is the page's. */
  destroy(): void;
}

/** Loads the program on `device`, or on a device of its own. */
export function load(options?: {
  device?: GPUDevice;
  /** Called before each kernel compiles, and after. */
  onCompile?: (isDone: boolean) => void;
}): Promise<Program>;
export const wgsl: string;
export const plan: object;

/** Any fault. The position is in the Wyn source, counted from 1, if there is one. */
export class WynError extends Error {
  readonly reason: string;
  readonly file?: string;
  readonly line?: number;
  readonly column?: number;
}
export class ArgumentError extends WynError {}
export class CompileError extends WynError {}
export class DeviceError extends WynError {}
export class RunError extends WynError {}
