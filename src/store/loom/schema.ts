export const loomSchema = '';
