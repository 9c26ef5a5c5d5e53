import type { Command } from 'commander';

export function addTrafficCommands(_program: Command): void {}
