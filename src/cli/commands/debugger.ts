import type { Command } from 'commander';

export function addDebuggerCommands(_program: Command): void {}
