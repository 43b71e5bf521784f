/** Errors that a user can act on. Each kind has the MySQL code and SQLSTATE that clients see. */

const MYSQL_CODES = {
  general: [1105, 'HY000'],
  databaseExists: [1007, 'HY000'],
  databaseMissingOnDrop: [1008, 'HY000'],
  tooManyConnections: [1040, '08004'],
  accessDenied: [1045, '28000'],
  noDatabaseSelected: [1046, '3D000'],
  unknownCommand: [1047, '08S01'],
  nullNotAllowed: [1048, '23000'],
  unknownDatabase: [1049, '42000'],
  tableExists: [1050, '42S01'],
  tableMissingOnDrop: [1051, '42S02'],
  ambiguousColumn: [1052, '23000'],
  unknownColumn: [1054, '42S22'],
  notInGroupBy: [1055, '42000'],
  duplicateColumn: [1060, '42S21'],
  syntax: [1064, '42000'],
  emptyQuery: [1065, '42000'],
  duplicateAlias: [1066, '42000'],
  unknownConnection: [1094, 'HY000'],
  misplacedAggregate: [1111, 'HY000'],
  valueCount: [1136, '21S01'],
  unknownTable: [1146, '42S02'],
  packetTooLarge: [1153, '08S01'],
  unknownVariable: [1193, 'HY000'],
  wrongVariableValue: [1231, '42000'],
  unsupported: [1235, '42000'],
  subqueryRows: [1242, '21000'],
  unknownStatement: [1243, 'HY000'],
  /** Not a built-in function of Doris's either, so perhaps a user's own. */
  unknownFunction: [1305, '42000'],
  /** A built-in function of Doris's that the engine lacks. */
  unsupportedFunction: [1305, '42000'],
  interrupted: [1317, '70100'],
  badValue: [1366, 'HY000'],
  outOfRange: [1690, '22003'],
  timeout: [3024, 'HY000'],
  colocationMismatch: [5063, '42000'],
  /** A backend could not be reached. The work may succeed on other replicas. */
  backendLost: [1105, 'HY000'],
  /** Backends have died under two attempts at the same work, so it is not tried again. */
  endsBackends: [1105, 'HY000'],
  /** A backend that was dropped has asked to register. */
  backendDropped: [1105, 'HY000'],
  /** The FE's catalog is an older copy than the one that a backend has served. */
  staleCatalog: [1105, 'HY000'],
  /** A replica's file is missing or damaged. The work may succeed on other replicas. */
  badReplica: [1105, 'HY000'],
  /** A query needs more memory on a backend than it may have. */
  memoryLimit: [1105, 'HY000'],
  /** A load had too many bad rows. */
  rowsRejected: [1105, 'HY000'],
} as const;

export type ErrorKind = keyof typeof MYSQL_CODES;

/** The replica behind a `backendLost` or `badReplica` error. */
export interface Fault {
  readonly backendId?: number;
  readonly tabletId?: number;
  readonly rowsetId?: string;
  /** Set by the FE: a backend that had taken up the work was gone by its end. */
  readonly diedAtWork?: boolean;
}

/** An error as it travels between threads and processes. */
export interface ErrorData {
  readonly kind: ErrorKind;
  readonly message: string;
  readonly fault?: Fault;
}

export class ColoError extends Error {
  readonly kind: ErrorKind;
  readonly fault: Fault | undefined;

  constructor(kind: ErrorKind, message: string, fault?: Fault) {
    super(message);
    this.kind = kind;
    this.fault = fault;
  }

  get mysqlCode(): number {
    return MYSQL_CODES[this.kind][0];
  }

  get sqlState(): string {
    return MYSQL_CODES[this.kind][1];
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

export function toColoError(error: unknown): ColoError {
  return error instanceof ColoError ? error : new ColoError('general', `Internal error: ${messageOf(error)}`);
}

export function toErrorData(error: unknown): ErrorData {
  const { kind, message, fault } = toColoError(error);
  return { kind, message, fault };
}

export function fromErrorData(data: ErrorData): ColoError {
  return new ColoError(data.kind in MYSQL_CODES ? data.kind : 'general', data.message, data.fault);
}

export function unsupported(what: string): ColoError {
  return new ColoError('unsupported', `Colo does not support ${what}`);
}

export function refused(message: string): ColoError {
  return new ColoError('general', message);
}

/** For programmer errors only: a user's mistake gets a ColoError. */
export function assert(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Error(`assertion failed: ${message}`);
}
