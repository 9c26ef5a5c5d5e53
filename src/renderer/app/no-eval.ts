import { z } from 'zod';

// zod probes for `eval` when its first schema is made, and the content policy reports even a probe.
z.config({ jitless: true });
