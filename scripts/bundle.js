// Replaces the entry point of each kind of process and thread in dist/ with a bundle of Colo's own modules. Node spends
// longer finding a hundred small files than running them. Libraries stay where they are, and so do the modules, which
// the package's library, the benchmarks and the tests import.
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { rolldown } from 'rolldown';

const ENTRY_POINTS = [
  'cli/src/main.js',
  'fe/src/main.js',
  'fe/src/console/design/worker.js',
  'be/src/main.js',
  'be/src/exec/driver.js',
];
/** A package or a module of Node's: neither a path nor one of the `#` names of package.json. */
const isLibrary = (name) => !/^[.#]/.test(name) && !isAbsolute(name);

/** A module finds other files from its own place, and so it must from inside a bundle in `folder`. */
const keepModuleUrls = (folder) => ({
  name: 'keep-module-urls',
  transform(code, path) {
    const original = JSON.stringify(`./${relative(folder, path).replaceAll(sep, '/')}`);
    return code.replaceAll('import.meta.url', `new URL(${original}, import.meta.url).href`);
  },
});

for (const entryPoint of ENTRY_POINTS) {
  const input = resolve('dist', entryPoint);
  const dir = dirname(input);
  const bundle = await rolldown({ input, platform: 'node', external: isLibrary, plugins: [keepModuleUrls(dir)] });
  // What is imported on demand becomes a file of its own.
  await bundle.write({ dir, chunkFileNames: 'bundled-[name]-[hash].js' });
}
