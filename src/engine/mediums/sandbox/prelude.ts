import { MAX_LOG_CHARS, MAX_PREVIEW_CHARS } from './messages.ts';

/**
 * Runs inside QuickJS before any of the model's code, with the worker's two functions and the context. It keeps
 * its own hold on what it needs, so code that redefines `JSON` harms only itself.
 */
export const prelude = `(callHost, print, context) => {
  const { stringify, parse } = JSON;
  const global = globalThis;
  const plain = (_, value) =>
    typeof value === 'bigint' ? String(value)
    : value instanceof Map ? Object.fromEntries(value)
    : value instanceof Set ? [...value]
    : value instanceof Error ? String(value)
    : value;
  const show = (value) => {
    if (typeof value !== 'object' || value === null || value instanceof Error) return String(value);
    try { return stringify(value, plain); } catch { return String(value); }
  };

  const dispatch = (name, args) => {
    while (args.length > 0 && args[args.length - 1] === undefined) args.pop();
    const answer = parse(callHost(stringify({ name, args }, plain)));
    if ('error' in answer) throw Object.assign(new Error(answer.error), { name: 'GateError', code: answer.code });
    return answer.value;
  };
  global.call_gate = (name, ...args) => dispatch(String(name), args);
  global.submit_answer = (...args) => dispatch('done', args);
  if (context !== undefined) global.context = parse(context);

  let printed = 0;
  const log = (...values) => {
    if (printed > ${MAX_LOG_CHARS}) return;
    const line = values.map(show).join(' ') + '\\n';
    print(stringify(line.slice(0, ${MAX_LOG_CHARS} + 1 - printed)));
    printed += line.length;
  };
  global.console = { log, info: log, warn: log, error: log, debug: log };

  let clock = 0;
  let seed = 0;
  const tick = () => clock++;
  const RealDate = Date;
  RealDate.now = tick;
  global.Date = new Proxy(RealDate, {
    construct: (_, args, target) => Reflect.construct(RealDate, args.length > 0 ? args : [tick()], target),
    apply: () => new RealDate(tick()).toString(),
  });
  Math.random = () => {
    seed = (seed + 0x9e3779b9) | 0;
    let bits = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };

  const defined = new Set();
  return {
    begin(text) {
      const job = parse(text);
      printed = 0;
      clock = Math.floor(job.clock);
      seed = (job.clock * 1000) % 2 ** 32 | 0;
      for (const name of job.gates) {
        if (!defined.has(name)) global[name] = (...args) => dispatch(name, args);
        defined.add(name);
      }
    },
    describe(value) {
      if (value === undefined) return '{}';
      const line = value instanceof Error ? /code\\.js:(\\d+)/.exec(value.stack) : null;
      const text = show(value) + (line ? ' (line ' + line[1] + ')' : '');
      return stringify({ preview: text.slice(0, ${MAX_PREVIEW_CHARS}), length: text.length });
    },
  };
}`;
