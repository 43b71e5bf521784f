// Preloaded into a node, this makes the file system refuse what Windows refuses.
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');

const flagsOf = (descriptor) =>
  Number.parseInt(/flags:\s*(\d+)/.exec(fs.readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'))[1], 8);
const isReadOnly = (descriptor) => (flagsOf(descriptor) & (fs.constants.O_WRONLY | fs.constants.O_RDWR)) === 0;
const appends = (descriptor) => (flagsOf(descriptor) & fs.constants.O_APPEND) !== 0;
const isOpen = (path) =>
  fs.readdirSync('/proc/self/fd').some((name) => {
    try {
      return fs.readlinkSync(`/proc/self/fd/${name}`) === path;
    } catch {
      return false;
    }
  });

function refuse(owner, name, isRefused) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (isRefused.apply(this, args))
      throw Object.assign(new Error(`EPERM: operation not permitted, ${name}`), { code: 'EPERM' });
    return original.apply(this, args);
  };
}

refuse(fs, 'fsyncSync', isReadOnly);
refuse(fs, 'fdatasyncSync', isReadOnly);
refuse(fs, 'ftruncateSync', appends);
refuse(fs, 'renameSync', (_, target) => isOpen(target));
const { open } = fs.promises;
fs.promises.open = async (...args) => {
  const handle = await open(...args);
  refuse(handle, 'sync', () => isReadOnly(handle.fd));
  return handle;
};
syncBuiltinESMExports();
