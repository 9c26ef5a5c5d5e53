import { existsSync } from 'node:fs';
import type { z } from 'zod';
import { isRecord } from '../model/json.ts';
import { requireVersion, validate } from '../model/validate.ts';
import { readJson, writeAtomically } from './files.ts';

export interface DocumentFile<T> {
  /** Undefined when there is no file yet. */
  read(): T | undefined;
  write(value: T): void;
}

/** A JSON object on disk that carries its format's `version`. Only the user can read it. */
export function documentFile<T extends object>(
  file: string,
  { version, schema, maxBytes }: { version: number; schema: z.ZodType<T>; maxBytes?: number },
): DocumentFile<T> {
  return {
    read() {
      if (!existsSync(file)) return undefined;
      const json = readJson(file, maxBytes);
      if (!isRecord(json)) return validate(schema, json, file);
      const { version: found, ...fields } = json;
      requireVersion(found, version, file);
      return validate(schema, fields, file);
    },
    write: (value) => writeAtomically(file, `${JSON.stringify({ version, ...value }, null, 2)}\n`, 0o600),
  };
}
