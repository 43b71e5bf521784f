/** Prepared statements. Each execution parses the text again, with the parameters as literals. */
import { isUtf8 } from 'node:buffer';
import { bindQuery } from '#compiler/bind/bind-query';
import type { Context, ResultColumn } from '#compiler/bind/environment';
import { MAX_PACKET_BYTES } from '#compiler/session/variables';
import type { Expression, ParsedStatement } from '#compiler/syntax/ast';
import { stringLiteral } from '#compiler/syntax/parse-expression';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { getOrCreate } from '#shared/collections';
import { ColoError, type ErrorKind, refused } from '#shared/errors';
import { NULL_TYPE } from '#shared/types';
import { readParameter } from './column-types.ts';
import { type PayloadReader, packetTooLarge } from './packets.ts';

const MAX_PARAMETERS = 65_535;
/** Counted for each part of a long parameter, so that empty parts cannot pile up. */
const PART_OVERHEAD_BYTES = 64;
const NULL_PARAMETER: Expression = { kind: 'literal', value: null, type: NULL_TYPE };

export function decodeText(bytes: Buffer): string {
  if (!isUtf8(bytes))
    throw new ColoError('badValue', 'The statement is not valid UTF-8; connect with the character set utf8mb4');
  return bytes.toString();
}

const WRONG_NAMES: readonly ErrorKind[] = ['noDatabaseSelected', 'unknownDatabase', 'unknownTable', 'unknownColumn'];

/** Empty where the columns are only known once the parameters are. */
function describe({ statement }: ParsedStatement, context: Context): readonly ResultColumn[] {
  try {
    return statement.kind === 'query' ? bindQuery(statement, context).output : [];
  } catch (error) {
    if (error instanceof ColoError && !WRONG_NAMES.includes(error.kind)) return [];
    throw error;
  }
}

export class PreparedStatement {
  /** The result's, with every parameter NULL. Each execution describes them again. */
  readonly columns: readonly ResultColumn[];
  readonly parameterCount: number;
  readonly #sql: string;
  /** A client sends the types once, and again only when they change. */
  #types: number[] = [];
  #longData = new Map<number, Buffer[]>();
  #longBytes = 0;

  constructor(sql: string, context: Context) {
    let count = 0;
    const statements = parseStatements(sql, {
      nextParameter: () => {
        count++;
        return NULL_PARAMETER;
      },
    });
    if (statements.length !== 1) throw new ColoError('syntax', 'A prepared statement must be exactly one statement');
    if (count > MAX_PARAMETERS)
      throw refused(`A prepared statement cannot have more than the limit of ${MAX_PARAMETERS} parameters`);
    this.#sql = sql;
    this.parameterCount = count;
    this.columns = describe(statements[0]!, context);
  }

  addLongData(index: number, bytes: Buffer): void {
    this.#longBytes += bytes.length + PART_OVERHEAD_BYTES;
    if (this.#longBytes <= MAX_PACKET_BYTES) getOrCreate(this.#longData, index, () => []).push(bytes);
  }

  reset(): void {
    this.#longData = new Map();
    this.#longBytes = 0;
  }

  /** Reads what follows the statement's id in COM_STMT_EXECUTE. */
  bind(reader: PayloadReader): ParsedStatement {
    const [longData, longBytes] = [this.#longData, this.#longBytes];
    this.reset();
    if (longBytes > MAX_PACKET_BYTES) throw packetTooLarge(MAX_PACKET_BYTES);
    reader.bytes(5);
    const nulls = reader.bytes((this.parameterCount + 7) >> 3);
    if (this.parameterCount > 0 && reader.uint(1) === 1)
      this.#types = Array.from({ length: this.parameterCount }, () => reader.uint(2));
    if (this.#types.length < this.parameterCount)
      throw new ColoError('unknownCommand', 'Malformed packet: the parameters have no types');
    const parameters = this.#types.map((type, index) => {
      const parts = longData.get(index);
      if (parts) return stringLiteral(decodeText(Buffer.concat(parts)));
      return (nulls[index >> 3]! >> (index & 7)) & 1 ? NULL_PARAMETER : readParameter(reader, type, decodeText);
    });
    let next = 0;
    return { ...parseStatements(this.#sql, { nextParameter: () => parameters[next++]! })[0]!, parameters };
  }
}
