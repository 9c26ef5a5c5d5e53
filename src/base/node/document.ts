import { existsSync } from 'node:fs';
import type { z } from 'zod';
import { ConclaveError } from '../errors.ts';
import { isRecord } from '../json.ts';
import { defaultLimits } from '../limits.ts';
import { requireVersion, validate } from '../validate.ts';
import { readJson, writeAtomically } from './files.ts';

export interface DocumentFile<T> {
  /** Undefined when there is no file yet. */
  read(): T | undefined;
  /** Throws if the document would be too large to read back. */
  write(value: T): void;
}

export interface DocumentFormat<T> {
  version: number;
  schema: z.ZodType<T>;
  maxBytes?: number;
  /** Gives the file the usual permissions. Without this, only the user can read it. */
  forSharing?: boolean;
}

/** A JSON object on disk that carries its format's `version`. */
export function documentFile<T extends object>(
  file: string,
  { version, schema, maxBytes = defaultLimits.configBytes, forSharing }: DocumentFormat<T>,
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
    write(value) {
      const bytes = Buffer.from(`${JSON.stringify({ version, ...value }, null, 2)}\n`);
      if (bytes.length > maxBytes) {
        throw new ConclaveError('too_large', `With this change the file would pass ${maxBytes} bytes.`, {
          where: { file },
          hint: 'Store less in it. It was left as it is.',
        });
      }
      writeAtomically(file, bytes, forSharing ? undefined : 0o600);
    },
  };
}
