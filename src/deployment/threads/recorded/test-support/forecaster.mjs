// A program with one tool, written against each provider's wire format. Its first argument names the dialect. Its
// question is the second, or else each line that is typed.

import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';

const { env } = process;
const system = 'You forecast.';
const parameters = { type: 'object', properties: { city: { type: 'string' } } };
const weather = ({ city }) =>
  `${existsSync('sky.txt') ? readFileSync('sky.txt', 'utf8') : 'Rain'} in ${city}`;
const bearer = { authorization: `Bearer ${env.OPENAI_API_KEY}` };

async function post(url, headers, body) {
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response.json();
}

const history = [];

const dialects = {
  async chat(question) {
    history.push({ role: 'user', content: question });
    for (;;) {
      const { choices } = await post(`${env.OPENAI_BASE_URL}/chat/completions`, bearer, {
        model: 'small',
        messages: [{ role: 'system', content: system }, ...history],
        tools: [{ type: 'function', function: { name: 'weather', parameters } }],
      });
      const { content, tool_calls: [call] = [] } = choices[0].message;
      history.push(choices[0].message);
      if (!call) return content;
      history.push({
        role: 'tool',
        tool_call_id: call.id,
        content: weather(JSON.parse(call.function.arguments)),
      });
    }
  },

  /** It asks a second question, and ends without running the tool that the model then calls. */
  async steps(question) {
    await dialects.chat(question);
    await post(`${env.OPENAI_BASE_URL}/chat/completions`, bearer, {
      model: 'small',
      messages: [{ role: 'system', content: system }, ...history, { role: 'user', content: 'And Rome?' }],
      tools: [{ type: 'function', function: { name: 'weather', parameters } }],
    });
  },

  async responses(question) {
    for (let next = { input: question }; ; ) {
      const { id, output } = await post(`${env.OPENAI_BASE_URL}/responses`, bearer, {
        model: 'small',
        instructions: system,
        tools: [{ type: 'function', name: 'weather', parameters }],
        ...next,
      });
      const call = output.find(({ type }) => type === 'function_call');
      if (!call) return output.at(-1).content[0].text;
      const result = {
        type: 'function_call_output',
        call_id: call.call_id,
        output: weather(JSON.parse(call.arguments)),
      };
      next = { previous_response_id: id, input: [result] };
    }
  },

  async anthropic(question) {
    history.push({ role: 'user', content: question });
    for (;;) {
      const tools = [{ name: 'weather', input_schema: parameters }];
      const body = { model: 'small', max_tokens: 100, system, messages: history, tools };
      const { content } = await post(
        `${env.ANTHROPIC_BASE_URL}/v1/messages`,
        { 'x-api-key': env.ANTHROPIC_API_KEY },
        body,
      );
      const call = content.find(({ type }) => type === 'tool_use');
      if (!call) return content.at(-1).text;
      const result = { type: 'tool_result', tool_use_id: call.id, content: weather(call.input) };
      history.push({ role: 'assistant', content }, { role: 'user', content: [result] });
    }
  },

  async gemini(question) {
    history.push({ role: 'user', parts: [{ text: question }] });
    for (;;) {
      const url = `${env.GOOGLE_GEMINI_BASE_URL}/v1beta/models/small:generateContent`;
      const { candidates } = await post(
        url,
        { 'x-goog-api-key': env.GEMINI_API_KEY },
        {
          systemInstruction: { parts: [{ text: system }] },
          contents: history,
          tools: [{ functionDeclarations: [{ name: 'weather', parameters }] }],
        },
      );
      const [{ content }] = candidates;
      const call = content.parts.find((part) => part.functionCall)?.functionCall;
      if (!call) return content.parts.map(({ text }) => text).join('');
      const functionResponse = { name: call.name, response: { output: weather(call.args) } };
      history.push(content, { role: 'user', parts: [{ functionResponse }] });
    }
  },
};

const [dialect, question] = process.argv.slice(2);
if (question) console.log(await dialects[dialect](question));
else {
  const lines = createInterface({ input: process.stdin, output: process.stdout });
  for (;;) console.log(await dialects[dialect](await lines.question('Ask> ')));
}
