import { child, isCall } from '../parse/syntax.ts';
import type { Framework, Site } from './frameworks/framework.ts';
import { locate, type Reading, readText, type Slot, unsetReading } from './gene.ts';
import { decoratedBy } from './tools.ts';
import { follow, isFunction, isObject, optionOf, positionalOf, returned, textOf } from './trace/follow.ts';
import { allItemsOf, isList, itemsOf } from './trace/lists.ts';
import { at, calledName, type Expr, isPython, receiverOf } from './trace/program.ts';
import { asTemplate, placeholdersOf, readProse } from './trace/prose.ts';

/** `label` tells a further prompt from the agent's first. */
export type Prompt = Reading & { label?: string };

interface Message {
  role: string | undefined;
  content: Expr;
  isTemplate: boolean;
}

const isSystem = ({ role }: Message) => role === 'system' || role === 'developer';
const isUser = ({ role }: Message) => role === 'user' || role === 'human';

/** An agent's prompts. There is always one, if only an empty one that says where a prompt would go. */
export function readPrompts(site: Site, framework: Framework): Prompt[] {
  const { call, shape } = site;
  const located = (paths: string[] = []) => paths.map((path) => locate(call, path, shape.positional));
  const options = located(shape.prompt);
  const conversation = site.messages ?? located(shape.messages).find(({ given }) => given)?.given;
  const messages = conversation ? messagesIn(conversation, false) : [];
  const decorated = decoratedBy(call, framework.decorators?.prompts).map(({ definition }) => ({
    ...readText(definition),
    label: child(definition.node, 'name')?.text,
  }));
  const stated: Prompt[] = [
    ...options.flatMap(({ given }) => (given ? promptsAt(given) : [])),
    ...messages.filter(isSystem).flatMap(readMessage),
    // A function that is no single text cannot be replaced by one, since it must stay a function.
    ...decorated.map((each) => (each.computed ? { ...each, slot: undefined } : each)),
  ];
  const asked = messages
    .filter(isUser)
    .flatMap(readMessage)
    .filter(({ computed }) => !computed);
  const prompts = [
    ...(stated.length > 0
      ? stated
      : [unsetReading(call, options[0]?.slot ?? messageSlot(site, conversation))]),
    // A program with no system prompt often has its instructions in the message that it wraps around the input.
    ...asked
      .filter((each) => each.placeholders.length > 0 || (stated.length === 0 && !isPassedIn(each.expr)))
      .slice(0, 1)
      .map((each) => ({ ...each, label: 'user' })),
  ];
  return [...prompts, ...prompts.flatMap(includedTexts)];
}

/** Whether a text is what some caller passes, as a question is, and not the function's own. */
const isPassedIn = ({ hops }: Expr) => hops.some(({ value }) => value.node.parent?.type.includes('argument'));

/** An option may hold one text, a list of texts, or messages. */
function promptsAt(given: Expr): Reading[] {
  if (readProse(given)) return [readText(given)];
  const messages = messagesIn(given, false);
  const own = messages.some(isSystem) ? messages.filter(isSystem) : messages.filter(isUser);
  if (own.length > 0) return own.flatMap(readMessage);
  // A template from LangChain's hub, or one with no text of its own, has fields that a plain text would lack.
  const isTemplate = /^(pull|from_?messages)$/i.test(calledName(follow(given).node) ?? '');
  return [{ ...readText(given), ...(isTemplate && { slot: undefined }) }];
}

/** The constants that a prompt's placeholders stand for are prompts too. */
function includedTexts({ slot }: Prompt): Prompt[] {
  return (slot?.type === 'prose' ? placeholdersOf(slot.prose) : []).flatMap(({ expr }) => {
    const inner =
      expr && /^(interpolation|template_substitution)$/.test(expr.node.type)
        ? expr.node.children[0]
        : expr?.node;
    const text = expr && inner && readText(at(expr, inner));
    const isConstant = text && !isPassedIn(text.expr);
    return text && isConstant && !text.computed && /\s\S+\s/.test(String(text.value))
      ? [{ ...text, label: inner.text }]
      : [];
  });
}

/** A system message can be put in front of a list. A chain or a value of unknown type has no place for one. */
function messageSlot({ messages }: Site, conversation: Expr | undefined): Slot | undefined {
  if (!conversation) return undefined;
  const list = follow(conversation);
  if (isList(list)) return { type: 'message', expr: list };
  const isKnownList = !messages || /messages['"\]]*$/i.test(conversation.node.text);
  return isKnownList ? { type: 'message', expr: conversation } : undefined;
}

function readMessage({ content, isTemplate }: Message): Reading[] {
  const blocks = isList(follow(content))
    ? itemsOf(content).flatMap(({ expr }) => optionOf(expr, 'text') ?? [])
    : [content];
  return blocks.map((block) => {
    const prose = readProse(block);
    const reading = readText(block, prose && isTemplate ? asTemplate(prose) : prose);
    return reading.slot?.type === 'value' ? { ...reading, slot: { ...reading.slot, isTemplate } } : reading;
  });
}

/** The messages that are written out in a list, in a template of messages, or as one text. */
function messagesIn(written: Expr, isTemplate: boolean, depth = 0): Message[] {
  const expr = follow(written);
  const name = calledName(expr.node) ?? '';
  const within = (inner: Expr | undefined, template = isTemplate) =>
    inner && depth < 6 ? messagesIn(inner, template, depth + 1) : [];
  if (isFunction(expr.node) && !readProse(expr)) return within(returned(expr));
  if (/^(from_?messages|ChatPromptTemplate)$/i.test(name))
    return within(positionalOf(expr, 0) ?? optionOf(expr, 'messages'), true);
  if (/^(partial|a?invoke|format_?(messages|prompt))$/i.test(name)) return within(receiverOf(expr));
  if (name === 'concat') return [...within(receiverOf(expr)), ...within(positionalOf(expr, 0))];

  const items = readProse(expr) && !isCall(expr.node) ? [] : allItemsOf(written);
  const entries = items.filter(({ many }) => !many);
  if (entries.length === 0 && !isList(expr)) return [messageOf(written, isTemplate) ?? []].flat();
  return entries.flatMap((item) => messageOf(item.expr, isTemplate) ?? []);
}

function messageOf(written: Expr, isTemplate: boolean): Message | undefined {
  const expr = follow(written);
  const { node } = expr;
  const [role, content] = isList(expr) ? node.children.map((each) => at(expr, each)) : [];
  if (role && content) return { role: textOf(role), content, isTemplate };
  const stated = isObject(node) || isCall(node) ? optionOf(expr, 'content') : undefined;
  const className = /\b(System|Human|User|AI|Assistant|Tool)Message|ChatCompletion(System|User)/.exec(
    isCall(node) ? (node.children[0]?.text ?? '') : '',
  );
  const named = textOf(optionOf(expr, 'role')) ?? (className?.[1] ?? className?.[2])?.toLowerCase();
  const isMade = isCall(node) && !/template$/i.test(calledName(node) ?? '');
  // A message that is an object of a class is sent as it is, even from a template.
  if (named)
    return {
      role: named,
      content: stated ?? (isMade ? positionalOf(expr, 0) : undefined) ?? written,
      isTemplate: isTemplate && isObject(node),
    };
  const text =
    isObject(node) || /TextBlock/.test(calledName(node) ?? '') ? optionOf(expr, 'text') : undefined;
  if (text) return { role: 'user', content: text, isTemplate };
  const isText = readProse(expr) !== undefined && (isPython(expr) || !isObject(node));
  return isText ? { role: 'user', content: written, isTemplate } : undefined;
}
