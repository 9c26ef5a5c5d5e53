import { cook } from './cook.js';

const { textStream } = await cook.stream({ prompt: 'What can I make with lentils?' });
for await (const text of textStream) process.stdout.write(text);
console.log();
