// The rules by which a form's edits are laid over its stored value. They are pure; `useForm` applies them.

/** What the user made of one field, and the stored value that they began from. */
export interface FieldEdit {
  value: unknown;
  base: unknown;
  /** What this form last sent. When it turns up as the stored value, that is no change made elsewhere. */
  sent?: unknown;
}

export type FieldEdits = Record<string, FieldEdit>;

export interface EditRules<Values> {
  /** Stands for the stored value as the base of an edit. It suits a large value that has a revision, such as a file. */
  revision?: string;
  /** Joins an edit with a change made elsewhere, field by field. It returns undefined where the two clash. */
  merge?: {
    [Field in keyof Values]?: (
      base: Values[Field],
      mine: Values[Field],
      theirs: Values[Field],
    ) => Values[Field] | undefined;
  };
}

export const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/**
 * Lays edits over what is stored now. An edit that equals the stored value is dropped. A field that has also
 * changed elsewhere is merged if it can be, and is otherwise a conflict that keeps the user's value.
 */
export function rebaseEdits<Values extends object>(
  stored: Values,
  edits: FieldEdits,
  { revision, merge }: EditRules<Values> = {},
): { edits: FieldEdits; conflicts: (keyof Values & string)[] } {
  const rebased: FieldEdits = {};
  const conflicts: (keyof Values & string)[] = [];
  for (const [name, edit] of Object.entries(edits)) {
    const field = name as keyof Values & string;
    type Value = Values[typeof field];
    const base = revision ?? stored[field];
    if (isSame(edit.value, stored[field])) continue;
    if (isSame(edit.base, base) || ('sent' in edit && isSame(edit.sent, stored[field]))) {
      rebased[field] = { ...edit, base };
      continue;
    }
    const merged = merge?.[field]?.(edit.base as Value, edit.value as Value, stored[field]);
    if (merged === undefined) {
      rebased[field] = edit;
      conflicts.push(field);
    } else if (!isSame(merged, stored[field])) rebased[field] = { value: merged, base };
  }
  return { edits: rebased, conflicts };
}
