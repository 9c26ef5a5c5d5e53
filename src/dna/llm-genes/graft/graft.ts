import { posix } from 'node:path';
import { type GeneKey, geneKey, type MergePlan, splitGeneKey } from '../../../model/dna/plan.ts';
import { lacking } from '../../check/packages.ts';
import { importEdit } from '../../edit/names.ts';
import type { StrandEditor } from '../../edit/strand-editor.ts';
import { quote, type TextEdit } from '../../edit/text.ts';
import { type StrandDna, sortedByKey } from '../../genome.ts';
import { WHOLE_STRAND } from '../../merge/donors.ts';
import { stringValue } from '../../parse/values.ts';
import { localFiles } from '../../read/analyse.ts';
import { withRequirements } from '../../requirements.ts';
import { refusal } from '../edit/genes.ts';
import { appended, extended, insertedBefore, optionAdded } from '../edit/members.ts';
import { attempt, type FoundGene, findGene, type RefusedEdit, setGene, unshared } from '../edit/strand.ts';
import { llmAgentsOf } from '../find.ts';
import { idWord, type LlmAgent } from '../gene.ts';
import { isObject } from '../trace/follow.ts';
import { isList } from '../trace/lists.ts';
import { at, type Expr, isPython } from '../trace/program.ts';
import type { GraftedTool } from '../views.ts';
import { approvalEdits, approvalOf } from './guards.ts';
import { specifier } from './modules.ts';
import { entryOf, type GraftTarget, identifier, packTools } from './package.ts';
import { withGraftFolder } from './record.ts';
import {
  answersAsks,
  graftRefusal,
  runnerLists,
  sourceAtHand,
  targetOf,
  toolNamesOf,
  wholeRefusal,
} from './refusals.ts';

interface Graft {
  key: GeneKey;
  donor: StrandDna;
  /** It is absent for a parent that is grafted whole. */
  tool: FoundGene | undefined;
  /** The agent as its parent has it. */
  onto: LlmAgent;
}

/** How a tool is written in its new agent's list, and what that needs imported. */
interface Reference {
  name: string;
  source(list: Expr): { text: string; edits: TextEdit[] };
}

/** Adds the tools that a plan grafts onto the agents of one strand. `parent` is that strand before any edit. */
export function graftTools(
  editor: StrandEditor,
  plans: MergePlan['genes'],
  parents: StrandDna[],
  refused: RefusedEdit[],
): GraftedTool[] {
  const { name } = editor.source;
  const grafts = checkedGrafts(name, plans, parents, refused);
  const references = new Map<Graft, Reference>();
  const hasCode = ({ tool, onto }: Graft) => tool !== undefined && sourceAtHand(tool, onto) === undefined;
  // The tools of one parent share a folder, as they shared their helpers and their data.
  const folderKey = ({ donor, onto }: Graft) =>
    JSON.stringify([donor.name, agentFolder(onto), targetOf(onto)]);
  for (const group of Map.groupBy(grafts.filter(hasCode), folderKey).values())
    for (const [graft, reference] of addPackage(editor, group)) references.set(graft, reference);

  return grafts.map((graft): GraftedTool => {
    const { key, donor, tool, onto } = graft;
    const reference = references.get(graft) ?? (tool ? referenceAtHand(tool, onto) : wholeReference(donor));
    addToList(editor, onto, reference);
    const grown = findGene(editor.source, `${onto.id}.prompt`)?.agent;
    if (
      tool &&
      grown &&
      approvalOf(tool.agent, tool.gene.name) === 'asked' &&
      approvalOf(grown, reference.name) !== 'asked'
    )
      editor.edit(approvalEdits(grown, reference.name) ?? []);
    const id = `${onto.id}.graft.${idWord(donor.name)}.${splitGeneKey(key).id}`;
    const added = findGene(editor.source, `${onto.id}.prompt`)?.agent.genes.findLast(
      (gene) => gene.kind === 'tool' && gene.name === reference.name,
    );
    const original = tool && !tool.gene.computed ? tool.gene.value : null;
    const description = plans[geneKey(name, id)]?.value ?? plans[key]?.value ?? original;
    if (added && description)
      attempt(refused, { change: 'set', gene: geneKey(name, id) }, () =>
        setGene(editor, added.id, description),
      );
    return { id, agent: onto.id, name: reference.name, from: key };
  });
}

function checkedGrafts(
  strand: string,
  plans: MergePlan['genes'],
  parents: StrandDna[],
  refused: RefusedEdit[],
): Graft[] {
  const parentNamed = (name: string) => parents.find((each) => each.name === name);
  const grafts: Graft[] = [];
  for (const [key, { graftedOnto = [] }] of sortedByKey(Object.entries(plans))) {
    for (const prompt of graftedOnto.filter((each) => splitGeneKey(each).strand === strand)) {
      attempt(refused, { change: 'graft', gene: key, onto: prompt }, () => {
        const { strand: from, id } = splitGeneKey(key);
        const [donor, onto] = [
          parentNamed(from),
          findGene(parentNamed(strand), splitGeneKey(prompt).id)?.agent,
        ];
        const tool = findGene(donor, id);
        const isWhole = id === WHOLE_STRAND && donor && from !== strand && answersAsks(donor);
        if (!donor || !onto || !(tool || isWhole))
          throw refusal('The source no longer has this tool, or that agent.');
        const reason = tool ? graftRefusal(donor, tool, onto) : wholeRefusal(onto);
        if (reason) throw refusal(reason);
        if (!grafts.some((other) => other.key === key && other.onto === onto))
          grafts.push({ key, donor, tool, onto });
      });
    }
  }
  return grafts;
}

/** A tool's folder goes beside the file that makes its agent. */
const agentFolder = ({ site }: LlmAgent) => posix.dirname(site.call.file.path);

function addPackage(editor: StrandEditor, grafts: Graft[]): [Graft, Reference][] {
  const [{ donor, onto }] = grafts as [Graft];
  const tools = [
    ...new Map(grafts.flatMap(({ key, tool }) => (tool ? [[key, tool] as const] : []))).values(),
  ];
  const target = targetOf(onto);
  const { files: own, shared, symbols, requirements } = packTools(donor, tools, target);
  const files = new Map([...shared, ...editor.source.files]);
  const stem = posix.join(agentFolder(onto), `${identifier(donor.name.toLowerCase())}_tools`);
  const isTaken = (folder: string) =>
    [...files.keys()].some((path) => path.startsWith(`${folder}/`) || path.startsWith(`${folder}.`));
  let folder = stem;
  for (let count = 2; isTaken(folder); count++) folder = `${stem}_${count}`;

  const record = { origin: donor.origin, tools: tools.map(({ gene }) => gene.id), target };
  editor.setFiles(withGraftFolder(files, folder, own, record));
  const strand = editor.source;
  const wanted = withRequirements(strand, lacking(requirements, strand));
  // A script's packages are in its own text, where genes have places that an edit must move.
  const [before, after] = [files.get(strand.entry), wanted.get(strand.entry)];
  if (typeof before === 'string' && typeof after === 'string' && before !== after) {
    const start = before.split('').findIndex((unit, index) => unit !== after[index]);
    editor.edit([
      {
        path: strand.entry,
        start,
        end: start,
        text: after.slice(start, start + after.length - before.length),
      },
    ]);
  }
  editor.setFiles(wanted);

  return grafts.map((graft) => {
    const symbol = symbols[tools.findIndex(({ gene }) => gene === graft.tool?.gene)] ?? '';
    const isGate = target.extension !== '.py' && isPython(graft.tool?.gene.expr ?? onto.site.call);
    const name = graft.tool?.gene.name ?? symbol;
    return [
      graft,
      {
        name: isGate ? name.replace(/\W/g, '_') : name,
        source: (list) => imported(list, folder, symbol, target),
      },
    ];
  });
}

/** Imports a tool into the file of `list`, under another name if its own is in use there. */
function imported(
  list: Expr,
  folder: string,
  symbol: string,
  target: GraftTarget,
): { text: string; edits: TextEdit[] } {
  const { file } = list;
  const entry = `${folder}/${entryOf(target)}`;
  const lineFor = (name: string) => {
    const named = name === symbol ? name : `${symbol} as ${name}`;
    return isPython(list)
      ? `from ${pythonPackage(list, folder)} import ${named}`
      : `import { ${named} } from ${quote(file.path, specifier(file.path, entry, target.ending))};`;
  };
  const isUsed = (name: string) =>
    file.module.nodes.some(({ type, text }) => type === 'identifier' && text === name);
  for (let count = 1; ; count++) {
    const name = count === 1 ? symbol : `${symbol}_${count}`;
    if (`${file.text}\n`.includes(`${lineFor(name)}\n`)) return { text: name, edits: [] };
    if (!isUsed(name)) return { text: name, edits: [importEdit(file, lineFor(name))] };
  }
}

/** The name by which a Python file imports a folder: relative if it imports so, and else from where its siblings are found. */
function pythonPackage({ file, program }: Expr, folder: string): string {
  const here = posix.dirname(file.path);
  const own = file.module.imports.filter((each) => localFiles(each, file.path, program.files).length > 0);
  const dotted = (from: string) => posix.relative(from, folder).replaceAll('/', '.');
  if (own.some(({ module }) => module.startsWith('.')) && folder.startsWith(`${here}/`))
    return `.${dotted(here)}`;
  let root = posix.dirname(folder);
  const isPackage = (path: string) => path !== '.' && program.files.has(`${path}/__init__.py`);
  const runsAsScript =
    root === posix.dirname(program.entry) &&
    (!isPackage(root) ||
      (program.mentions(/^if __name__/m) && own.some(({ module }) => !module.includes('.'))));
  if (runsAsScript) return dotted(root);
  if (!isPackage(root)) return dotted(root.startsWith('src/') || root === 'src' ? 'src' : '.');
  while (isPackage(root)) root = posix.dirname(root);
  return dotted(root);
}

function referenceAtHand(tool: FoundGene, onto: LlmAgent): Reference {
  return { name: tool.gene.name, source: () => ({ text: sourceAtHand(tool, onto) ?? '', edits: [] }) };
}

function wholeReference(donor: StrandDna): Reference {
  const name = `ask_${donor.name.toLowerCase().replace(/\W+/g, '_')}`.slice(0, 64);
  const prompt = llmAgentsOf(donor).at(-1)?.genes[0];
  const told =
    prompt && !prompt.computed ? /^.{8,200}?[.!?](?=\s|$)/.exec(String(prompt.value ?? ''))?.[0] : undefined;
  const description = `Asks the agent ${donor.name}.${told ? ` Its instructions begin: ${told}` : ''}`;
  return {
    name,
    source({ file }) {
      const options = Object.entries({ agent: donor.name, name, description }).map(
        ([key, value]) => `${key}: ${quote(file.path, value)}`,
      );
      const edits = file.module.bindings.has('agentGate')
        ? []
        : [importEdit(file, "import { agentGate } from 'conclave/engine';")];
      return { text: `agentGate({ ${options.join(', ')} })`, edits };
    },
  };
}

function addToList(editor: StrandEditor, parent: LlmAgent, reference: Reference): void {
  const { agent } = unshared(editor, `${parent.id}.prompt`, (found) => found.agent.toolList?.expr);
  const { toolList, framework } = agent;
  if (!toolList) return;
  const keyed = framework.keyedTools;
  const add = (written: Expr, list: Expr): TextEdit[] => {
    const isLiteral = keyed ? isObject(list.node) : isList(list);
    const { text, edits } = reference.source(isLiteral ? list : written);
    const key = /^[A-Za-z_$][\w$]*$/.test(reference.name)
      ? reference.name
      : quote(list.file.path, reference.name);
    const entry = keyed && text !== key ? `${key}: ${text}` : text;
    if (toolList.type === 'option' && list === toolList.expr)
      return [
        ...optionAdded(list, toolList.path, keyed ? `{ ${entry} }` : `[${entry}]`, framework),
        ...edits,
      ];
    // A cantrip's `done` stays the last of its gates.
    const last = list.node.children.at(-1);
    if (isLiteral && last && stringValue(last) === 'done')
      return [insertedBefore(at(list, last), entry), ...edits];
    return [isLiteral ? appended(list, entry) : extended(written, entry, { keyed }), ...edits];
  };
  editor.edit([
    ...add(toolList.type === 'value' ? toolList.written : toolList.expr, toolList.expr),
    ...runnerLists(agent, toolNamesOf(parent)).flatMap((list) => add(list, list)),
  ]);
}
