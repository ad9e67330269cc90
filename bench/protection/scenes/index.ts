import { BENEFIT } from './benefit.js';
import { HARM, HARM_ON_DISTANT_DISK, HARM_ON_ROOT_DISK } from './harm.js';
import { RECOVERY } from './recovery.js';
import { RUNTIME } from './runtime.js';
import type { Scene } from './scene.js';

/** In an order that lets neighbours share their disk and pods. */
const WITH_IOCOST = [...HARM, ...RECOVERY, ...BENEFIT, ...HARM_ON_DISTANT_DISK, ...HARM_ON_ROOT_DISK, ...RUNTIME];

export const SCENES: Scene[] = [
  ...WITH_IOCOST.map((scene) => ({ ...scene, kernel: 'debian' as const })),
  ...WITH_IOCOST.map((scene) => ({
    ...scene,
    name: `${scene.name}-6.1`,
    baselineOf: scene.baselineOf ?? scene.name,
    kernel: 'no-iocost' as const,
  })),
];
