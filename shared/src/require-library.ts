import { createRequire } from 'node:module';

/**
 * For the libraries that every node loads as it starts. `import` takes two to four times as long over them, mostly to
 * resolve each file and to scan CommonJS for the names that it exports.
 */
export const requireLibrary: NodeJS.Require = createRequire(import.meta.url);
