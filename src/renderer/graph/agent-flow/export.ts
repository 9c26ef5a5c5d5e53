import { type Box, bounds } from '../geometry.ts';
import { type FlowLayout, linkPath, shortenLabel } from './layout.ts';
import type { NodeMark } from './marks.ts';
import type { FlowGraphNode, FlowModel } from './model.ts';

/** Mermaid reads quotes, brackets and markup in a label, so all but plain characters become entities. */
const mermaidText = (text: string) =>
  text.replace(/[^\p{L}\p{N} _./,:·-]/gu, (char) => `#${char.codePointAt(0)};`);

export function toMermaid({ strands, nodes }: FlowModel): string {
  const ids = new Map([...nodes.keys()].map((id, index) => [id, `n${index}`]));
  const arrows = { enter: '---', leave: '-->', attach: '-.-', wakes: '-.->', chain: '-->' };
  const declare = ({ id, kind, title, details }: FlowGraphNode) => {
    const label = `"${[title, ...details].filter(Boolean).map(mermaidText).join('<br>')}"`;
    const shapes: Partial<Record<FlowGraphNode['kind'], string>> = {
      receiver: `[${label}]`,
      answer: `[[${label}]]`,
      sender: `[/${label}/]`,
      hook: `{{${label}}}`,
    };
    return `${ids.get(id)}${shapes[kind] ?? `([${label}])`}`;
  };
  const body = strands.flatMap(({ name, nodes: own, links }, index) => {
    const lines = [
      ...own.filter(({ kind }) => kind !== 'triggers').map(declare),
      ...links.map(({ kind, source, target }) => `${ids.get(source)} ${arrows[kind]} ${ids.get(target)}`),
    ];
    if (strands.length === 1) return lines;
    return [`subgraph s${index}["${mermaidText(name)}"]`, ...lines.map((line) => `  ${line}`), 'end'];
  });
  return `${['flowchart TD', ...body.map((line) => `  ${line}`)].join('\n')}\n`;
}

/** A file has no theme to follow, so it is always dark on white. */
const svgStyle = `text{font:13px 'JetBrains Mono',ui-monospace,monospace;fill:#1b1c22;white-space:pre}
.detail,.caption{font-size:11px;fill:#5d606d}.caption{font-family:sans-serif;font-weight:600}
rect{fill:#fff;stroke:#a9abb8}.frame{fill:#f8f8fa;stroke:#e4e4ea}
path{fill:none;stroke:#8b8e9b;stroke-width:1.5}.head{fill:#8b8e9b}.wakes,.attach{stroke-width:1;stroke-dasharray:2 4}
.occupied rect{fill:#5144d3;stroke:#5144d3}.occupied text{fill:#fff}.muted rect{stroke-dasharray:4 3}`;

const xmlText = (text: string) =>
  text.replace(/\p{Cc}/gu, ' ').replace(/[<>&"]/g, (char) => `&#${char.charCodeAt(0)};`);

export function toSvg(
  model: FlowModel,
  layout: FlowLayout,
  boxes: Map<string, Box>,
  marks: Map<string, NodeMark>,
): string {
  const rect = ({ x, y, width, height }: Box, radius: number, name = '') =>
    `<rect class="${name}" x="${x}" y="${y}" width="${width}" height="${height}" rx="${radius}"/>`;
  const text = (content: string, x: number, y: number, attributes: string) =>
    `<text x="${x}" y="${y}" ${attributes}>${xmlText(content)}</text>`;

  const frames = [...layout.frames].map(
    ([name, box]) => rect(box, 14, 'frame') + text(name, box.x + 16, box.y + 24, ''),
  );
  const captions = layout.captions.map(({ text: words, x, y }) =>
    text(words.toUpperCase(), x, y + 12, 'class="caption"'),
  );
  const routes = model.links.map((link) => ({ link, points: [], ...linkPath(link, layout, boxes) }));
  const lines = routes.flatMap(({ link, path, head }) => {
    return path
      ? `<path class="${link.kind}" d="${path}"/>${head ? `<path class="head" d="${head}"/>` : ''}`
      : [];
  });
  const nodes = [...model.nodes.values()].flatMap(({ id, kind, part, title, details, gene }) => {
    const box = boxes.get(id);
    if (!box) return [];
    const { occupied, unreachable, unused } = marks.get(id) ?? {};
    const rows = [title, ...details].filter(Boolean).map((row, index, all) => {
      const y = box.y + box.height / 2 + (index - (all.length - 1) / 2) * 16 + 4;
      const style = `class="${index > 0 || !title ? 'detail' : ''}"`;
      return kind === 'triggers'
        ? text(shortenLabel(row), box.x + 12, y, style)
        : text(shortenLabel(row), box.x + box.width / 2, y, `${style} text-anchor="middle"`);
    });
    const look = occupied ? 'occupied' : unreachable || unused || kind === 'gate' ? 'muted' : '';
    return `<g class="${look}">${rect(box, part === 'flow' && !gene ? box.height / 2 : 8)}${rows.join('')}</g>`;
  });

  const corners = [...layout.captions, ...routes.flatMap(({ points }) => points)];
  const all = bounds([
    ...boxes.values(),
    ...layout.frames.values(),
    ...corners.map((at) => ({ ...at, width: 0, height: 0 })),
  ]);
  const page = { x: all.x - 24, y: all.y - 24, width: all.width + 48, height: all.height + 48 };
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${page.width}" height="${page.height}" viewBox="${Object.values(page).join(' ')}" style="background:#fff">`,
    `<style>${svgStyle}</style>`,
    ...frames,
    ...captions,
    ...lines,
    ...nodes,
    '</svg>\n',
  ].join('\n');
}
