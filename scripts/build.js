// Installs and builds whatever is missing or stale, so that `npm start` and `npm test` work on a fresh clone.
import { execFileSync, execSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// Build output goes to stderr: stdout belongs to the command that follows.
const stdio = ['ignore', 2, 2];
const modifiedMs = (path) => (existsSync(path) ? statSync(path).mtimeMs : 0);

function isStale(output, folders) {
  const sources = folders.flatMap((folder) => [
    folder,
    ...readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  ]);
  return sources.some((path) => !path.endsWith('.test.ts') && modifiedMs(path) > modifiedMs(output));
}

function runTool(packageName, command, args) {
  const folder = join('node_modules', packageName);
  const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  execFileSync(process.execPath, [join(folder, bin[command]), ...args], { stdio });
}

function build(output, folders, compile) {
  if (!isStale(output, folders)) return;
  console.error(`Building ${output}`);
  try {
    compile();
  } catch {
    rmSync(output, { force: true });
    process.exit(1);
  }
}

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const packages = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });
if (packages.some((name) => !existsSync(join('node_modules', name)))) {
  console.error('Installing dependencies');
  execSync('npm ci --ignore-scripts --include=dev', { stdio });
}

build('dist/be/kernels.wasm', ['be/kernels'], () =>
  runTool('assemblyscript', 'asc', [
    '--config',
    'be/kernels/asconfig.json',
    '--transform',
    './be/kernels/inline-helpers.js',
    '--outFile',
    'dist/be/kernels.wasm',
  ]),
);
const sources = readdirSync('.')
  .map((part) => join(part, 'src'))
  .filter(existsSync);
build('dist/cli/src/main.js', [...sources, 'bench'], () => {
  // The output of a file that has been moved or deleted must not be packed.
  for (const folder of [...sources, 'bench']) rmSync(join('dist', folder), { recursive: true, force: true });
  runTool('typescript', 'tsc', ['-p', 'tsconfig.json']);
  execFileSync(process.execPath, ['scripts/bundle.js'], { stdio });
  chmodSync('dist/cli/src/main.js', 0o755);
});
build('dist/fe/console/index.html', ['fe/console', 'shared/src'], () =>
  runTool('vite', 'vite', ['build', 'fe/console', '--logLevel', 'warn']),
);
build('dist/fe/report/report.js', ['fe/console', 'shared/src'], () =>
  runTool('vite', 'vite', [
    'build',
    'fe/console',
    '--config',
    'fe/console/vite.report.config.js',
    '--logLevel',
    'warn',
  ]),
);
