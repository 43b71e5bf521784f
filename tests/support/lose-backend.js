// Preloaded into a cluster's processes. A query that holds the text `FAULT-N`, for a FAULT below and any number N, makes
// the first backend that gets its plan suffer that fault, once, at an exact point of the query's life.
// With an N of 0, every backend suffers it every time.
import { mkdirSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';

const FAULTS = {
  cutAtStart: { method: 'start', strike: (socket) => socket.destroy() },
  cutAtFinish: { method: 'finish', strike: (socket) => socket.destroy() },
  dieAtFinish: { method: 'finish', strike: () => process.kill(process.pid, 'SIGKILL') },
  // The backend is asked about a query that it does not know.
  forgetAtFinish: { method: 'finish', strike: (_, chunk, queryId) => chunk.write('?', chunk.lastIndexOf(queryId)) },
};
const MARKER = new RegExp(`(${Object.keys(FAULTS).join('|')})-\\d+`);

function isFirstToClaim(marker) {
  return (
    marker.endsWith('-0') || mkdirSync(join(process.env.FAULT_CLAIMS_DIR, marker), { recursive: true }) !== undefined
  );
}

if (/[\\/]be[\\/]/.test(process.argv[1] ?? '')) {
  const { push } = Socket.prototype;
  let pending;
  Socket.prototype.push = function (chunk, ...rest) {
    const text = chunk?.toString('latin1') ?? '';
    const [marker, name] = (text.includes('queryId') && MARKER.exec(text)) || [];
    if (marker && isFirstToClaim(marker)) pending = { ...FAULTS[name], queryId: /[a-z\d]{12}_[a-z\d]+/.exec(text)[0] };
    if (pending && text.includes(pending.method) && text.includes(pending.queryId)) {
      const { strike, queryId } = pending;
      pending = undefined;
      strike(this, chunk, queryId);
    }
    return this.destroyed ? false : push.call(this, chunk, ...rest);
  };
}
