import { z } from 'zod';
import { EnvName } from '../model/agents/config.ts';
import { ArrowStyleSchema, Language, TriggerTreeSchema } from '../model/agents/shape.ts';
import { LeftOut, Origin } from '../model/dna/views.ts';
import {
  InheritedSettings,
  ProcessSettings,
  pathFault,
  StartSettings,
  type StrandDna,
  StrandName,
  Wiring,
} from './genome.ts';

export const DNA_VERSION = 1;

const Identifier = z.string().regex(/^[\p{ID_Start}_]\p{ID_Continue}*$/u, 'Expected a Python name');

/** What a Python strand's handlers need of their module. */
export const PythonContext = z.object({
  var_name: Identifier.nullish(),
  imports: z.array(z.string()).default([]),
  globals: z.record(Identifier, z.unknown()).default({}),
  recipes: z.record(Identifier, z.string()).default({}),
  missing: z.array(z.string()).default([]),
  /** The source of helper functions and classes. Summoner ignores it, and finds their names in `missing`. */
  definitions: z.record(z.string(), z.string()).default({}),
});
export type PythonContext = z.infer<typeof PythonContext>;
export const emptyContext = (): PythonContext => PythonContext.parse({});

const handler = { source: z.string(), fn_name: z.string(), strand: z.string().optional() };
const route = {
  route: z.string({ error: 'A route is required, as text' }),
  route_key: z.string().nullish(),
};
const priority = z
  .union([
    z.array(z.number().int()),
    z
      .number()
      .int()
      .transform((one) => [one]),
  ])
  .default([]);
const guardKind = z.enum(['none', 'bool', 'callable']).nullish();

export const HandlerEntry = z.discriminatedUnion('type', [
  z.object({ ...handler, type: z.enum(['upload_states', 'download_states']) }),
  z.object({ ...handler, type: z.literal('hook'), direction: z.enum(['SEND', 'RECEIVE']), priority }),
  /** `schema` is a Python expression. */
  z.object({
    ...handler,
    type: z.literal('answer'),
    schema: z.string().nullish(),
    concurrency: z.int().positive().nullish(),
  }),
  z.object({ ...handler, ...route, type: z.literal('receive'), priority }),
  z.object({
    ...handler,
    ...route,
    type: z.literal('send'),
    multi: z.boolean().default(false),
    use_data: z.boolean().default(false),
    data_mode: z.enum(['live', 'snapshot']).nullish(),
    every: z.number().positive().nullish(),
    on_triggers: z.array(Identifier).nullish(),
    on_actions: z.array(z.string().regex(/^(move|stay|test)$/i, 'Expected Move, Stay or Test')).nullish(),
    run_while_kind: guardKind,
    run_while_value: z.boolean().nullish(),
    run_while_name: z.string().nullish(),
    run_while_source: z.string().nullish(),
    when_data_kind: guardKind,
    when_data_name: z.string().nullish(),
    when_data_source: z.string().nullish(),
  }),
]);
export type HandlerEntry = z.infer<typeof HandlerEntry>;
export const HANDLER_TYPES = ['upload_states', 'download_states', 'receive', 'send', 'hook', 'answer'];

const Path = z.string().superRefine((path, context) => {
  const fault = pathFault(path);
  if (fault) context.addIssue({ code: 'custom', message: `The path ${JSON.stringify(path)} ${fault}` });
});

const byPath = <Value>(value: z.ZodType<Value>) =>
  z.record(z.string(), value).superRefine((files, context) => {
    const paths = Object.keys(files);
    const folded = new Map(paths.map((path) => [path.normalize().toLowerCase(), path]));
    for (const path of paths) {
      const parts = path.normalize().toLowerCase().split('/');
      const rivals = () => parts.map((_, index) => folded.get(parts.slice(0, index + 1).join('/')));
      const rival = pathFault(path) ? undefined : rivals().find((other) => other && other !== path);
      const fault = pathFault(path) ?? (rival && `cannot be stored beside "${rival}"`);
      if (fault) context.addIssue({ code: 'custom', message: `The path ${JSON.stringify(path)} ${fault}` });
    }
  });

/** What both a DNA document and a merged folder's manifest say of a strand. */
export const StrandHeader = z.object({
  name: StrandName,
  language: Language,
  entry: Path,
  arguments: z.array(z.string()).default([]),
  env: z.record(EnvName, z.string()).default({}),
  start: StartSettings.optional(),
  origin: Origin.optional(),
});
export type StrandHeader = z.infer<typeof StrandHeader>;

/** What a DNA document and a merged folder's lineage both keep of a strand for a re-merge. Each may be absent. */
export const StrandHistory = z.object({
  settings: ProcessSettings.optional(),
  ancestor_settings: InheritedSettings.optional(),
  renamed_states: z
    .record(z.string(), z.string().regex(/^[A-Za-z_][\p{L}\p{N}_]*$/u, "Expected a state's name"))
    .optional(),
});
type StrandHistory = z.infer<typeof StrandHistory>;

export function storedHistory({ settings, ancestorSettings, renamedStates }: StrandDna): StrandHistory {
  return { settings, ancestor_settings: ancestorSettings, renamed_states: renamedStates };
}

export function historyFrom(stored: StrandHistory = {}): Partial<StrandDna> {
  return {
    settings: stored.settings,
    ancestorSettings: stored.ancestor_settings,
    renamedStates: stored.renamed_states,
  };
}

const StoredFile = z.union([z.strictObject({ text: z.string() }), z.strictObject({ base64: z.base64() })], {
  error: 'Expected {"text": …} or {"base64": …}',
});

/** A strand's flow, styles, triggers and requirements are also listed, for other tools. Its files decide. */
const StoredStrand = StrandHeader.extend({
  ...StrandHistory.shape,
  files: byPath(StoredFile),
  genes: z.array(z.object({ file: Path })).default([]),
  /** The files that differed in the origin; null for one that was not there. */
  ancestor: byPath(z.string().nullable()).default({}),
}).refine(({ entry, files }) => Object.hasOwn(files, entry), {
  path: ['entry'],
  message: "This is not among the strand's files",
});

/** Strands, and wiring that names only those. */
export function joined<Strand extends StrandHeader>(strand: z.ZodType<Strand>) {
  return Wiring.extend({ name: z.string().min(1), strands: z.array(strand).min(1).max(200) }).superRefine(
    ({ strands, fuses, stdin, shared_hooks }, context) => {
      const names = strands.map(({ name }) => name);
      const refuse = (field: string, message: string) =>
        context.addIssue({ code: 'custom', path: [field], message });
      if (new Set(names.map((name) => name.toLowerCase())).size < names.length) {
        refuse('strands', 'Two strands have one name');
      }
      if (new Set(fuses.flat()).size < fuses.flat().length) refuse('fuses', 'A strand is fused twice');
      const named = {
        fuses: fuses.flat(),
        stdin: stdin ? [stdin] : [],
        shared_hooks: Object.values(shared_hooks).flat(),
      };
      for (const [field, used] of Object.entries(named)) {
        const unknown = used.find((name) => !names.includes(name));
        if (unknown !== undefined) refuse(field, `There is no strand "${unknown}"`);
      }
    },
  );
}

export const ConclaveEntry = joined(StoredStrand).safeExtend({
  version: z.literal(DNA_VERSION),
  config: z.string().optional(),
  left_out: z.array(LeftOut).default([]),
});
export type ConclaveEntry = z.infer<typeof ConclaveEntry>;

/** A strand that a running Python client exported: it has no files, and its handlers are Summoner's entries. */
export const BareStrand = z.object({
  name: z.string(),
  language: z.literal('python'),
  context: PythonContext.optional(),
  flow: z.boolean().optional(),
  styles: z.array(ArrowStyleSchema).optional(),
  triggers: TriggerTreeSchema.nullish(),
});
export type BareStrand = z.infer<typeof BareStrand>;

export const BareEntry = z.object({
  version: z.literal(DNA_VERSION),
  name: z.string().optional(),
  strands: z.array(BareStrand).min(1).max(200),
  fuses: z.array(z.array(z.string())).default([]),
});
export type BareEntry = z.infer<typeof BareEntry>;
