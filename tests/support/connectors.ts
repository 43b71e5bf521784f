// Requests as Doris's connectors send them.

/** `at` is the HTTP address of a backend, or else the FE's. */
export async function api({ endpoint }, path, { at = `${endpoint.host}:${endpoint.httpPort}`, ...request } = {}) {
  const headers = { authorization: `Basic ${btoa('root:')}`, ...request.headers };
  return (await fetch(`http://${at}/api/${path}`, { ...request, headers })).json();
}

export const secondPhase = (db, operation, headers, at) =>
  api(db, `${db.name}/_stream_load_2pc`, { at, method: 'PUT', headers: { txn_operation: operation, ...headers } });
