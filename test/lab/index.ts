export * from './agent.js';
export * from './guest.js';
export * from './image.js';
export * from './paths.js';
export * from './pods.js';
export * from './run.js';
export * from './volumes.js';
export * from './wait.js';
