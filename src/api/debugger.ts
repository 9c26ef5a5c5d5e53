export const debuggerContract = {};
