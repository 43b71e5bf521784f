/** One client's connection: the login, then one command after another. */
import type { Socket } from 'node:net';
import { MAX_PACKET_BYTES } from '#compiler/session/variables';
import type { ParsedStatement } from '#compiler/syntax/ast';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { type Deferred, deferred } from '#shared/collections';
import { ColoError, refused, toColoError } from '#shared/errors';
import { isKnownUser, rootPassword } from '#shared/net/access';
import { STRING } from '#shared/types';
import { timerMs } from '../cluster/config.ts';
import { parsing } from '../statements/counters.ts';
import { execute } from '../statements/execute.ts';
import type { Services } from '../statements/services.ts';
import { Session } from '../statements/session.ts';
import { writeColumnDefinition } from './column-types.ts';
import {
  Capability,
  isRightToken,
  type Login,
  NATIVE_PLUGIN,
  newScramble,
  readChangeUser,
  readLogin,
  SHA2_PLUGIN,
  writeGreeting,
} from './handshake.ts';
import { type Packet, PacketSplitter, PacketWriter, PayloadReader, packetTooLarge } from './packets.ts';
import { decodeText, PreparedStatement } from './prepared.ts';
import {
  ResultSet,
  STATUS_MORE_RESULTS,
  statusOf,
  writeDefinitions,
  writeEof,
  writeError,
  writeOk,
} from './responses.ts';

const Command = {
  quit: 1,
  initDb: 2,
  query: 3,
  fieldList: 4,
  statistics: 9,
  ping: 14,
  changeUser: 17,
  prepare: 22,
  execute: 23,
  longData: 24,
  close: 25,
  resetStatement: 26,
  setOption: 27,
  resetConnection: 31,
} as const;

const LOGIN_TIMEOUT_MS = 10_000;
const MAX_LOGIN_BYTES = 64 * 1024;
const MAX_QUEUED_PACKETS = 4;
const MAX_PREPARED_STATEMENTS = 16_382;

export class Connection {
  readonly #socket: Socket;
  readonly #services: Services;
  readonly #id: number;
  readonly #splitter = new PacketSplitter(MAX_LOGIN_BYTES);
  readonly #scramble = newScramble();
  readonly #out = new PacketWriter();
  readonly #queue: (Packet | ColoError)[] = [];
  readonly #prepared = new Map<number, PreparedStatement>();
  #arrived: Deferred<void> = deferred();
  #drained: Deferred<void> | undefined;
  #nextStatementId = 1;
  #allowsMultipleStatements = false;

  constructor(socket: Socket, services: Services, id: number) {
    this.#socket = socket.setNoDelay(true);
    this.#services = services;
    this.#id = id;
    socket.on('error', () => socket.destroy());
    socket.on('drain', () => this.#drained?.resolve());
    socket.on('data', (chunk: Buffer) => this.#receive(chunk));
    socket.on('close', () => {
      services.sessions.get(id)?.cancel('its client has disconnected');
      this.#arrived.resolve();
      this.#drained?.resolve();
    });
  }

  async serve(): Promise<void> {
    const { sessions } = this.#services;
    const loginTimeout = setTimeout(() => this.#socket.destroy(), LOGIN_TIMEOUT_MS);
    try {
      let session = await this.#logIn();
      clearTimeout(loginTimeout);
      this.#splitter.maxPayloadBytes = MAX_PACKET_BYTES;
      for (;;) {
        const payload = await this.#nextCommand(session);
        if (payload[0] === Command.quit) break;
        // As with a login, a change of user that fails ends the connection.
        if (payload[0] === Command.changeUser)
          session = await this.#openSession(readChangeUser(new PayloadReader(payload.subarray(1))));
        else await this.#command(session, new PayloadReader(payload)).catch((error) => this.#report(error, session));
      }
    } catch (error) {
      this.#report(error);
    } finally {
      clearTimeout(loginTimeout);
      sessions.delete(this.#id);
      // Unread input would make the close a reset, which loses the last error.
      this.#socket
        .removeAllListeners('data')
        .resume()
        .setTimeout(LOGIN_TIMEOUT_MS, () => this.#socket.destroy())
        .end(this.#out.take());
    }
  }

  #receive(chunk: Buffer): void {
    try {
      this.#queue.push(...this.#splitter.push(chunk));
    } catch (error) {
      this.#queue.push(toColoError(error));
    }
    if (this.#queue.length > MAX_QUEUED_PACKETS || this.#queue.at(-1) instanceof ColoError) this.#socket.pause();
    this.#arrived.resolve();
  }

  /** Sends what has been written, and waits for the client's next packet. */
  async #exchange(): Promise<Buffer> {
    await this.#flush();
    while (this.#queue.length === 0 && !this.#socket.destroyed) {
      this.#arrived = deferred();
      this.#socket.resume();
      await this.#arrived.promise;
    }
    const packet = this.#queue.shift();
    if (!packet || this.#socket.destroyed) throw refused('The client has gone');
    if (packet instanceof ColoError) throw packet;
    this.#out.sequence = packet.sequence + 1;
    if (!packet.payload) throw packetTooLarge(this.#splitter.maxPayloadBytes);
    return packet.payload;
  }

  async #nextCommand(session: Session): Promise<Buffer> {
    const idle = setTimeout(() => this.#socket.destroy(), timerMs(Number(session.variable('wait_timeout')) * 1000));
    return this.#exchange().finally(() => clearTimeout(idle));
  }

  async #flush(): Promise<void> {
    if (this.#out.length === 0) return;
    const bytes = this.#out.take();
    if (this.#socket.destroyed || this.#socket.write(bytes)) return;
    this.#drained ??= deferred();
    await this.#drained.promise;
    this.#drained = undefined;
  }

  #report(error: unknown, session?: Session): void {
    if (!(error instanceof ColoError)) this.#services.log.error(error, 'a statement failed unexpectedly');
    const failure = toColoError(error);
    session?.resetDiagnostics(failure);
    writeError(this.#out, failure);
  }

  async #logIn(): Promise<Session> {
    writeGreeting(this.#out, this.#id, this.#scramble);
    const login = readLogin(await this.#exchange());
    this.#allowsMultipleStatements = (login.capabilities & Capability.multiStatements) !== 0;
    return this.#openSession(login);
  }

  async #openSession({ user, database, plugin, token }: Omit<Login, 'capabilities'>): Promise<Session> {
    const { sessions, config } = this.#services;
    // A client that did not expect the greeting's scheme sends an empty token, and must be asked again.
    if ((plugin !== SHA2_PLUGIN && plugin !== NATIVE_PLUGIN) || (token.length === 0 && rootPassword() !== '')) {
      plugin = plugin === NATIVE_PLUGIN ? NATIVE_PLUGIN : SHA2_PLUGIN;
      this.#out.begin().uint(0xfe, 1).text(`${plugin}\0`).bytes(this.#scramble).uint(0, 1).end();
      token = await this.#exchange();
    }
    const address = this.#socket.remoteAddress ?? '';
    if (!isKnownUser(user) || !isRightToken(plugin, token, this.#scramble, rootPassword())) {
      throw new ColoError(
        'accessDenied',
        `Access denied for user '${user}'@'${address}' (using password: ${token.length > 1 ? 'YES' : 'NO'})`,
      );
    }
    if (!sessions.has(this.#id) && sessions.size >= config.qe_max_connection)
      throw new ColoError(
        'tooManyConnections',
        `Too many connections: the limit, qe_max_connection, is ${config.qe_max_connection}`,
      );
    const session = new Session(this.#services.catalog, this.#id, user, `${address}:${this.#socket.remotePort}`);
    if (database !== '') session.use(database);
    session.disconnect = () => this.#socket.destroy();
    sessions.set(this.#id, session);
    this.#prepared.clear();
    // The scheme's "fast authentication succeeded".
    if (plugin === SHA2_PLUGIN && token.length > 1) this.#out.begin().uint(1, 1).uint(3, 1).end();
    writeOk(this.#out, statusOf(session));
    return session;
  }

  async #run(session: Session, statements: readonly ParsedStatement[], isBinary: boolean): Promise<void> {
    for (const [index, statement] of statements.entries()) {
      if (this.#socket.destroyed) return;
      const result = new ResultSet(this.#out, isBinary, statusOf(session), () => this.#flush());
      const affectedRows = await execute(this.#services, session, statement, result).finally(() => result.abandon());
      const status = statusOf(session) | (index < statements.length - 1 ? STATUS_MORE_RESULTS : 0);
      // SHOW WARNINGS keeps the warnings of the statement before it, and has none of its own.
      const warnings = statement.statement.kind === 'show' ? 0 : session.warnings.length;
      if (result.hasBegun) writeEof(this.#out, status, warnings);
      else writeOk(this.#out, status, affectedRows, warnings);
    }
  }

  #statement(reader: PayloadReader): PreparedStatement {
    const id = reader.uint(4);
    const statement = this.#prepared.get(id);
    if (!statement) throw new ColoError('unknownStatement', `Unknown prepared statement handler (${id})`);
    return statement;
  }

  #prepare(session: Session, sql: string): void {
    if (this.#prepared.size >= MAX_PREPARED_STATEMENTS)
      throw refused(`A connection cannot keep more than the limit of ${MAX_PREPARED_STATEMENTS} prepared statements`);
    const statement = new PreparedStatement(sql, session.bindingContext());
    const { columns, parameterCount } = statement;
    const id = this.#nextStatementId++;
    this.#prepared.set(id, statement);
    this.#out.begin().uint(0, 1).uint(id, 4).uint(columns.length, 2).uint(parameterCount, 2).uint(0, 3).end();
    writeDefinitions(this.#out, Array(parameterCount).fill({ name: '?', type: STRING }), statusOf(session));
    writeDefinitions(this.#out, columns, statusOf(session));
  }

  async #command(session: Session, reader: PayloadReader): Promise<void> {
    const out = this.#out;
    const command = reader.uint(1);
    switch (command) {
      case Command.query: {
        const sql = parsing(session, () => decodeText(reader.rest()));
        const statements = parsing(session, () => parseStatements(sql));
        if (sql.trim() === '') throw new ColoError('emptyQuery', 'Query was empty');
        // mysql 8.1 and later send a script's comments as queries of their own.
        if (statements.length === 0) break;
        if (statements.length > 1 && !this.#allowsMultipleStatements)
          throw new ColoError('syntax', 'This connection has not enabled multiple statements in one query');
        return this.#run(session, statements, false);
      }
      case Command.execute:
        return this.#run(session, [parsing(session, () => this.#statement(reader).bind(reader))], true);
      case Command.prepare:
        return parsing(session, () => this.#prepare(session, decodeText(reader.rest())));
      case Command.longData:
        return this.#prepared.get(reader.uint(4))?.addLongData(reader.uint(2), reader.rest());
      case Command.close:
        return void this.#prepared.delete(reader.uint(4));
      case Command.fieldList: {
        const name = reader.untilZero().toString();
        const relation = this.#services.catalog.findRelation(session.databaseOf({}).id, name);
        for (const column of relation?.kind === 'table' ? relation.columns : [])
          writeColumnDefinition(out, column, name).uint(0xfb, 1).end();
        return writeEof(out, statusOf(session));
      }
      case Command.statistics:
        return out
          .begin()
          .text(`Uptime: ${Math.floor(process.uptime())}  Threads: ${this.#services.sessions.size}`)
          .end();
      case Command.setOption:
        this.#allowsMultipleStatements = reader.uint(2) === 0;
        return writeEof(out, statusOf(session));
      case Command.initDb:
        session.use(reader.rest().toString());
        break;
      case Command.resetStatement:
        this.#statement(reader).reset();
        break;
      case Command.resetConnection:
        session.reset();
        this.#prepared.clear();
        break;
      case Command.ping:
        break;
      default:
        throw new ColoError('unknownCommand', `Colo does not support MySQL command ${command}`);
    }
    writeOk(out, statusOf(session));
  }
}
