import type { Command } from 'commander';

export function addDnaCommands(_program: Command): void {}
