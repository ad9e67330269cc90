import type { Command } from 'commander';

export function addProvisionerCommands(_program: Command): void {}
