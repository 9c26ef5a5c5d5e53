export const tracesSchema = '';
