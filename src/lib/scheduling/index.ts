export * from './choose-disks.js';
export * from './node-annotations.js';
