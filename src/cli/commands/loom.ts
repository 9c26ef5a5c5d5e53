import type { Command } from 'commander';

export function addLoomCommands(_program: Command): void {}
