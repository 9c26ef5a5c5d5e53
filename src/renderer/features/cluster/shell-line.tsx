import { Copy } from 'lucide-react';
import { IconButton } from '../../ui/controls/button.tsx';
import { copyText } from '../../ui/transfer.ts';

/** A command to run on another machine. */
export function ShellLine({ text }: { text: string }) {
  return (
    <div className="cluster-shell row">
      <code className="grow">{text}</code>
      <IconButton small icon={Copy} label="Copy the command" onClick={() => copyText(text)} />
    </div>
  );
}
