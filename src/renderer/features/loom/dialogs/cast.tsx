import { FolderOpen, FolderPlus } from 'lucide-react';
import { type ComponentProps, useState } from 'react';
import { BuiltInGate, builtInGates, Medium } from '../../../../model/engine/cantrip.ts';
import { api } from '../../../app/api.ts';
import { showSettings } from '../../../app/layout.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { Segmented } from '../../../ui/controls/segmented.tsx';
import { FormDialog } from '../../../ui/dialog.tsx';
import { Notice } from '../../../ui/feedback/notice.tsx';
import { Checkbox, Field, Input, TextArea } from '../../../ui/forms/form.tsx';
import { shell } from '../../../ui/shell.ts';
import { viewedHost } from '../../../ui/viewed-host.ts';
import { mediums } from '../mediums.ts';
import { closeLoomDialog, follow } from '../store.ts';
import { AttachedImages, attachImages } from './attached-images.tsx';
import { needsOf, specOf, useCastForm, useCastImages } from './cast-form.ts';
import { EffortField, ModelFields, useProviders } from './model-fields.tsx';
import { SaveAgentDialog } from './save-agent.tsx';

const set = useCastForm.setState;

const mediumOptions = Medium.options.map((value) => ({ value, label: mediums[value].label }));

export function CastDialog() {
  const form = useCastForm();
  const { data: list } = useProviders();
  const noModel = list && !list.default && !list.fromEnvironment && !form.model.provider;
  const [saving, setSaving] = useState(false);
  async function cast(): Promise<void> {
    const images = useCastImages.getState().images.map(({ url }) => url);
    const entityId = await api.loom.cast({ spec: specOf(form), intent: form.intent, images });
    useCastImages.setState({ images: [] });
    set({ intent: '' });
    await follow(entityId);
  }
  function setUp(): void {
    closeLoomDialog();
    showSettings('models');
  }
  const saveAsAgent = (
    <Button variant="ghost" icon={FolderPlus} onClick={() => setSaving(true)}>
      Save as an agent
    </Button>
  );
  return (
    <FormDialog
      title="Try a prompt"
      size="large"
      verb="Run"
      disabled={!form.intent.trim()}
      extraActions={saveAsAgent}
      action={cast}
      onClose={closeLoomDialog}
    >
      <div className="loom-form stack">
        {noModel && (
          <Notice
            tone="warning"
            actions={
              <Button small onClick={setUp}>
                Set up models
              </Button>
            }
          >
            No model is set, so a script will answer. A local model, as with Ollama, needs no key.
          </Notice>
        )}
        <div className="row">
          <Field label="Input">
            <TextArea
              rows={2}
              placeholder="What is it to do?"
              value={form.intent}
              onPaste={({ clipboardData }) =>
                clipboardData.getData('text') || attachImages(clipboardData.files)
              }
              onChange={(intent) => set({ intent })}
            />
          </Field>
          <Field label="System prompt">
            <TextArea
              rows={2}
              placeholder="Who is it?"
              value={form.system}
              onChange={(system) => set({ system })}
            />
          </Field>
        </div>
        <AttachedImages />
        <ModelFields value={form.model} onChange={(model) => set({ model })}>
          <EffortField unset="As in Settings" value={form.effort} onChange={(effort) => set({ effort })} />
        </ModelFields>
        <div className="row">
          <span className="field-label">Acts by</span>
          <Segmented
            label="Acts by"
            value={form.medium}
            options={mediumOptions}
            onChange={(medium) => set({ medium })}
          />
          <span className="muted small">{mediums[form.medium].hint}</span>
        </div>
        <Gates />
        <fieldset>
          <legend className="field-label">Limits</legend>
          <div className="row">
            <Ward label="Turns" field="maxTurns" required />
            <Ward label="Tokens" field="maxTokens" />
            <Ward label="Dollars" field="maxCost" min={0.0001} step="any" />
            <Ward label="Seconds" field="seconds" />
            <Ward label="Depth of children" field="maxDepth" min={0} placeholder="1" />
          </div>
        </fieldset>
        <Checkbox
          label="Only a call to done ends a run"
          checked={form.requireDone}
          onChange={(requireDone) => set({ requireDone })}
        />
      </div>
      {saving && (
        <SaveAgentDialog spec={specOf(form)} onClose={() => setSaving(false)} onSaved={closeLoomDialog} />
      )}
    </FormDialog>
  );
}

function Gates() {
  const form = useCastForm();
  const needs = needsOf(form);
  const toggle = (gate: BuiltInGate, on: boolean) =>
    set({ gates: BuiltInGate.options.filter((other) => (other === gate ? on : form.gates.includes(other))) });
  const browse = async () =>
    set({ root: (await shell?.pickFolder('The folder that the tools see')) ?? form.root });
  return (
    <>
      <fieldset>
        <legend className="field-label">Tools</legend>
        <div className="loom-columns">
          {BuiltInGate.options.map((gate) => (
            <Checkbox
              key={gate}
              label={<code>{gate}</code>}
              hint={builtInGates[gate]}
              disabled={gate === 'done'}
              checked={gate === 'done' || form.gates.includes(gate)}
              onChange={(on) => toggle(gate, on)}
            />
          ))}
        </div>
      </fieldset>
      {(needs.root || needs.allow) && (
        <div className="row">
          {needs.root && (
            <Field label="Folder" hint="Found from the workspace. The file tools see nothing outside it.">
              <span className="row">
                <Input className="grow" required value={form.root} onChange={(root) => set({ root })} />
                {shell && !viewedHost && <IconButton icon={FolderOpen} label="Browse" onClick={browse} />}
              </span>
            </Field>
          )}
          {needs.writeScope && (
            <Field label="May change" hint="Paths in it, with commas. A dot is all.">
              <Input required value={form.writeScope} onChange={(writeScope) => set({ writeScope })} />
            </Field>
          )}
          {needs.allow && (
            <Field label="Allowed hosts" hint="With commas. No other can be reached.">
              <Input
                required
                placeholder="example.com"
                value={form.allow}
                onChange={(allow) => set({ allow })}
              />
            </Field>
          )}
        </div>
      )}
      {needs.approval.length > 0 && (
        <Checkbox
          label={`Ask me before each call to ${needs.approval.join(' or ')}`}
          checked={form.askFirst}
          onChange={(askFirst) => set({ askFirst })}
        />
      )}
    </>
  );
}

type WardField = 'maxTurns' | 'maxTokens' | 'maxCost' | 'seconds' | 'maxDepth';

function Ward({ label, field, ...rest }: { label: string; field: WardField } & ComponentProps<typeof Input>) {
  const value = useCastForm((form) => form[field]);
  return (
    <Field label={label}>
      <Input
        type="number"
        min={1}
        placeholder="No limit"
        {...rest}
        value={value}
        onChange={(text) => set({ [field]: text })}
      />
    </Field>
  );
}
