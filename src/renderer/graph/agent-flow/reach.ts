import { type FlowLink, type FlowModel, stateId } from './model.ts';

/**
 * The states that no route leads to. An agent's first state is in its code, not its routes, so it is taken
 * to be the first one named, or any in `seen`. With nothing seen, each separate part is given its own first.
 */
export function unreachableStates({ strands }: FlowModel, seen: ReadonlySet<string>): Set<string> {
  const unreachable = new Set<string>();
  for (const { nodes, links } of strands) {
    const moves = links.filter(({ kind }) => kind === 'enter' || kind === 'leave');
    const states = nodes.filter(({ kind }) => kind === 'state').map(({ id }) => id);
    // Move also proposes a route's label, which may be a state.
    const labels = nodes.flatMap(({ id, kind, strand, route }) =>
      kind === 'receiver' && route
        ? route.label.map(({ text }) => ({ source: id, target: stateId(strand, text) }))
        : [],
    );
    const always = nodes.filter(({ kind }) => kind === 'start' || kind === 'gate').map(({ id }) => id);
    const known = states.filter((id) => seen.has(id));
    const firsts = states.slice(0, 1);
    const bothWays = moves.flatMap(({ source, target }) => [
      { source, target },
      { source: target, target: source },
    ]);
    for (let joined = spread(firsts, bothWays); known.length === 0; joined = spread(firsts, bothWays)) {
      const apart = states.find((id) => !joined.has(id));
      if (!apart) break;
      firsts.push(apart);
    }
    const reached = spread([...always, ...known, ...firsts], [...moves, ...labels]);
    for (const id of states) if (!reached.has(id)) unreachable.add(id);
  }
  return unreachable;
}

function spread(from: string[], links: { source: string; target: string }[]): Set<string> {
  const onward = Map.groupBy(links, ({ source }) => source);
  const reached = new Set(from);
  for (const id of reached) for (const { target } of onward.get(id) ?? []) reached.add(target);
  return reached;
}

/** Returns a node and its neighbours. For a state, these include the states beyond its receivers. */
export function neighbourhood({ nodes, links }: FlowModel, id: string): Set<string> {
  const touching = (ids: Set<string>, among: FlowLink[]) =>
    new Set([
      ...ids,
      ...among.flatMap(({ source, target }) => (ids.has(source) || ids.has(target) ? [source, target] : [])),
    ]);
  const near = touching(new Set([id]), links);
  return nodes.get(id)?.gene
    ? near
    : touching(
        near,
        links.filter(({ kind }) => kind !== 'wakes'),
      );
}
