// The program that outlives a killed host, to end its agents: see RunRecords.
import { text } from 'node:stream/consumers';
import { endRecorded } from './process-records.ts';

const [file] = process.argv.slice(2);
await text(process.stdin);
if (file) await endRecorded(file);
