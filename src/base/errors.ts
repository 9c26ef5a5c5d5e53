// The schemas are marked as pure, so that a bundle which only describes errors can leave zod out.
import { z } from 'zod';

export interface SourcePlace {
  file: string;
  line?: number;
  column?: number;
}
/** @internal */
export const SourcePlace = /* @__PURE__ */ z.toZod<SourcePlace>()(
  z.object({
    file: z.string(),
    line: z.number().int().optional(),
    column: z.number().int().optional(),
  }),
);

/** An error as plain data, so that it crosses processes and fits in the database. */
export interface ErrorInfo {
  /** Stable and in snake_case. Branch on this, never on the message. */
  code: string;
  /** What went wrong. */
  message: string;
  /** What to do about it. */
  hint?: string;
  where?: SourcePlace;
  domain?:
    | 'config'
    | 'provider'
    | 'gate'
    | 'policy'
    | 'sandbox'
    | 'context'
    | 'output'
    | 'store'
    | 'internal';
  retry?: 'yes' | 'no' | 'after_user_action';
  /** Facts that a remedy needs, such as the name of a missing package. */
  context?: Record<string, string>;
}
/** @internal */
export const ErrorInfo = /* @__PURE__ */ z.toZod<ErrorInfo>()(
  z.object({
    code: z.string(),
    message: z.string(),
    hint: z.string().optional(),
    where: z.optional(SourcePlace),
    domain: z
      .enum(['config', 'provider', 'gate', 'policy', 'sandbox', 'context', 'output', 'store', 'internal'])
      .optional(),
    retry: z.enum(['yes', 'no', 'after_user_action']).optional(),
    context: z.record(z.string(), z.string()).optional(),
  }),
);

type Details = Omit<ErrorInfo, 'code' | 'message'> & { cause?: unknown };

/** The one error type that Conclave throws on purpose. */
export class ConclaveError extends Error {
  override readonly name = 'ConclaveError';
  readonly code: string;
  readonly info: ErrorInfo;

  constructor(code: string, message: string, { cause, ...details }: Details = {}) {
    const info = { ...details, code, message };
    super(describeError(info), cause === undefined ? undefined : { cause });
    this.code = code;
    this.info = info;
  }

  static from({ code, message, ...details }: ErrorInfo): ConclaveError {
    return new ConclaveError(code, message, details);
  }
}

/** Turns anything thrown into plain data. It checks the shape, since an error from another thread has lost its class. */
export function errorInfo(error: unknown, fallbackCode = 'unexpected'): ErrorInfo {
  const carried = ErrorInfo.safeParse((error as { info?: unknown } | null)?.info);
  if (carried.success) return carried.data;
  return { code: fallbackCode, message: error instanceof Error ? error.message : String(error) };
}

/** One line for a terminal or a log: the place, the cause and the fix. */
export function describeError({ message, hint, where }: ErrorInfo): string {
  return `${where ? `${describePlace(where)}: ` : ''}${message}${hint ? ` ${hint}` : ''}`;
}

export function describePlace({ file, line }: SourcePlace): string {
  return line === undefined ? file : `${file}:${line}`;
}

/** The `code` of a system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}
