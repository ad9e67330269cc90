import type { Command } from 'commander';

export function addSchedulingCommands(_program: Command): void {}
