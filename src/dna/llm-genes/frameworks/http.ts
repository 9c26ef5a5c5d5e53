// A program may post to a provider's API with any HTTP client. The body then has the options of the provider's package.

import { callArguments } from '../../parse/syntax.ts';
import { follow, isObject, optionOf, positionalOf } from '../trace/follow.ts';
import { at, calledName, type Expr, receiverOf } from '../trace/program.ts';
import type { AgentCall, Framework, Site } from './framework.ts';
import { anthropicMessages, chatCompletions, responses } from './plain-calls.ts';

const APIS: { path: RegExp; shape: AgentCall }[] = [
  { path: /\/chat\/completions\b/, shape: chatCompletions },
  { path: /\/responses\b/, shape: responses },
  { path: /\/messages\b/, shape: anthropicMessages },
];

const SENDERS = ['fetch', 'post', 'request', 'stream', 'Request', 'urlopen'];
const BODY_OPTIONS = ['json', 'data', 'content', 'body', '1', '2'];

export const http: Framework = {
  label: 'HTTP',
  modules: /^(urllib|http|requests|httpx|aiohttp|axios)([./]|$)/,
  usedIf: /\/(chat\/completions|responses|messages)['"`?]/,
  agents: [],
  runsNoTools: true,
  otherSites: (program) => {
    const sites = program.callsTo(...SENDERS).flatMap(siteOf);
    // A request that is tried again sends the same body from a second place.
    return [...new Map(sites.map((site) => [site.call.node, site])).values()];
  },
};

function siteOf(request: Expr): Site[] {
  const body = BODY_OPTIONS.flatMap((option) => optionOf(request, option) ?? [])
    .map(unencoded)
    .find((each) => isObject(each.node) && optionOf(each, 'model'));
  if (!body) return [];
  const fitting = APIS.filter(({ shape }) => shape.messages?.some((option) => optionOf(body, option)));
  const given = callArguments(request.node).map((node) => follow(at(request, node)).node.text);
  // The address is often put together elsewhere, so the nearest text that names an API decides.
  const api =
    fitting.find(({ path }) => given.some((text) => path.test(text))) ??
    fitting.find(({ path }) => path.test(request.file.text)) ??
    fitting.find(({ path }) => request.program.mentions(path));
  return api ? [{ call: { ...body, hops: [] }, shape: api.shape }] : [];
}

/** The value that is turned into JSON, and perhaps then into bytes. */
function unencoded(written: Expr): Expr {
  const inside = (expr: Expr, names: RegExp) => {
    const isWrapped = names.test(calledName(expr.node) ?? '');
    const inner = calledName(expr.node) === 'encode' ? receiverOf(expr) : positionalOf(expr, 0);
    return isWrapped && inner ? follow(inner) : expr;
  };
  return inside(inside(follow(written), /^(encode|bytes)$/), /^(dumps|stringify)$/);
}
