import { FolderOpen, RotateCw, Unplug, X } from 'lucide-react';
import { useState } from 'react';
import { describeError, type ErrorInfo } from '../../../base/errors.ts';
import { Button, IconButton } from '../../ui/controls/button.tsx';
import { EmptyState, Notice, TextWithCode } from '../../ui/feedback/notice.tsx';
import { shell } from '../../ui/shell.ts';
import { useConnection } from '../api.ts';

/** Says that the host crashed, and stays until the user dismisses it. */
export function HostBanner() {
  const state = useConnection((connection) => connection.state);
  const [reason, setReason] = useState<string>();
  if (state.type === 'restarting' && reason !== state.reason) setReason(state.reason);
  if (!reason) return null;
  const ready = state.type === 'ready';
  return (
    <Notice
      tone="warning"
      banner
      actions={ready && <IconButton icon={X} label="Dismiss" onClick={() => setReason(undefined)} />}
    >
      {reason}{' '}
      {ready
        ? 'It was restarted. Its agents were stopped, and all that was stored is still here.'
        : 'Restarting it…'}
    </Notice>
  );
}

export function HostFailure({ error }: { error: ErrorInfo }) {
  const actions = (
    <>
      <Button
        variant="primary"
        icon={RotateCw}
        onClick={() => (shell ? shell.restartHost() : location.reload())}
      >
        Try again
      </Button>
      {shell && (
        <Button icon={FolderOpen} onClick={shell.openWorkspace}>
          Open another workspace…
        </Button>
      )}
    </>
  );
  return (
    <main className="fill">
      <EmptyState icon={Unplug} title="This workspace is not available" actions={actions}>
        <span role="alert">
          <TextWithCode text={describeError(error)} />
        </span>
      </EmptyState>
    </main>
  );
}
