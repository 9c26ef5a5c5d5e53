import { Check, CircleCheck, PanelBottomClose, PanelBottomOpen } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { describePlace } from '../../../base/errors.ts';
import type { MergeFinding, MergePreview } from '../../../model/dna/views.ts';
import { CommandButton } from '../../app/command-button.tsx';
import { Badge } from '../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { SeverityIcon } from './genes/gene-card.tsx';
import { findingInFocus, openFindings } from './genes/genes.ts';
import { change, chooseFix, pickGene, useEditor } from './store.ts';

interface ToDoProps {
  preview: MergePreview;
  /** Without this, only the count shows. */
  listed: boolean;
  onFold(folded: boolean): void;
}

export function ToDo({ preview, listed, onFold }: ToDoProps) {
  const open = useEditor(findingInFocus);
  const left = openFindings(preview);
  const isMerge = preview.strands.filter(({ runs }) => runs).length > 1;
  const findings = [...left, ...preview.findings.filter(({ settled }) => settled)];
  return (
    <section className={listed ? 'fill' : 'dna-to-do-folded'} aria-label="To do">
      <header className="dna-heading">
        <h2 className="eyebrow">To do</h2>
        <span className="row" role="status">
          <Badge tone={left.length > 0 ? 'warning' : 'success'}>
            {left.length > 0 ? `${left.length} left` : 'Nothing left'}
          </Badge>
        </span>
        <span className="grow small muted truncate">
          {findings.length === 0 && 'The checks found nothing. A trial run shows how it behaves.'}
        </span>
        <CommandButton id="dna.previous-finding" disabled={left.length === 0} />
        <CommandButton id="dna.next-finding" disabled={left.length === 0} />
        {findings.length > 0 && (
          <IconButton
            icon={listed ? PanelBottomClose : PanelBottomOpen}
            label={listed ? 'Fold the list' : 'Show the list'}
            onClick={() => onFold(listed)}
          />
        )}
      </header>
      {listed && (
        <ul className="dna-findings scroll">
          {findings.map((finding) => (
            <Item key={finding.id} finding={finding} open={finding === open} isMerge={isMerge} />
          ))}
        </ul>
      )}
    </section>
  );
}

function Item({ finding, open, isMerge }: { finding: MergeFinding; open: boolean; isMerge: boolean }) {
  const { id, title, consequence, fixes, genes, where: place, settled } = finding;
  // One strand is saved as an ordinary project, which has no folder of strands.
  const where = place && !isMerge ? { ...place, file: place.file.replace(/^strands\/[^/]+\//, '') } : place;
  const accepted = useEditor(({ plan }) => plan?.accepted.includes(id));
  const editing = useEditor(({ picked }) => picked === genes[0]);
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (open) item.current?.scrollIntoView({ block: 'nearest' });
  }, [open]);

  function accept(): void {
    // Once this one is settled, the next opens.
    if (!accepted) useEditor.setState({ focus: undefined });
    change({ type: 'accept', finding: id, value: !accepted });
  }

  return (
    <li ref={item} aria-label={title}>
      <button
        type="button"
        className="list-row"
        aria-expanded={open}
        onClick={() => useEditor.setState({ focus: id })}
      >
        {settled ? (
          <CircleCheck className="dna-trouble" data-tone="success" />
        ) : (
          <SeverityIcon {...finding} />
        )}
        <span className={`grow ${settled ? 'muted' : ''}`}>{title}</span>
      </button>
      {open && (
        <div className="dna-finding stack">
          <p className="muted">
            {consequence} {where && <code>{describePlace(where)}</code>}
          </p>
          <div className="row wrap">
            {fixes
              .filter((fix) => fix.change.type !== 'accept')
              .map((fix) => (
                <Button
                  key={fix.label}
                  small
                  pressed={fix.chosen}
                  icon={fix.chosen ? Check : undefined}
                  onClick={() => {
                    useEditor.setState({ focus: undefined });
                    chooseFix(fix);
                  }}
                >
                  {fix.label}
                  {fix.ask && '…'}
                </Button>
              ))}
            {genes[0] && !editing && (
              <Button small onClick={() => pickGene(genes[0])}>
                Edit the gene
              </Button>
            )}
            {fixes.some((fix) => fix.change.type === 'accept') && (
              <Button small onClick={accept}>
                {accepted ? 'Reopen' : 'Leave as it is'}
              </Button>
            )}
          </div>
        </div>
      )}
    </li>
  );
}
