// The errors that users see.

export class WynError extends Error {
  name = "WynError";

  constructor(reason, location) {
    super(location ? `${location.file}:${location.line}:${location.column}: ${reason}` : reason);
    this.reason = reason;
    this.file = location?.file;
    this.line = location?.line;
    this.column = location?.column;
  }
}

export class ArgumentError extends WynError {
  name = "ArgumentError";
}

export class CompileError extends WynError {
  name = "CompileError";
}

export class DeviceError extends WynError {
  name = "DeviceError";
}

export class RunError extends WynError {
  name = "RunError";
}

/** The error for one of a plan's checks. */
export function checkError(check, args) {
  let position = 0;
  const message = check.message.replaceAll("{}", () => String(args[position++]));
  return new (check.kind === "run" ? RunError : DeviceError)(message, check.location);
}
