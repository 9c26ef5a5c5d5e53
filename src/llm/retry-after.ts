/** How long a response's headers ask a client to wait before it tries again; undefined when they do not say. */
export function retryAfterMs(
  header: (name: string) => string | string[] | null | undefined,
): number | undefined {
  const after = String(header('retry-after') ?? '');
  const waits = [
    Number.parseFloat(String(header('retry-after-ms'))),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
