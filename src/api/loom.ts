export const loomContract = {};
