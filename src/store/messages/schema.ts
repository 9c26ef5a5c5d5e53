export const messagesSchema = '';
