import type { Api } from '../../../api/client.ts';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import type { SentAgent } from '../../../model/cluster.ts';
import { newPlan } from '../../../model/dna/plan.ts';

type Side = Pick<Api, 'agents' | 'dna'>;

interface Request {
  host: string;
  agent: string;
  name?: string;
  replace?: boolean;
}

/** Exports an agent's DNA here, and makes a folder of it there. It is trusted there only if it is here. */
export async function sendAgent(here: Side, there: Side, request: Request): Promise<SentAgent> {
  const source = await here.dna.openAgent({ agent: request.agent });
  const { untrusted } = await here.agents.get({ name: source.name });
  const name = request.name ?? source.name;
  const { fileName, text, leftOut } = await here.dna.exportDna({ plan: newPlan(name, [source.id]) });
  const copy = await there.dna.openFile({ name: fileName, base64: Buffer.from(text).toString('base64') });

  const save = () => there.dna.saveFolder({ plan: newPlan(name, [copy.id]) });
  const { agent } = await save().catch(async (error: unknown) => {
    if (errorInfo(error).code !== 'already_exists') throw error;
    if (!request.replace) {
      throw new ConclaveError('already_exists', `${request.host} already has an agent named ${name}.`, {
        hint: 'Replace that one, or send this under another name.',
      });
    }
    await there.agents.remove({ name });
    return save();
  });
  if (untrusted === undefined) await there.agents.trust({ name: agent });
  return { agent, leftOut };
}
