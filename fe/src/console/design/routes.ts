/** Answers `DesignApi`: hands each task to a design process, and streams what that says to the page. */
import { ColoError, refused, toColoError } from '#shared/errors';
import type { Services } from '../../statements/services.ts';
import { databaseFacts } from './database-facts.ts';
import type { Task } from './messages.ts';
import type { DesignEvent } from './protocol.ts';
import { WorkerPool } from './worker-pool.ts';

type Body = Readonly<Record<string, unknown>>;

async function taskOf(services: Services, name: string, body: Body): Promise<Task> {
  if (name === 'layout' || name === 'advice' || name === 'forecast') return { name, request: body };
  if (name !== 'take') throw refused('The task must be take, layout, advice or forecast');
  if (typeof body.database !== 'string') throw refused('The field database must be a string');
  return { name, request: await databaseFacts(services, body.database) };
}

/** The function's `signal` aborts when the browser stops waiting. */
export function designAnswerer(
  services: Services,
): (name: string, body: Body, signal: AbortSignal) => Promise<Response> {
  const pool = new WorkerPool();
  return async (name, body, signal) => {
    const task = await taskOf(services, name, body);
    const { readable, writable } = new TextEncoderStream();
    const writer = writable.getWriter();
    // Writing fails only once the browser has gone, and `signal` tells of that.
    const write = (line: string): void => void writer.write(`${line}\n`).catch(() => {});
    const send = (event: DesignEvent): void => write(JSON.stringify(event));
    pool
      .run(task, write, () => send({ step: { name: 'Waiting for other design work' } }), signal)
      .catch((error) => {
        if (signal.aborted) return;
        if (!(error instanceof ColoError)) services.log.error(error, 'design work failed unexpectedly');
        send({ error: toColoError(error).message });
      })
      .then(() => writer.close())
      .catch(() => {});
    return new Response(readable, { headers: { 'content-type': 'application/x-ndjson', 'cache-control': 'no-store' } });
  };
}
