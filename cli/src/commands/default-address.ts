/** Where a cluster listens unless told otherwise. The ports are Doris's. */
export const DEFAULT_HOST = '127.0.0.1';
export const DEFAULT_QUERY_PORT = 9030;
export const DEFAULT_HTTP_PORT = 8030;
