import { Trash2 } from 'lucide-react';
import { useState } from 'react';
import { formatDate } from '../../../../base/format.ts';
import { isOutOfReach } from '../../../../model/cluster.ts';
import { statusWords } from '../../../../model/evolve/wording.ts';
import { api } from '../../../app/api.ts';
import { useStoredValue } from '../../../app/use-query.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice } from '../../../ui/feedback/notice.tsx';
import { showEvolution } from './store.ts';

/** The workspace's evolutions, for the editor's first page. */
export function EvolutionList() {
  const { data = [], error, reload } = useStoredValue((options) => api.evolve.list(undefined, options), []);
  const [removing, setRemoving] = useState<number>();
  if (data.length === 0) return error && !isOutOfReach(error) && <ErrorNotice error={error} />;
  return (
    <section className="stack" aria-label="Evolutions">
      <h3 className="eyebrow">Evolutions</h3>
      <ul className="dna-list card">
        {data.map((each) => (
          <li key={each.id} className="row">
            {each.status === 'unreadable' ? (
              <span className="grow">
                <b>Evolution {each.id} cannot be read.</b> <span className="muted">{each.error.message}</span>
              </span>
            ) : (
              <>
                <span className="grow truncate">
                  <b>{each.parents.join(' + ')}</b>{' '}
                  <span className="muted">
                    on {each.evaluation} · {statusWords[each.status]} · {formatDate(each.startedAt)}
                  </span>
                </span>
                <Button small onClick={() => showEvolution(each.id)}>
                  Open
                </Button>
              </>
            )}
            <IconButton
              small
              icon={Trash2}
              label={`Remove evolution ${each.id}`}
              disabled={each.status === 'running'}
              onClick={() => setRemoving(each.id)}
            />
          </li>
        ))}
      </ul>
      {removing !== undefined && (
        <FormDialog
          title={`Remove evolution ${removing}?`}
          verb="Remove"
          danger
          action={() => api.evolve.remove({ id: removing }).then(reload)}
          onClose={() => setRemoving(undefined)}
        >
          <p>Its children and their scores are deleted for good. Drafts and saved agents stay.</p>
        </FormDialog>
      )}
    </section>
  );
}
