import type { MergePlan } from '../../../../model/dna/plan.ts';
import type { InPlaceEdit } from '../../../../model/dna/saving.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Code } from '../../../ui/code.tsx';
import { Notice } from '../../../ui/feedback/notice.tsx';
import { useAction } from '../../../ui/forms/use-action.ts';

/** The diff that saving `plan` in place would make, and the action that makes it. A refused save shows the diff anew. */
export function useInPlace(plan: MergePlan | undefined, onSaved: (edit: InPlaceEdit) => unknown) {
  const query = useQuery(async () => plan && api.dna.editInPlace({ plan }), [plan]);
  const edit = query.data;
  const save = useAction(async () => {
    if (!plan || !edit) return;
    await api.dna.saveInPlace({ plan, digest: edit.digest }).catch(async (error: unknown) => {
      await query.reload();
      throw error;
    });
    await onSaved(edit);
  });
  const canSave = !query.loading && Boolean(edit?.files.length);
  return { edit, save, canSave, error: query.error ?? save.error };
}

export function SourceDiff({ edit: { agent, root, files, notes } }: { edit: InPlaceEdit }) {
  if (files.length === 0)
    return <Notice>{agent}'s source is like this already, so there is nothing to write.</Notice>;
  return (
    <>
      <p className="muted">
        These lines change in <code>{root}</code>. All the rest stays as it is.
      </p>
      {notes.map((note) => (
        <Notice key={note}>{note}</Notice>
      ))}
      {files.map(({ path, diff }) => (
        <section key={path} className="dna-source-diff field" aria-label={path}>
          <h3 className="mono">{path}</h3>
          <Code text={diff.replace(/^--- .*\n\+\+\+ .*\n/, '')} language="diff" />
        </section>
      ))}
    </>
  );
}
