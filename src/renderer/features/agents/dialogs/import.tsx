import { FolderOpen } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../../../base/format.ts';
import type { ImportReport } from '../../../../model/agents/edits.ts';
import { clearEntry, type FoundProject, isGitUrl } from '../../../../model/agents/projects.ts';
import { api } from '../../../app/api.ts';
import { focusAgent } from '../../../app/navigation.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { ErrorNotice, Loading } from '../../../ui/feedback/notice.tsx';
import { toast } from '../../../ui/feedback/toast.tsx';
import { Checkbox, Field, Input } from '../../../ui/forms/form.tsx';
import { useForm } from '../../../ui/forms/use-form.ts';
import { shell } from '../../../ui/shell.ts';
import { viewedHost } from '../../../ui/viewed-host.ts';
import { openFile } from '../actions.ts';
import { EntrySelect } from '../entry-select.tsx';
import { closeAgentDialog, type ImportStart, openAgentDialog } from './state.ts';

const hasQuestion = (found: FoundProject[]) =>
  found.length > 1 || found.some(({ entries }) => entries.length > 0 && clearEntry(entries) === undefined);

/** Asks for a source. One project with a clear entry is imported at once; any other opens `ChooseDialog`. */
export function ImportDialog({ source: given = '' }: { source?: string }) {
  // A git URL may hold a password.
  const form = useForm(
    `import-agents${given && ':given'}`,
    { source: given, name: '', link: false },
    { secret: ['source'] },
  );
  const { source, name } = form.values;
  const canLink = !isGitUrl(source.trim());
  const link = canLink && form.values.link;

  async function browse(): Promise<void> {
    const picked = await shell?.pickFolder('Import agents');
    if (picked) form.set({ source: picked });
  }

  async function run(options: { signal: AbortSignal }): Promise<void> {
    const found = await api.agents.find({ source }, options);
    if (hasQuestion(found)) openAgentDialog({ kind: 'choose-import', source, name, link, found });
    else
      announce(
        await api.agents.importNew({ source, name: name.trim() || undefined, link, asListed: true }, options),
      );
  }

  return (
    <FormDialog
      title="Import agents"
      verb="Import"
      disabled={!source.trim()}
      cancellable
      form={form}
      action={run}
      onClose={closeAgentDialog}
    >
      <div className="agents-browse">
        <Field label="Folder or git URL">
          <Input className="mono" {...form.bind('source')} />
        </Field>
        {shell && !viewedHost && (
          <Button icon={FolderOpen} onClick={() => browse()}>
            Browse…
          </Button>
        )}
      </div>
      <Field label="Name (optional)" hint="By default, the name of its folder.">
        <Input {...form.bind('name')} />
      </Field>
      {canLink && <LinkChoice checked={link} onChange={form.bind('link').onChange} />}
      <p className="muted">
        A Python or Node project, an agent, or a repository of several. Nothing runs until you trust it.
      </p>
    </FormDialog>
  );
}

/** Shows what a source holds and what would start each project, to confirm or to change. */
export function ChooseDialog(start: ImportStart) {
  const { source } = start;
  const query = useQuery(async (options) => start.found ?? api.agents.find({ source }, options), [source]);
  const found = query.data ?? [];
  const isSeveral = found.length > 1;
  const [link, setLink] = useState(start.link ?? false);
  const [name, setName] = useState(start.name ?? '');
  const [ticks, setTicks] = useState<Record<string, boolean>>({});
  const [entries, setEntries] = useState<Record<string, string>>({});

  const named = found.find((each) => each.name === start.name?.trim());
  const isUsual = (each: FoundProject) => (named ? each === named : each.byDefault && !each.taken);
  const chosen = found.filter((each) => !isSeveral || (ticks[each.path] ?? isUsual(each)));
  const entryOf = (each: FoundProject) => entries[each.path] ?? each.entries[0]?.entry;
  const [only] = chosen.length === 1 ? chosen : [];
  const tickAll = (ticked: boolean) => setTicks(Object.fromEntries(found.map(({ path }) => [path, ticked])));

  async function run(options: { signal: AbortSignal }): Promise<void> {
    const pick = chosen.map((each) => ({ path: each.path, entry: entryOf(each) }));
    announce(
      await api.agents.importNew(
        { source, pick, link, asListed: true, name: (only && name.trim()) || undefined },
        options,
      ),
    );
  }

  return (
    <FormDialog
      title={isSeveral ? 'Choose what to import' : 'Import'}
      verb={chosen.length > 1 ? `Import ${chosen.length}` : 'Import'}
      disabled={chosen.length === 0}
      cancellable
      action={run}
      onClose={closeAgentDialog}
      extraActions={
        isSeveral && (
          <Button variant="ghost" onClick={() => tickAll(chosen.length < found.length)}>
            {chosen.length < found.length ? 'Select all' : 'Select none'}
          </Button>
        )
      }
    >
      <p className="mono muted agents-command">{source.replace(/(?<=^https?:\/\/)[^/]*@/, '')}</p>
      <ErrorNotice error={query.error} />
      {query.loading && <Loading />}
      <ul className="agents-list agents-found" aria-label="Found" data-several={isSeveral}>
        {found.map((each) => (
          <li key={each.path} aria-label={each.name}>
            {isSeveral && (
              <Checkbox
                label={each.name}
                hint={describeFound(each)}
                checked={chosen.includes(each)}
                onChange={(ticked) => setTicks({ ...ticks, [each.path]: ticked })}
              />
            )}
            {chosen.includes(each) && each.entries.length > 0 && (!isSeveral || hasQuestion([each])) && (
              <EntrySelect
                entries={each.entries}
                value={entryOf(each)}
                note={each.installsFrom && `Its packages come from ${each.installsFrom}.`}
                onChange={(entry) => setEntries({ ...entries, [each.path]: entry })}
              />
            )}
          </li>
        ))}
      </ul>
      {only && (
        <Field
          label="Name"
          hint={only.taken && !name.trim() && `There is already an agent named ${only.name}.`}
        >
          <Input placeholder={only.name} value={name} onChange={setName} />
        </Field>
      )}
      {found.length > 0 && !isGitUrl(source.trim()) && <LinkChoice checked={link} onChange={setLink} />}
    </FormDialog>
  );
}

function describeFound({ path, name, entries, taken }: FoundProject): string {
  const entry = clearEntry(entries);
  const place = path === '.' ? 'the top folder' : path !== name && path;
  return [place, entry && `starts from ${entry}`, taken && 'its name is taken'].filter(Boolean).join(' · ');
}

function LinkChoice(props: { checked: boolean; onChange(checked: boolean): void }) {
  return (
    <Checkbox
      label="Link it where it lies"
      hint="Nothing is copied, and you go on editing it there. A Node project's packages are installed there."
      {...props}
    />
  );
}

function announce({ imported, skipped }: ImportReport): void {
  const [first] = imported;
  if (!first) return;
  focusAgent(first.name);
  const what = `${first.linked ? 'Linked' : 'Imported'} ${imported.length > 1 ? plural(imported.length, 'agent') : first.name}`;
  const leftOut =
    skipped.length > 3 ? plural(skipped.length, 'other') : skipped.map(({ name }) => name).join(', ');
  const starts =
    imported.length === 1 && first.kind === 'project' ? `, which starts from "${first.entry}"` : '';
  toast(skipped[0] ? `${what}, and left out ${leftOut}. ${skipped[0].reason}` : what + starts, {
    label: 'Read the code',
    run: () => openFile(first.name),
  });
}
