import '../loom.css';
import { Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import type { ProviderList } from '../../../../model/llm/providers.ts';
import { baseUrlOf, presets } from '../../../../model/llm/providers.ts';
import { api } from '../../../app/api.ts';
import { useAgentNames } from '../../../shared/agents.ts';
import { Badge } from '../../../ui/controls/badge.tsx';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Notice, Pending } from '../../../ui/feedback/notice.tsx';
import { attempt } from '../../../ui/feedback/toast.tsx';
import { Checkbox } from '../../../ui/forms/form.tsx';
import { useProviders } from '../dialogs/model-fields.tsx';
import { ProviderEditor, type StoredProvider } from './provider-editor.tsx';

export default function ModelSettings() {
  const { data: list, error } = useProviders();
  const [editing, setEditing] = useState<{ name?: string }>();
  const [removing, setRemoving] = useState<string>();
  if (!list) return <Pending error={error} />;
  const names = list.providers.map(({ name }) => name);
  if (editing)
    return (
      <ProviderEditor
        stored={list.providers.find(({ name }) => name === editing.name)}
        taken={names}
        onDone={() => setEditing(undefined)}
      />
    );
  return (
    <>
      <div className="row">
        <h3 className="grow">Providers</h3>
        <Button icon={Plus} onClick={() => setEditing({})}>
          Add a provider
        </Button>
      </div>
      {list.default === undefined && (
        <Notice>
          {list.fromEnvironment
            ? `With no default here, agents use ${list.fromEnvironment}, from the OPENAI_ variables.`
            : 'With no default provider, the example agents answer from a script.'}
        </Notice>
      )}
      {list.providers.map((stored) => {
        const { name, preset, model, effort, hasKey } = stored;
        const isDefault = name === list.default;
        return (
          <section key={name} className="card row padded" aria-label={name}>
            <div className="grow">
              <div className="row">
                <b className="truncate">{name}</b>
                {isDefault && <Badge tone="accent">Default</Badge>}
                {!hasKey && presets[preset].needsKey && <Badge tone="warning">No key</Badge>}
              </div>
              <p className="muted small truncate">
                {presets[preset].label} · {model}
                {effort && ` · effort ${effort}`}
              </p>
            </div>
            <Button
              small
              variant="ghost"
              onClick={() => api.loom.providers.setDefault({ name: isDefault ? undefined : name })}
            >
              {isDefault ? 'Use no default' : 'Make default'}
            </Button>
            <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setEditing({ name })} />
            <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setRemoving(name)} />
          </section>
        );
      })}
      {list.providers.map((stored) => (
        <WithheldKey key={stored.name} provider={stored} />
      ))}
      <Recording list={list} />
      {removing && (
        <FormDialog
          danger
          title={`Remove ${removing}?`}
          verb="Remove"
          action={() => api.loom.providers.remove({ name: removing })}
          onClose={() => setRemoving(undefined)}
        >
          <p>
            It is taken out of conclave.json, and your key for it is deleted. Its threads stay in the loom.
          </p>
        </FormDialog>
      )}
    </>
  );
}

function WithheldKey({ provider }: { provider: StoredProvider }) {
  const { name, withheld } = provider;
  const allow = () => api.loom.providers.allowKey({ name, address: baseUrlOf(provider) });
  return (
    withheld && (
      <Notice
        tone="warning"
        actions={
          <Button small onClick={allow}>
            Send my key there
          </Button>
        }
      >
        {withheld.message}
      </Notice>
    )
  );
}

function Recording({ list }: { list: ProviderList }) {
  const agents = useAgentNames();
  return (
    agents.length > 0 && (
      <>
        <h3>Record agents' own calls</h3>
        <p className="muted">
          An agent's calls to OpenAI, Azure, Anthropic and Gemini are passed on unchanged and kept in the
          loom. Its row says when some are not. With no key of its own, it uses the default provider. Restart
          an agent after switching it on.
        </p>
        <div className="loom-recorded">
          {agents.map((agent) => (
            <Checkbox
              key={agent}
              label={agent}
              checked={!list.unrecorded.includes(agent)}
              onChange={(on) => attempt(() => api.loom.providers.record({ agent, on }))}
            />
          ))}
        </div>
      </>
    )
  );
}
