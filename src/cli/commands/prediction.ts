import type { Command } from 'commander';

export function addPredictionCommands(_program: Command): void {}
