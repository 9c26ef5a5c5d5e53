// What a request keeps when it is sent in another dialect, beyond the neutral fields that every writer takes.

import { asJsonSchema } from './dialects/gemini.ts';
import { fieldsOf, isFields } from './fields.ts';
import type { DialectName, Fields, LlmRequest } from './types.ts';

/** The JSON Schema that a request wants its reply to fit. */
function outputSchemaOf({ dialect, extra = {} }: LlmRequest): unknown {
  const config = fieldsOf(extra.generationConfig);
  switch (dialect) {
    case 'responses':
      return fieldsOf(fieldsOf(extra.text).format).schema;
    case 'anthropic':
      return fieldsOf(fieldsOf(extra.output_config).format ?? extra.output_format).schema;
    case 'gemini':
      return config.responseJsonSchema ?? asJsonSchema(config.responseSchema);
    default:
      return fieldsOf(fieldsOf(extra.response_format).json_schema).schema;
  }
}

const outputFields: Record<DialectName, (schema: Fields) => Fields> = {
  'chat-completions': (schema) => ({
    response_format: { type: 'json_schema', json_schema: { name: 'output', schema } },
  }),
  responses: (schema) => ({
    text: { format: { type: 'json_schema', name: 'output', schema, strict: false } },
  }),
  anthropic: (schema) => ({ output_config: { format: { type: 'json_schema', schema } } }),
  gemini: (schema) => ({
    generationConfig: { responseMimeType: 'application/json', responseJsonSchema: schema },
  }),
};

/** The fields to lay over a request that is written in `dialect`, so that a program still gets JSON of its shape. */
export function carriedFields(request: LlmRequest, dialect: DialectName): Fields {
  const schema = request.dialect === dialect ? undefined : outputSchemaOf(request);
  return isFields(schema) ? outputFields[dialect](schema) : {};
}
