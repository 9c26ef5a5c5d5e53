import { chosenInheritance, type Inheritance, inheritedNames } from '../merge/inheritance.ts';
import type { Merge } from '../merge/merge.ts';
import { type CheckResult, fix, listed } from './finding.ts';

function describe(item: Inheritance) {
  if (item.kind === 'secret') {
    return {
      title: `${listed(item.agents)} ${item.agents.length > 1 ? 'are' : 'is'} granted the secret ${item.name}`,
      consequence: 'The new agent does not get it unless you grant it, and then all its strands can read it.',
      strands: item.strands,
      labels: [`Grant ${item.name}`, 'Do not grant it'],
    };
  }
  return {
    title: `${item.agent} has variables${item.strand === item.agent ? '' : ` for ${item.strand}`} that DNA leaves out`,
    consequence: `The strand ${item.strand} runs without ${listed(item.names)}, unless you carry ${item.names.length > 1 ? 'them' : 'it'} into a .env of its own.`,
    strands: [item.strand],
    labels: ['Carry the .env', 'Leave it out'],
  };
}

/** What the parents run with and the result lacks, until the user has chosen for each. */
export function missingVariables(inheritance: Inheritance[], { plan }: Merge): CheckResult[] {
  return inheritance.map((item) => {
    if (item.kind === 'variables' && item.fault) {
      return {
        kind: 'missing_variable',
        subject: item.id,
        title: `${item.agent}'s variables cannot be read`,
        consequence: `The strand ${item.strand} runs without them. ${item.fault}`,
        strands: [item.strand],
        genes: [],
        fixes: [],
      };
    }
    const { labels, ...words } = describe(item);
    const choice = plan.inherit?.[item.id];
    const fixes = labels.map((label, index) => {
      const value = index === 0;
      return { ...fix(label, { type: 'inherit', id: item.id, value }), chosen: choice === value };
    });
    return {
      kind: 'missing_variable',
      subject: item.id,
      ...words,
      genes: [],
      fixes,
      settled: choice !== undefined,
    };
  });
}

/** Variables that the plan has put in place of secrets in the source, and that nothing is known to set. */
export function unsetVariables(inheritance: Inheritance[], { plan, strands }: Merge): CheckResult[] {
  const chosen = chosenInheritance(inheritance, plan);
  return strands.flatMap(({ name }) => {
    const given = inheritedNames(chosen, name);
    return [...new Set(Object.values(plan.strands[name]?.secrets ?? {}))]
      .filter((variable) => !given.includes(variable))
      .map((variable) => ({
        kind: 'missing_variable',
        subject: `${name}:${variable}`,
        title: `${name} now reads ${variable} from its environment`,
        consequence: 'Before you launch the new agent, store that secret and grant it, or set it in a .env.',
        strands: [name],
        genes: [],
        fixes: [],
      }));
  });
}
