import type { Shell } from '../../model/shell.ts';

/** The desktop window's extras; undefined in a browser. */
export const shell = (window as { conclave?: Shell }).conclave;
