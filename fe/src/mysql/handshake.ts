/** The greeting, the client's answer to it, and the two password schemes. */
import { createHash, randomBytes } from 'node:crypto';
import { MYSQL_VERSION } from '#compiler/bind/session-functions';
import { ColoError } from '#shared/errors';
import { sameSecret } from '#shared/net/access';
import { UTF8MB4_CHARSET } from './column-types.ts';
import { type PacketWriter, PayloadReader } from './packets.ts';
import { STATUS_AUTOCOMMIT } from './responses.ts';

export const SHA2_PLUGIN = 'caching_sha2_password';
export const NATIVE_PLUGIN = 'mysql_native_password';

export const Capability = {
  longPassword: 0x1,
  foundRows: 0x2,
  longFlag: 0x4,
  connectWithDatabase: 0x8,
  protocol41: 0x200,
  ssl: 0x800,
  transactions: 0x2000,
  secureConnection: 0x8000,
  multiStatements: 0x10000,
  multiResults: 0x20000,
  pluginAuth: 0x80000,
  lengthEncodedAuth: 0x200000,
} as const;

const SERVER_CAPABILITIES = Object.values(Capability).reduce<number>((all, one) => all | one, 0) & ~Capability.ssl;

export interface Login {
  readonly capabilities: number;
  readonly user: string;
  readonly token: Buffer;
  readonly database: string;
  readonly plugin: string;
}

/** Printable, because clients treat it as a C string. */
export const newScramble = (): Buffer => Buffer.from(randomBytes(15).toString('base64'));

export function writeGreeting(out: PacketWriter, connectionId: number, scramble: Buffer): void {
  out.begin().uint(10, 1).text(`${MYSQL_VERSION}\0`).uint(connectionId, 4).bytes(scramble, 0, 8).uint(0, 1);
  out
    .uint(SERVER_CAPABILITIES & 0xffff, 2)
    .uint(UTF8MB4_CHARSET, 1)
    .uint(STATUS_AUTOCOMMIT, 2)
    .uint(SERVER_CAPABILITIES >>> 16, 2);
  out
    .uint(scramble.length + 1, 1)
    .bytes(new Uint8Array(10))
    .bytes(scramble, 8)
    .text(`\0${SHA2_PLUGIN}\0`)
    .end();
}

export function readLogin(payload: Buffer): Login {
  const reader = new PayloadReader(payload);
  const capabilities = reader.uint(4);
  if (!(capabilities & Capability.protocol41) || capabilities & Capability.ssl)
    throw new ColoError('unknownCommand', 'Colo speaks protocol 4.1 without TLS');
  reader.bytes(28);
  const user = reader.untilZero().toString();
  const token = capabilities & Capability.lengthEncodedAuth ? reader.lengthPrefixed() : reader.bytes(reader.uint(1));
  const database = capabilities & Capability.connectWithDatabase ? reader.untilZero().toString() : '';
  const plugin = capabilities & Capability.pluginAuth ? reader.untilZero().toString() : '';
  return { capabilities, user, token, database, plugin: plugin || NATIVE_PLUGIN };
}

/** COM_CHANGE_USER. Clients disagree on the scramble for its token, so the token is dropped and asked for anew. */
export function readChangeUser(reader: PayloadReader): Omit<Login, 'capabilities'> {
  const user = reader.untilZero().toString();
  reader.bytes(reader.uint(1));
  return { user, token: Buffer.alloc(0), database: reader.untilZero().toString(), plugin: NATIVE_PLUGIN };
}

/** Both schemes send hash(password) XOR a hash that mixes in the scramble; they differ in the hash and the order. */
export function isRightToken(plugin: string, token: Buffer, scramble: Buffer, password: string): boolean {
  if (password === '') return token.every((byte) => byte === 0) && token.length <= 1;
  const hash = (...parts: Uint8Array[]): Buffer =>
    createHash(plugin === SHA2_PLUGIN ? 'sha256' : 'sha1')
      .update(Buffer.concat(parts))
      .digest();
  const once = hash(Buffer.from(password));
  const mask = plugin === SHA2_PLUGIN ? hash(hash(once), scramble) : hash(scramble, hash(once));
  return sameSecret(
    token,
    once.map((byte, index) => byte ^ mask[index]!),
  );
}
