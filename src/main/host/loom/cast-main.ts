import { cancelEntity, hostOver } from '../../../engine/host.ts';
import { castSpec, forkThread, resumeThread } from '../../../engine/requests.ts';
import { hostLink } from '../../../link/host-link.ts';
import { cancelRequest, forkRequest, resumeRequest } from '../../../model/runs.ts';
import { castRequest } from './cast-request.ts';

const link = hostLink();
if (!link) throw new Error('Only the host starts this process.');
delete process.env.ELECTRON_RUN_AS_NODE;

const host = hostOver(link);
link.handle(castRequest, ({ spec, intent }) => castSpec(spec, intent, host));
link.handle(forkRequest, (request) => forkThread(request, host));
link.handle(resumeRequest, (request) => resumeThread(request, host));
link.handle(cancelRequest, cancelEntity);

// An idle link does not keep a process alive.
setInterval(() => {}, 2 ** 30);
await link.closed;
process.exit();
