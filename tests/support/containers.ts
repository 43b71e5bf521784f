// Enough of a container engine to run the Dockerfile and the compose file as they are written, as root on Linux.
// The base image is this machine's /usr and Node. Every namespace is held by a process, and goes when that ends.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { expect, vi } from 'vitest';

/** Runs as process 1 of new mount and pid namespaces. */
const ENTER = `set -e
  root=$1 user=$2 workdir=$3; shift 3
  while [ "$1" != -- ]; do mount --bind -o "$1" "$2" "$root$3"; shift 3; done; shift
  mount -t proc proc "$root/proc"
  chroot --userspec "$user:$user" "$root" /usr/bin/env -C "$workdir" "$@"
  exit`;

const BASE_FILES = {
  'etc/passwd': 'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n',
  'etc/group': 'root:x:0:\nnode:x:1000:\n',
  'etc/nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files\n',
  'etc/hosts': '127.0.0.1 localhost\n',
  'dev/null': '',
};

/** The child dies with this process, however that ends. */
function startTied(command, options = {}) {
  const child = spawn('setpriv', ['--pdeathsig', 'KILL', ...command.map(String)], options);
  const running = { pid: child.pid, output: '', kill: () => child.kill('SIGKILL') };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => {
      running.output += text;
    });
  running.ended = once(child, 'close').then(([status]) => ({ status, output: running.output }));
  return running;
}

class Image {
  user = 'root';
  workdir = '/';

  constructor(root) {
    this.root = root;
    for (const dir of ['etc', 'dev', 'proc', 'usr', 'opt/node', 'local-bin', 'npm-cache', 'root', 'tmp'])
      mkdirSync(join(root, dir), { recursive: true });
    for (const [path, text] of Object.entries(BASE_FILES)) writeFileSync(join(root, path), text);
    for (const dir of ['bin', 'sbin', 'lib', 'lib64']) symlinkSync(`usr/${dir}`, join(root, dir));
  }

  /** Without a host, the command has no network at all. `mounts` are pairs of a folder and its place. */
  start(command, { host, environment = {}, mounts = [] }) {
    const binds = [
      ['ro', '/usr', '/usr'],
      ['ro', dirname(dirname(process.execPath)), '/opt/node'],
      ['rw', join(this.root, 'local-bin'), '/usr/local/bin'],
      ['rw', '/dev/null', '/dev/null'],
      ...mounts.map((mount) => ['rw', ...mount]),
    ];
    const variables = { PATH: '/usr/local/bin:/opt/node/bin:/usr/bin', ...environment };
    return startTied([
      ...(host ? host.enter : ['unshare', '--net']),
      ...['unshare', '--mount', '--pid', '--kill-child', 'sh', '-c', ENTER, 'init'],
      ...[this.root, this.user, this.workdir, ...binds.flat(), '--'],
      ...['-i', ...Object.entries(variables).map(([name, value]) => `${name}=${value}`), ...command],
    ]);
  }
}

/** Carries out ./Dockerfile in `dir`. Packages come from npm's cache, which `npm ci` in the checkout has filled. */
export async function buildImage(dir) {
  const npmSetting = (name) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
  const npm = {
    environment: {
      npm_config_cache: '/npm-cache',
      npm_config_offline: true,
      npm_config_registry: npmSetting('registry'),
    },
    mounts: [[npmSetting('cache'), '/npm-cache']],
  };
  const ignored = readFileSync('.dockerignore', 'utf8').split('\n');
  const stages = new Map();
  let image;
  const instructions = {
    FROM: ([base, , name = 'final']) => {
      expect(base).toMatch(/^node:\d+-slim$/);
      image = new Image(join(dir, name));
      stages.set(name, image);
    },
    WORKDIR: ([path]) => {
      image.workdir = path;
      mkdirSync(join(image.root, path), { recursive: true });
    },
    COPY: (words) => {
      const stage = words[0].startsWith('--from=') && stages.get(words.shift().split('=')[1]);
      const target = words.pop();
      for (const source of words) {
        const path = join(image.root, resolve(image.workdir, target), target.endsWith('/') ? basename(source) : '');
        const filter = (file) => stage || !ignored.includes(relative('.', file) || '.');
        cpSync(join(stage ? stage.root : '.', source), path, { recursive: true, verbatimSymlinks: true, filter });
      }
    },
    RUN: async (words) => {
      const { status, output } = await image.start(['sh', '-c', words.join(' ')], npm).ended;
      expect(status, output).toBe(0);
    },
    USER: ([user]) => Object.assign(image, { user }),
    ENTRYPOINT: (words) => Object.assign(image, { entrypoint: JSON.parse(words.join(' ')) }),
    CMD: (words) => Object.assign(image, { command: JSON.parse(words.join(' ')) }),
  };
  for (const line of readFileSync('Dockerfile', 'utf8').match(/^[A-Z].*/gm)) {
    const [instruction, ...words] = line.split(' ');
    await instructions[instruction](words);
  }
  return image;
}

/** A new volume starts as a copy of the image's folder, owner included. */
export function volumeFor(image, dir, { source, target }) {
  const path = join(dir, `volume-${source}`);
  if (!existsSync(path)) execFileSync('cp', ['-a', join(image.root, target), path]);
  return [path, target];
}

/** A network namespace. */
class Host {
  static async create() {
    const host = new Host();
    host.holder = startTied(['unshare', '--net', 'sh', '-c', 'echo ready; exec cat']);
    await vi.waitFor(() => expect(host.holder.output).toBe('ready\n'), 10_000);
    expect(readlinkSync(`/proc/${host.holder.pid}/ns/net`)).not.toBe(readlinkSync('/proc/self/ns/net'));
    host.enter = ['nsenter', '--target', `${host.holder.pid}`, '--net'];
    host.ip('link set lo up');
    return host;
  }

  ip(...commands) {
    execFileSync(this.enter[0], [...this.enter.slice(1), 'ip', '-batch', '-'], { input: commands.join('\n') });
  }
}

/** Hosts on a bridge that is in a namespace of its own, so that they reach each other and nothing else. */
export class Network {
  hosts = new Map();

  static async create(names, image) {
    const network = Object.assign(new Network(), { image, hub: await Host.create() });
    network.hub.ip('link add name hub up type bridge');
    for (const name of names) {
      const host = await Host.create();
      network.hosts.set(name, host);
      network.hub.ip(`link add name to-${name} master hub up type veth peer name eth0 netns ${host.holder.pid}`);
      host.ip('link set eth0 up');
    }
    return network;
  }

  /** Gives hosts new addresses, by their last number, and makes their names resolve to them. */
  assign(numbers) {
    for (const [name, number] of Object.entries(numbers)) {
      const host = this.hosts.get(name);
      host.address = `192.0.2.${number}`;
      host.ip('address flush dev eth0', `address add ${host.address}/24 dev eth0`);
    }
    for (const host of this.hosts.values()) host.ip('neigh flush dev eth0');
    const entries = [...this.hosts].flatMap(([name, { address }]) => (address ? `${address} ${name}\n` : []));
    writeFileSync(join(this.image.root, 'etc/hosts'), BASE_FILES['etc/hosts'] + entries.join(''));
  }

  async remove() {
    for (const { holder } of [this.hub, ...this.hosts.values()]) {
      holder.kill();
      await holder.ended;
    }
  }
}
