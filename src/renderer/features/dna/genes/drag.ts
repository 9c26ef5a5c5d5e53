import { type DragEvent, useState } from 'react';
import { create } from 'zustand';

/** What can be dragged, as the types of a DataTransfer. */
const types = {
  gene: 'application/x-conclave-gene',
  /** A tool, a whole parent or a prompt, on its way to an LLM agent. */
  graft: 'application/x-conclave-graft',
  strand: 'application/x-conclave-strand',
  agent: 'application/x-conclave-agent',
  files: 'Files',
};
type Kind = keyof typeof types;

/** A browser hides what is dragged until the drop, so it is kept here for the targets that answer sooner. */
const useDrag = create<Partial<Record<Kind, string>>>(() => ({}));

export const useDragged = (kind: Kind): string | undefined => useDrag((drag) => drag[kind]);

export function dragProps(kind: Kind, value: string) {
  return {
    draggable: true,
    onDragStart(event: DragEvent) {
      event.stopPropagation();
      event.dataTransfer.setData(types[kind], value);
      useDrag.setState({ [kind]: value }, true);
    },
    onDragEnd: () => useDrag.setState({}, true),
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
