// Preloaded into a cluster's processes. With DIE_IN_MIGRATION set to `FOLDER:STEP`, the process that owns that folder is
// killed as it replaces its `colo.json`: halfway through `writing` the new one, once it is `written`, or once it is `renamed`.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';

const [folder, step] = process.env.DIE_IN_MIGRATION.split(':');
const { renameSync, writeFileSync } = fs;

const isDue = (path, now) => now === step && String(path).includes(join(folder, 'colo.json'));
const die = () => process.kill(process.pid, 'SIGKILL');

fs.writeFileSync = (path, content, options) => {
  const isCut = isDue(path, 'writing');
  writeFileSync(path, isCut ? content.slice(0, content.length / 2) : content, options);
  if (isCut || isDue(path, 'written')) die();
};
fs.renameSync = (from, to) => {
  renameSync(from, to);
  if (isDue(to, 'renamed')) die();
};
syncBuiltinESMExports();
