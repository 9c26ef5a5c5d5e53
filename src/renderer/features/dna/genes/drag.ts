import { type DragEvent, useState } from 'react';

/** What can be dragged, as the types of a DataTransfer. */
const types = {
  gene: 'application/x-conclave-gene',
  strand: 'application/x-conclave-strand',
  agent: 'application/x-conclave-agent',
  files: 'Files',
};
type Kind = keyof typeof types;

export function dragProps(kind: Kind, value: string) {
  return {
    draggable: true,
    onDragStart(event: DragEvent) {
      event.stopPropagation();
      event.dataTransfer.setData(types[kind], value);
    },
  };
}

/** Props that make an element take drops. It has `data-drop` while one is over it. */
export function useDrop(handlers: Partial<Record<Kind, (value: string, files: File[]) => void>>) {
  const [over, setOver] = useState(false);
  const offered = ({ dataTransfer }: DragEvent) =>
    (Object.keys(handlers) as Kind[]).find((kind) => dataTransfer.types.includes(types[kind]));

  function claim(event: DragEvent): Kind | undefined {
    const kind = offered(event);
    if (!kind) return undefined;
    event.preventDefault();
    event.stopPropagation();
    return kind;
  }

  return {
    'data-drop': over || undefined,
    onDragOver: (event: DragEvent) => setOver(claim(event) !== undefined),
    onDragLeave: () => setOver(false),
    onDropCapture: () => setOver(false),
    onDrop(event: DragEvent) {
      const kind = claim(event);
      if (kind) handlers[kind]?.(event.dataTransfer.getData(types[kind]), [...event.dataTransfer.files]);
    },
  };
}
