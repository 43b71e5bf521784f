// The guard on imports, run on small trees that each break one rule.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { start, temporaryDir } from '../support/processes.ts';

const SCRIPT = fileURLToPath(new URL('../../scripts/check-imports.js', import.meta.url));

async function check(files, ...parts) {
  const cwd = temporaryDir();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const { status, stderr } = await start(process.execPath, [SCRIPT, ...parts], { cwd }).ended;
  return { status, lines: stderr.split(/\r?\n/).filter(Boolean) };
}

test('what the rules allow passes, and so do tests, comments and strings', async () => {
  const result = await check({
    'cli/src/main.ts': `import '#client/index'; import '#design/check/run'; import 'node:fs'; import './flags/a.ts';`,
    'client/src/index.ts': `import '#compiler/syntax/lexer';`,
    'compiler/src/bind/a.ts': `import '../syntax/lexer.ts'; import type { File } from '#shared/files/file';`,
    'compiler/src/syntax/lexer.ts': `// import '../bind/a.ts';\nconst text = "import 'node:fs'";`,
    'compiler/src/syntax/lexer.test.ts': `import '../bind/a.ts'; import 'node:fs';`,
    'shared/src/files/file.ts': `import 'node:fs'; import 'hyparquet/src/convert.js';`,
  });
  expect(result).toEqual({ status: 0, lines: [] });
});

test('an import against the direction fails, however it is written', async () => {
  const files = {
    'be/src/a.ts': `import type { A } from '#fe/a';
      export * from '#fe/b';
      export { c } from '../../fe/src/c.ts';
      await import('#fe/d');
      type E = import('#fe/e').E;`,
    'client/src/a.ts': `import '#compiler/bind/query';`,
  };
  const inBackend = ['be may import shared:', ...[...'abcde'].map((name) => `  be/src/a.ts imports fe/src/${name}.ts`)];
  expect(await check(files, 'be')).toEqual({ status: 1, lines: inBackend });
  expect((await check(files)).lines).toContain('  client/src/a.ts imports compiler/src/bind/query.ts');
});

test('a pure part loads no module for input and output, not even through another part', async () => {
  const { status, lines } = await check({
    'compiler/src/a.ts': `import 'node:fs/promises';`,
    'design/src/a.ts': `import '#shared/b';`,
    'shared/src/b.ts': `import 'child_process';`,
  });
  expect(status).toBe(1);
  expect(lines).toEqual([
    'compiler may do no input or output:',
    '  compiler/src/a.ts imports node:fs/promises',
    'design may do no input or output:',
    '  design/src/a.ts imports shared/src/b.ts',
    '  shared/src/b.ts imports child_process',
  ]);
});

test('folders may not import each other, even by types, through a third, or with no cycle of files', async () => {
  const { status, lines } = await check({
    'be/src/a/one.ts': `import '../b/deep/one.ts'; import '../b/two.ts';`,
    'be/src/b/two.ts': `import type { C } from '#be/c/one';`,
    'be/src/c/two.ts': `import '../a/two.ts';`,
    'fe/console/src/app.tsx': `import './query/page.tsx'; export const app = <div />;`,
    'fe/console/src/query/page.tsx': `import '../format.ts';`,
  });
  expect(status).toBe(1);
  expect(lines).toEqual([
    'Folders import each other: be/src/a -> be/src/b -> be/src/c -> be/src/a',
    '  be/src/b/two.ts imports be/src/c/one.ts',
    'Folders import each other: fe/console/src -> fe/console/src/query -> fe/console/src',
    '  fe/console/src/app.tsx imports fe/console/src/query/page.tsx',
  ]);
});

test('a misspelt part is refused', async () => {
  expect(await check({}, 'backend')).toMatchObject({ status: 1 });
});
