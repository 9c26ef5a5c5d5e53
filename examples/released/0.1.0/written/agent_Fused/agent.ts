// Runs the strands in strands/ on one connection, joined as merge.json says.
import { runMerge } from 'conclave/dna';

await runMerge(import.meta.dirname);
