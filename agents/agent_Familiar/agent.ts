// Answers {"op":"consult","text":"Where is \"createAgent\" used?"} by reading a repository, and remembers.
// The repository is the folder given as its argument, or else the workspace. It can change nothing there.
import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { createAgent, stay } from 'conclave';
import { ConclaveError, cantrip, configuredLlm, scriptedLlm, workspace } from 'conclave/engine';
import { z } from 'zod';

const root = resolve(
  process.argv[2] ?? process.env.CONCLAVE_WORKSPACE ?? resolve(import.meta.dirname, '../..'),
);
const { repo_files, repo_read, search_text } = workspace({ root });

// Stands in until you set a model in Settings. It looks for the quoted text, or else for the longest word.
const script = scriptedLlm(
  ({ messages }) => {
    const { role, text = '' } = messages.at(-1) ?? {};
    if (text.startsWith('Count the lines')) return { code: 'done(search_text(context).matches.length)' };
    if (role === 'user') {
      const [longest = text] = text.match(/[\p{L}\d_]+/gu)?.sort((a, b) => b.length - a.length) ?? [];
      const sought = JSON.stringify(/"(.+?)"/.exec(text)?.[1] ?? longest);
      return {
        text: `I will search for ${sought}.`,
        code: `const query = ${sought};\nconst paths = [...new Set(search_text(query).matches.map((match) => match.path))];\npaths`,
      };
    }
    return {
      text: 'A child will look at each of the first few files.',
      code: `const first = paths.slice(0, 3);
const counts = call_entity_batch(first.map((path) => ({ intent: "Count the lines that match.", context: { query, path } })));
const places = first.map((path, index) => path + " (" + counts[index] + ")").join(", ") || "no file";
done('"' + query + '" is in ' + places + (paths.length > 3 ? " and more" : "") + ". (This is a scripted reply. Set a model in Settings for a real one.)")`,
    };
  },
  { wordDelayMs: 40 },
);

const familiar = cantrip({
  name: 'familiar',
  llm: configuredLlm({ fallback: script }),
  identity: {
    system:
      'You answer questions about one repository. Search and read before you answer, keep what you learn in ' +
      'variables, and hand long files to children. Answer in a few sentences, naming files and lines.',
  },
  circle: {
    medium: 'code',
    gates: [repo_files, repo_read, search_text, 'call_entity', 'call_entity_batch', 'done'],
    wards: { maxTurns: 15, maxDepth: 1, maxTokens: 500_000, timeoutMs: 600_000 },
  },
  children: { wards: { maxTurns: 5 } },
});

// Its memory is its thread in the loom: one for each repository, and for each instance of this agent.
const id = `familiar-${createHash('sha256').update(`${process.env.CONCLAVE_AGENT} ${root}`).digest('hex').slice(0, 8)}`;

async function consult(question: string, signal: AbortSignal) {
  const entity = await familiar.resume(id).catch((error) => {
    if (error instanceof ConclaveError && error.code === 'no_such_entity') return familiar.summon(id);
    throw error;
  });
  try {
    return await entity.send(question, { signal }).answer();
  } finally {
    await entity.close();
  }
}

const Consult = z.object({ op: z.literal('consult'), text: z.string().trim().min(1) });

const agent = createAgent({ name: 'Familiar', flow: { triggers: ['asked'], data: { asked: z.string() } } });

// One entity pursues one intent at a time, so questions wait their turn.
let latest: Promise<unknown> = Promise.resolve();

agent.uploadStates(function report() {
  return 'watching';
});

agent.receive('watching --[consult]--> watching', { schema: Consult }, function onConsult({ content }) {
  return stay('asked', content.text);
});

agent.send(
  'watching --[consult]--> watching',
  { onTriggers: ['asked'], useData: true },
  function answer(question, { log, signal }) {
    log.info(`Asked about ${root}: ${question}`);
    latest = latest
      .then(() => consult(question, signal))
      .then(
        (text) => ({ kind: 'answer', question, text }),
        (error: Error) => ({ kind: 'no_answer', question, reason: error.message }),
      );
    return latest;
  },
);

await agent.run();
