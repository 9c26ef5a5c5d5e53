import { useState } from 'react';
import { ConclaveError } from '../../../base/errors.ts';
import { toast } from '../feedback/toast.tsx';
import { type EditRules, type FieldEdit, type FieldEdits, isSame, rebaseEdits } from './edits.ts';
import { keepEdits, unsentEdits, useUnsentEdits } from './unsent.ts';

export interface FormOptions<Values> extends EditRules<Values> {
  /** Fields that may hold a secret. Their unsent text is never written to disk. */
  secret?: readonly (keyof Values & string)[];
  /** Reads the stored value just before a save, for a form that would otherwise learn of a change seconds late. */
  reread?(): Promise<Values>;
}

/** The part of a form that does not depend on its fields. */
export interface FormStatus {
  /** Whether any field differs from what is stored. */
  dirty: boolean;
  /** Whether the form opened with edits left from an earlier visit. */
  restored: boolean;
  /** The edited fields that have changed elsewhere too. Show `ChangedElsewhere`, and do not save. */
  conflicts: string[];
  /** What is stored now in each of those fields. */
  theirs: unknown[];
  /** Settles the conflicts for the user's values. */
  keepMine(): void;
  /** Settles the conflicts for the stored values, and offers Undo. */
  takeTheirs(): void;
  /** Drops all edits, and offers Undo. */
  discard(): void;
  /** Drops all edits. */
  reset(): void;
  /**
   * Runs `send`, and then forgets the edits that it sent. Whatever is typed meanwhile is kept. Where `send`
   * changes the stored value, it should resolve only once that has been read again.
   */
  submit(send: () => unknown): Promise<void>;
}

export interface Form<Values> extends FormStatus {
  /** What is stored now, with the user's edits over it. */
  values: Values;
  /** Only the fields that the user has changed. Save these, so that changes made elsewhere stay. */
  changes: Partial<Values>;
  set(changes: Partial<Values>): void;
  /** The props of the control that edits one field. */
  bind<Field extends keyof Values>(
    field: Field,
  ): { value: Values[Field]; onChange(value: Values[Field]): void };
}

/**
 * The state of a form or an editor. It edits the current value, notices a change made elsewhere, and keeps
 * unsent text when the form is left or the window is closed.
 *
 * @param key Names what is edited, such as `launch:Echo`. Unsent edits are kept under it.
 * @param stored The value as it is stored now, or the blank form. Its fields must be JSON.
 */
export function useForm<Values extends object>(
  key: string,
  stored: Values,
  options: FormOptions<Values> = {},
): Form<Values> {
  const { edits, conflicts } = rebaseEdits(stored, useUnsentEdits(key), options);
  const dirty = Object.keys(edits).length > 0;
  const [restored] = useState(dirty);
  const changes = Object.fromEntries(Object.entries(edits).map(([field, { value }]) => [field, value]));
  const values: Values = { ...stored, ...changes };

  const keep = (kept: FieldEdits) => keepEdits(key, kept, options.secret);
  // Handlers read the edits afresh, since two of them may run before the next render.
  const current = () => rebaseEdits(stored, unsentEdits(key), options).edits;
  const baseOf = (field: string) => options.revision ?? stored[field as keyof Values];

  function set(changed: Partial<Values>): void {
    const next = current();
    for (const [field, value] of Object.entries(changed)) {
      if (isSame(value, stored[field as keyof Values])) delete next[field];
      else next[field] = { base: baseOf(field), ...next[field], value };
    }
    keep(next);
  }

  function discard(fields: string[]): void {
    const before = current();
    keep(mapEdits(before, (edit, field) => (fields.includes(field) ? undefined : edit)));
    toast('Your changes were discarded.', {
      label: 'Undo',
      run: () => keep({ ...unsentEdits(key), ...before }),
    });
  }

  return {
    values,
    changes: changes as Partial<Values>,
    dirty,
    restored: restored && dirty,
    conflicts,
    theirs: conflicts.map((field) => stored[field]),
    set,
    bind: (field) => ({
      value: values[field],
      onChange: (value) => set({ [field]: value } as unknown as Partial<Values>),
    }),
    keepMine: () => keep(mapEdits(current(), ({ value }, field) => ({ value, base: baseOf(field) }))),
    takeTheirs: () => discard(conflicts),
    discard: () => discard(Object.keys(edits)),
    reset: () => keep({}),
    async submit(send) {
      const now = options.reread && (await options.reread());
      if (now && rebaseEdits(now, unsentEdits(key), options).conflicts.length > 0) {
        const message = 'Nothing was saved, because a field that you edited had just changed elsewhere.';
        throw new ConclaveError('changed_elsewhere', message, { hint: 'Choose a version, and save again.' });
      }
      keep(mapEdits(current(), (edit) => ({ ...edit, sent: edit.value })));
      await send();
      keep(
        mapEdits(unsentEdits(key), (edit) =>
          'sent' in edit && isSame(edit.sent, edit.value) ? undefined : edit,
        ),
      );
    },
  };
}

/** Replaces each edit, and leaves out those for which `change` returns undefined. */
function mapEdits(
  edits: FieldEdits,
  change: (edit: FieldEdit, field: string) => FieldEdit | undefined,
): FieldEdits {
  return Object.fromEntries(
    Object.entries(edits).flatMap(([field, edit]) => {
      const changed = change(edit, field);
      return changed ? [[field, changed]] : [];
    }),
  );
}
