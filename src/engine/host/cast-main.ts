import { hostLink } from '../../link/host-link.ts';
import { castRequest } from '../../model/engine/runs.ts';
import { standInLlm } from '../providers/stand-in.ts';
import { hostOver } from './host.ts';
import { castSpec, serveRequests } from './requests.ts';

const WORD_DELAY_MS = 25;

const link = hostLink();
if (!link) throw new Error('Only the host starts this process.');
delete process.env.ELECTRON_RUN_AS_NODE;

const host = { ...hostOver(link), fallback: standInLlm(WORD_DELAY_MS) };
serveRequests(link, host);
link.handle(castRequest, (request) => castSpec(request, host));

// An idle link does not keep a process alive.
setInterval(() => {}, 2 ** 30);
await link.closed;
process.exit();
