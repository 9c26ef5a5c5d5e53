import { findNodeAtLocation, type JSONPath, type Node, parseTree } from 'jsonc-parser';

/** Stands for Python's bare `NaN` while the document is parsed. */
export const NAN = '0e999';

/**
 * Gives the globals of the context at a path, as Python source. They are printed from the document's text, since parsing would
 * turn `10.0` into `10` and round big integers.
 */
export function globalsReader(text: string): (context: JSONPath) => Map<string, string> {
  const root = parseTree(text);
  const members = (node: Node | undefined) =>
    (node?.children ?? []).map(({ children }): [string, string] => [
      children?.[0]?.value,
      print(children?.[1]),
    ]);

  function print(node: Node | undefined): string {
    if (node?.type === 'array') return `[${node.children?.map(print).join(', ')}]`;
    if (node?.type === 'object') {
      return `{${members(node)
        .map(([key, value]) => `${JSON.stringify(key)}: ${value}`)
        .join(', ')}}`;
    }
    if (node?.type !== 'number') return pythonLiteral(node?.value ?? null);
    const digits = text.slice(node.offset, node.offset + node.length);
    return digits === NAN ? 'float("nan")' : digits;
  }

  return (context) => new Map(members(root && findNodeAtLocation(root, [...context, 'globals'])));
}

export function pythonLiteral(value: unknown): string {
  if (value === null || value === undefined) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(', ')}]`;
  if (typeof value !== 'object') return JSON.stringify(value);
  const members = Object.entries(value).map(
    ([key, item]) => `${JSON.stringify(key)}: ${pythonLiteral(item)}`,
  );
  return `{${members.join(', ')}}`;
}
