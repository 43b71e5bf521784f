// A MySQL server on loopback that answers from a list, for what only Doris would say.
import { once } from 'node:events';
import { createServer } from 'node:net';
import mysql from 'mysql2';
import { onTestFinished } from 'vitest';

const VAR_STRING = 253;
const UTF8MB4 = 45;
const PROTOCOL_41_AND_SECURE_CONNECTION = 0x8200;

function reply(connection, answer) {
  if (answer === 'hang up') return connection.stream.destroy();
  if (typeof answer === 'string')
    return connection.writeError({ code: 1105, message: `errCode = 2, detailMessage = ${answer}` });
  if (answer === undefined) return connection.writeOk();
  const columns = Object.keys(answer[0] ?? { none: '' }).map((name) => ({
    ...{ name, orgName: name, catalog: 'def', schema: '', table: '', orgTable: '' },
    ...{ characterSet: UTF8MB4, columnLength: 255, columnType: VAR_STRING, flags: 0, decimals: 0 },
  }));
  connection.writeTextResult(answer, columns);
}

/** `answers` has rows, or an error's message, by the start of a statement. Any other statement is refused. */
export async function mockDoris(answers) {
  const statements = [];
  const server = createServer((stream) => {
    const connection = mysql.createConnection({ stream, isServer: true });
    connection.on('error', () => {});
    connection.serverHandshake({
      ...{ protocolVersion: 10, serverVersion: '5.7.99', connectionId: 1, statusFlags: 2, characterSet: UTF8MB4 },
      capabilityFlags: PROTOCOL_41_AND_SECURE_CONNECTION,
      authCallback: (_, accept) => {
        accept(null);
        connection.sequenceId = 0;
      },
    });
    const onStatement = (sql) => {
      statements.push(sql);
      const start = Object.keys(answers).find((text) => sql.startsWith(text));
      reply(connection, /^(USE|SET) /.test(sql) ? undefined : (answers[start] ?? 'no such statement'));
      connection.sequenceId = 0;
    };
    // The library takes a SET for a prepared statement.
    connection.on('query', onStatement).on('stmt_prepare', onStatement);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { flags: ['--query-port', `${server.address().port}`], statements };
}
