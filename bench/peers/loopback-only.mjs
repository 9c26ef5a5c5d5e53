// With its telemetry switched off, promptfoo still reports that it is off. This keeps that request on the machine.
const { fetch } = globalThis;

globalThis.fetch = (input, options) =>
  new URL(input.url ?? input).hostname === '127.0.0.1'
    ? fetch(input, options)
    : Promise.reject(new Error('The benchmark reaches only loopback.'));
