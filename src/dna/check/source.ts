import { MASK } from '../../base/mask.ts';
import { didYouMean } from '../../base/suggest.ts';
import { joinWords } from '../../base/words.ts';
import { geneKey, splitGeneKey } from '../../model/dna/plan.ts';
import { unboundIn } from '../edit/names.ts';
import type { Merge, MergedStrand } from '../merge/merge.ts';
import { snakeCase } from '../parse/module.ts';
import { knownPythonImport } from '../parse/python-library.ts';
import { topStatement } from '../parse/syntax.ts';
import { triggerNames } from '../read/analyse.ts';
import { findSecrets } from '../secrets.ts';
import { type CheckResult, dropFixes, fix, genesAt, listed, placeOf } from './finding.ts';

export function syntaxErrors(strand: MergedStrand): CheckResult[] {
  const { name, analysis, cards } = strand;
  const edited = [...cards].filter(([, { changed }]) => changed.size > 0).map(([id]) => geneKey(name, id));
  return analysis.code
    .filter(({ module }) => module.errorLine !== undefined)
    .map((file) => ({
      kind: 'syntax_error',
      subject: `${name}:${file.path}`,
      title: `${name}'s ${file.path} has a syntax error`,
      consequence: 'The strand will not load, so the agent will not start.',
      strands: [name],
      genes: edited,
      where: placeOf(name, file, file.module.errorLine),
      fixes: edited.map((gene) =>
        fix(`Undo the edits to ${splitGeneKey(gene).id}`, { type: 'source', gene, value: null }),
      ),
    }));
}

function knownDefinition({ analysis: { shape, code } }: MergedStrand, name: string): string | undefined {
  if (shape.language === 'typescript') {
    if (name === 'z') return "import { z } from 'zod';";
    return ['move', 'stay', 'test'].includes(name) ? `import { ${name} } from 'conclave';` : undefined;
  }
  const client = code.findLast(({ module }) => module.client)?.module.client?.variable;
  return name === 'Trigger' && client ? `Trigger = ${client}.flow().triggers()` : knownPythonImport(name);
}

export function undefinedNames(strand: MergedStrand, { strands }: Merge): CheckResult[] {
  const { analysis } = strand;
  const { language } = analysis.shape;
  return analysis.code
    .filter(({ module }) => module.errorLine === undefined)
    .flatMap((file) =>
      [...unboundIn(file, analysis)].map(([name, uses]): CheckResult => {
        const bind = (label: string, value: string, ask?: { label: string; initial: string }) =>
          fix(label, { type: 'bind', strand: strand.name, name, value }, ask);
        const known = knownDefinition(strand, name);
        const borrowed = strands
          .filter((other) => other !== strand && other.analysis.shape.language === language)
          .flatMap((other) => {
            const [binding] = other.analysis.code.at(-1)?.module.bindings.get(name) ?? [];
            return binding ? [bind(`Copy it from ${other.name}`, topStatement(binding).text)] : [];
          });
        const genes = genesAt(strand, uses);
        const nothing = language === 'python' ? 'None' : 'undefined';
        return {
          kind: 'unbound_name',
          subject: `${strand.name}:${file.path}:${name}`,
          title: `${strand.name} uses ${name}, which nothing defines`,
          consequence: `${genes.length > 0 ? listed(genes.map((key) => splitGeneKey(key).id)) : 'The code'} will fail on reaching it.`,
          strands: [strand.name],
          genes,
          where: placeOf(strand.name, file, uses[0]?.line),
          fixes: [
            ...(known ? [bind(`Add ${known}`, known)] : borrowed),
            bind(`Define ${name}`, nothing, {
              label: `A value for ${name}, or the statement that defines it`,
              initial: nothing,
            }),
            ...dropFixes(genes),
          ],
        };
      }),
    );
}

export function unknownTriggers(strand: MergedStrand): CheckResult[] {
  const { name, analysis } = strand;
  const { shape, code, triggerFault } = analysis;
  const computed =
    !shape.triggers &&
    !triggerFault &&
    code.some(({ module }) => module.triggers && !module.triggers.optional);
  if (triggerFault && triggerFault.code !== 'not_found') {
    const where =
      triggerFault.where && placeOf(name, { path: triggerFault.where.file }, triggerFault.where.line);
    const consequence = `The strand will not load: ${triggerFault.message}`;
    return [
      {
        kind: 'syntax_error',
        subject: `${name}:triggers`,
        title: `${name}'s triggers cannot be read`,
        consequence,
        strands: [name],
        genes: [],
        where,
        fixes: [],
      },
    ];
  }
  if (computed || !code.some(({ module }) => module.triggers)) return [];

  const known = triggerNames(shape.triggers);
  return code.flatMap((file) => {
    const uses = file.module.triggerUses.filter((use) => !known.includes(use.name));
    return [...Map.groupBy(uses, (use) => use.name)].map(([trigger, places]): CheckResult => {
      const genes = genesAt(
        strand,
        places.map(({ node }) => node),
      );
      return {
        kind: 'unknown_trigger',
        subject: `${name}:${file.path}:${trigger}`,
        title: [`${name} has no trigger ${trigger}`, didYouMean(trigger, known)].filter(Boolean).join('. '),
        consequence:
          'A receiver that returns it fails, and a sender that waits for it stops the strand from loading.',
        strands: [name],
        genes,
        where: placeOf(name, file, places[0]?.node.line),
        fixes: [
          fix(`Add the trigger ${trigger}`, { type: 'addTrigger', strand: name, value: trigger }),
          ...dropFixes(genes),
        ],
      };
    });
  });
}

export function secretsInSource(strand: MergedStrand): CheckResult[] {
  const secrets = new Map(findSecrets(strand.analysis).map((secret) => [secret.id, secret]));
  return [...secrets.values()].map(({ id, name, masked, file, node }) => {
    const variable =
      (/[a-z][A-Z]/.test(name ?? '') ? snakeCase(name ?? '') : name)?.replace(/\W/g, '_').toUpperCase() ??
      'API_KEY';
    return {
      kind: 'secret_in_source',
      subject: `${strand.name}:${id}`,
      title: `${strand.name} has a secret in its source${name ? `, as ${name}` : ''}`,
      consequence: masked
        ? 'It was masked when the agent was read, so the code that needs it will not work.'
        : 'Anyone who gets this DNA or folder can read it.',
      strands: [strand.name],
      genes: genesAt(strand, [node]),
      where: placeOf(strand.name, file, node.line),
      fixes: [
        fix(
          'Read it from the environment',
          { type: 'moveSecret', strand: strand.name, secret: id, value: variable },
          { label: 'Variable', initial: variable },
        ),
      ],
    };
  });
}

export function missingArguments({ name, analysis: { code, source } }: MergedStrand): CheckResult[] {
  const isGiven = (wanted: string) =>
    wanted.startsWith('-') ? source.args.some((arg) => arg.split('=')[0] === wanted) : source.args.length > 0;
  // A helper's own command line is read only when the helper is the program.
  const file = code.at(-1);
  if (!file) return [];
  return file.module.requiredArguments
    .filter((argument) => !isGiven(argument.name))
    .map((argument) => {
      const flag = argument.name.startsWith('-') ? [argument.name] : [];
      const value = [...source.args, ...flag, name];
      return {
        kind: 'missing_argument',
        subject: `${name}:${argument.name}`,
        title: `${name} needs the argument ${argument.name}`,
        consequence: 'It exits without it, so the agent will not start.',
        strands: [name],
        genes: [],
        where: placeOf(name, file, argument.node.line),
        fixes: [
          fix(
            'Give it arguments',
            { type: 'arguments', strand: name, value },
            { label: 'Arguments', initial: joinWords(value) },
          ),
        ],
      };
    });
}

export function maskedArguments({ name, analysis: { source } }: MergedStrand): CheckResult[] {
  if (!source.args.some((arg) => arg.includes(MASK))) return [];
  return [
    {
      kind: 'missing_argument',
      subject: `${name}:masked`,
      title: `${name} had a secret in its arguments`,
      consequence: `It would be given the text ${MASK} instead. Have the code read the secret from its environment.`,
      strands: [name],
      genes: [],
      fixes: [
        fix(
          'Change its arguments',
          { type: 'arguments', strand: name, value: source.args },
          { label: 'Arguments', initial: joinWords(source.args) },
        ),
      ],
    },
  ];
}
