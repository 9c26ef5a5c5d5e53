/**
 * Gives each node a layer, so that no edge joins two in the same one. An edge leads down, unless it had to be
 * cut to break a cycle.
 */
export function layersOf(ids: readonly string[], edges: readonly [string, string][]): Map<string, number> {
  const leaving = Map.groupBy(edges, ([source]) => source);
  const entering = Map.groupBy(edges, ([, target]) => target);
  const waits = new Map(ids.map((id) => [id, entering.get(id)?.length ?? 0]));
  const layers = new Map<string, number>();

  for (const first of [...ids.filter((id) => waits.get(id) === 0), ...ids]) {
    const ready = [first];
    for (const id of ready) {
      if (layers.has(id)) continue;
      const neighbours = [...(entering.get(id) ?? []), ...(leaving.get(id) ?? [])].flat();
      layers.set(id, 1 + neighbours.reduce((most, other) => Math.max(most, layers.get(other) ?? -1), -1));
      for (const [, target] of leaving.get(id) ?? []) {
        waits.set(target, (waits.get(target) ?? 0) - 1);
        if (waits.get(target) === 0) ready.push(target);
      }
    }
  }
  return layers;
}
