import { fieldsOf, itemsOf, textIn } from '../fields.ts';

export interface Content {
  text: string;
  thinking: string;
  images: string[];
}

/**
 * Reads the `content` of either of OpenAI's APIs, which is a text or a list of parts. The parts of a reply are
 * pieces of one text, so the caller says what stands between them.
 */
export function readContent(content: unknown, separator: '' | '\n'): Content {
  if (!Array.isArray(content)) return { text: textIn(content), thinking: '', images: [] };
  const texts: string[] = [];
  const images: string[] = [];
  let thinking = '';
  for (const part of itemsOf(content)) {
    const image = textIn(fieldsOf(part.image_url).url ?? part.image_url);
    const text = part.text ?? part.refusal;
    if (image) images.push(image);
    // Mistral's reasoning models put their thinking among the parts.
    else if (part.type === 'thinking') thinking += readContent(part.thinking, '').text;
    else texts.push(typeof text === 'string' ? text : `[${textIn(part.type)}]`);
  }
  return { text: texts.join(separator), thinking, images };
}
