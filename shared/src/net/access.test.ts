import { afterEach, expect, test, vi } from 'vitest';
import { isForeignRequest } from './access.ts';

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['localhost:8030', 'browser', '', false],
  ['127.0.0.1:8030', 'browser', '', false],
  ['[::ffff:127.0.0.1]:8030', 'browser', '', false],
  ['fe:8030', 'browser', '', false],
  ['site.example:8030', 'browser', '', true],
  ['127.0.0.1.site.example', 'browser', '', true],
  ['site.example:8030', 'browser', 'sesame', false],
  ['site.example:8030', 'script', '', false],
])('behind a port mapping, %s from a %s with the password "%s" is foreign: %s', (host, client, password, isForeign) => {
  vi.stubEnv('COLO_PASSWORD', password);
  const headers = { host, origin: client === 'browser' ? `http://${host}` : undefined };
  expect(isForeignRequest({ headers, socket: { localAddress: '172.18.0.2' } })).toBe(isForeign);
});
