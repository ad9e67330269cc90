export * from './choose-disks.js';
export * from './node-annotations.js';
export * from './ranking.js';
export * from './scores.js';
export * from './space.js';
