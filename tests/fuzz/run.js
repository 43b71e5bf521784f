// node tests/fuzz/run.js TARGET SEED COUNT: feeds damaged inputs to one decoder of the build, and prints how they fared.
import { deepStrictEqual } from 'node:assert';
import { Memory, Scope } from '#be/engine/memory';
import { MemoryBudget } from '#be/engine/memory-budget';
import { readValues } from '#be/engine/values';
import { BadRowLog } from '#be/load/bad-rows';
import { csvScanner } from '#be/load/csv-scanner';
import { jsonScanner } from '#be/load/json-scanner';
import { RecordReader } from '#be/load/record-reader';
import { CsvScanner } from '#client/load/csv-scanner';
import { JsonKeys, JsonScanner } from '#client/load/json-scanner';
import { nothingExpanded, rootContext } from '#compiler/bind/environment';
import { Columns } from '#compiler/logical/builders';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { readLogin } from '#fe/mysql/handshake';
import { PacketSplitter, PayloadReader } from '#fe/mysql/packets';
import { PreparedStatement } from '#fe/mysql/prepared';
import { seededRandom } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { literal } from '#shared/plan/expr';
import { decode, encode } from '#shared/rpc/codec';
import { INT, STRING } from '#shared/types';
import * as inputs from './inputs.js';

const { chunksOf, mutatedBytes, packet, pick } = inputs;
const [name, seed, count] = process.argv.slice(2);
const random = seededRandom(Number(seed));
const mutatedSql = inputs.sqlMutator(random, inputs.STATEMENTS);
const memory = new Memory();

function readPackets(stream) {
  const splitter = new PacketSplitter(64 * 1024);
  const statement = new PreparedStatement(
    inputs.PREPARED_SQL,
    rootContext({
      columns: new Columns(),
      expanded: nothingExpanded(),
      notes: { warnings: [], fromLists: [] },
      settings: {},
      variable: () => literal('', STRING),
    }),
  );
  for (const { payload } of chunksOf(random, stream).flatMap((chunk) => splitter.push(chunk))) {
    if (payload[0] === inputs.EXECUTE[0]) statement.bind(new PayloadReader(payload.subarray(5)));
    else readLogin(payload);
  }
}

function readMessage(message) {
  try {
    decode(message);
  } catch (error) {
    // A socket closes on any error of its decoder.
    throw refused(error.message);
  } finally {
    // One decoder serves all the sockets of a process.
    const next = pick(random, inputs.ENVELOPES);
    deepStrictEqual(encode(decode(Buffer.from(encode(next)))), encode(next));
  }
}

function readBody(body, scannerOf) {
  const names = ['k', 'name', 'note'];
  const columns = ['line', ...names].map((name, id) => ({ kind: 'column', id, name, type: id === 0 ? INT : STRING }));
  const scope = new Scope(memory, new MemoryBudget(64 * 2 ** 20));
  try {
    const reader = new RecordReader(scope, columns, scannerOf(scope, names), new BadRowLog());
    for (const chunk of [...chunksOf(random, body), null])
      for (const batch of reader.read(chunk))
        for (const vector of batch.columns(columns)) readValues(memory, vector, batch.count);
  } finally {
    scope.dispose();
  }
}

const csvFormat = () => ({
  columnSeparator: Buffer.from(pick(random, [',', ',', '\t', '",'])),
  lineDelimiter: Buffer.from(pick(random, ['\n', '\n', '\r\n', ',"'])),
  enclose: pick(random, [34, 34, undefined, 92]),
  escape: pick(random, [92, undefined, 34]),
  trimDoubleQuotes: random() < 0.5,
  skipLines: pick(random, [0, 1, 3]),
  header: pick(random, [undefined, 'checked']),
});

const dialect = () => ({
  separator: pick(random, [',', ',', '\t', ' ']),
  quote: pick(random, ['"', '"', '']),
  escape: pick(random, ['\\', undefined]),
  trim: pick(random, ['none', 'leading', 'both']),
});

function readText(bytes, scanner) {
  for (const chunk of [...chunksOf(random, bytes.toString()), null]) scanner.scan(chunk);
}

function damagedPackets() {
  const payload = pick(random, [inputs.LOGIN, inputs.EXECUTE]);
  return random() < 0.8 ? packet(mutatedBytes(random, payload)) : mutatedBytes(random, packet(payload));
}

const [csv, json] = [inputs.CSV, inputs.JSON_LINES].map((valid) => () => mutatedBytes(random, valid));
const jsonLayout = () => ({ layout: pick(random, ['lines', 'objects', 'array']) });

/** How to make an input, and how to read it. */
const TARGETS = {
  sql: [() => mutatedSql(pick(random, inputs.STATEMENTS)), (sql) => parseStatements(sql)],
  mysql: [damagedPackets, readPackets],
  rpc: [() => mutatedBytes(random, encode(pick(random, inputs.ENVELOPES))), readMessage],
  'be-csv': [csv, (body) => readBody(body, (scope, names) => csvScanner(scope, csvFormat(), names))],
  'be-json': [
    json,
    (body) => readBody(body, (scope, names) => jsonScanner(scope, jsonLayout(), names, [null, 'x', null])),
  ],
  'cli-csv': [csv, (text) => readText(text, new CsvScanner('file', dialect()))],
  'cli-json': [
    json,
    (text) => readText(text, new JsonScanner('file', pick(random, ['lines', 'sequence', 'array']), new JsonKeys())),
  ],
};

const [make, read] = TARGETS[name];
const tally = { accepted: 0, refused: 0 };
for (let index = 0; index < Number(count); index++) {
  const input = make();
  try {
    read(input);
    tally.accepted++;
  } catch (error) {
    if (!(error instanceof ColoError)) throw new Error(`Input ${index}: ${JSON.stringify(input)}`, { cause: error });
    tally.refused++;
  }
}
console.log(JSON.stringify({ ...tally, peakMegabytes: process.resourceUsage().maxRSS >> 10 }));
