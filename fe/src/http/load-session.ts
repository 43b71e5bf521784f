import { STRING } from '#shared/types';
import type { Catalog } from '../catalog/catalog.ts';
import { Session } from '../statements/session.ts';

/** A load has the global variables, and may have a time zone of its own. */
export function loadSession(catalog: Catalog, timeZone: string | undefined): Session {
  const session = new Session(catalog, 0, 'root', '');
  if (timeZone !== undefined)
    session.assign([
      { scope: 'session', name: 'time_zone', value: { kind: 'literal', value: timeZone, type: STRING } },
    ]);
  return session;
}
