import { posix } from 'node:path';
import { isCode } from '../genome.ts';
import type { Merge, MergedStrand } from '../merge/merge.ts';
import { ancestry } from '../parse/syntax.ts';
import { stringValue } from '../parse/values.ts';
import { type CheckResult, genesAt, placeOf } from './finding.ts';

/** These are not reported: a new agent makes its own state and logs, installs its packages, and is offered the `.env`. */
const NOT_NEEDED = /(^|\/)(state|logs|node_modules|\.?venv)\/$|\.log(\.\d+)?$|^\.env$|^agent\.json$/;

/** Paths that the code spells out, and that lead to what DNA has left out or to a place outside the folder. */
export function missingFiles(strand: MergedStrand, { genome }: Merge): CheckResult[] {
  const { name, analysis } = strand;
  const leftOut = genome.leftOut.filter(
    (each) => each.strand === name && !NOT_NEEDED.test(each.path) && !isCode(each.path),
  );
  const found = analysis.code.flatMap((file) => {
    const imports = new Set(file.module.imports.map(({ statement }) => statement));
    return file.module.nodes.flatMap((node): CheckResult[] => {
      const text = node.type === 'string' ? stringValue(node) : undefined;
      if (!text || /\s/.test(text) || ancestry(node).some((each) => imports.has(each))) return [];
      const path = posix.normalize(text);
      const left = leftOut.find(
        (each) =>
          `/${each.path}`.endsWith(`/${path}`) || `${path}/`.startsWith(each.path.replace(/\/?$/, '/')),
      );
      // A path of dots alone is often a default or a prefix, and names no file.
      const isOutside =
        posix.join(posix.dirname(file.path), path).startsWith('../') && /^\.\.\/.*[^./]/.test(path);
      if (!left && !isOutside) return [];
      const isMasked = left && analysis.source.files.has(left.path);
      return [
        {
          kind: 'missing_file',
          subject: `${name}:${path}`,
          title: `${name} names ${text}, which ${left ? `DNA ${isMasked ? 'has changed' : 'leaves out'}` : 'is outside its folder'}`,
          consequence: left
            ? `${left.reason} If the code needs it, copy it into the new agent yourself.`
            : 'The strand runs in another place, from which that path leads elsewhere.',
          strands: [name],
          genes: genesAt(strand, [node]),
          where: placeOf(name, file, node.line),
          fixes: [],
        },
      ];
    });
  });
  return [...new Map(found.map((each) => [each.subject, each])).values()];
}
