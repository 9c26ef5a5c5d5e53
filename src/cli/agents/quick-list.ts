// Scripts poll `conclave ls`, and loading the parser and the API's client costs three times what Node itself does.
// So its plain form is one HTTP request. Anything else, every failure included, is left to the full command.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { parseArgs } from 'node:util';
import { type AgentListing, LISTING_PATH } from '../../model/agents/listing.ts';
import { addressPath } from '../../workspace/host-address.ts';
import { locateWorkspace } from '../../workspace/workspace.ts';
import { endWithReader, type JsonOption } from '../output.ts';
import { printListing } from './listing.ts';

const ANSWER_MS = 2000;

/** Returns whether it has printed the listing. */
export async function listQuickly(args: string[]): Promise<boolean> {
  const answer = await ask(args).catch(() => undefined);
  if (!answer) return false;
  endWithReader();
  printListing(answer.options, answer.listing);
  return true;
}

async function ask(args: string[]): Promise<{ options: JsonOption; listing: AgentListing } | undefined> {
  const { values, positionals } = parseArgs({
    args,
    options: { workspace: { type: 'string' }, json: { type: 'boolean' } },
    allowPositionals: true,
  });
  const { origin, token } = JSON.parse(readFileSync(addressPath(locateWorkspace(values.workspace)), 'utf8'));
  if (positionals.length > 1) return undefined;
  const headers = { authorization: `Bearer ${token}` };
  const request = get(origin + LISTING_PATH, { headers, agent: false, timeout: ANSWER_MS });
  request.on('timeout', () => request.destroy());
  const [response] = await once(request, 'response');
  const body = Buffer.concat(await response.toArray()).toString();
  return response.statusCode === 200 ? { options: values, listing: JSON.parse(body) } : undefined;
}
