/** Picks a load's rows and fields out of JSON objects, by `json_root` and `jsonpaths`. */
import { chunk } from '#shared/collections';
import type { JsonFormat } from '#shared/plan/load';
import type { LoadNode } from '#shared/plan/nodes';
import { INT, STRING } from '#shared/types';
import { decodeJson, encodeJson, isJsonArray, isJsonObject, type Json, NotStorable } from '#shared/values/json';
import { findAt } from '#shared/values/json-path';
import { Batch } from '../engine/batch.ts';
import type { Arena } from '../engine/memory.ts';
import { writeValues } from '../engine/values.ts';
import type { BadRowLog } from './bad-rows.ts';
import { checkHiddenKeys } from './hidden-fields.ts';
import { batchRowsFor } from './record-reader.ts';

const MAX_QUOTED_LENGTH = 1024;

/** The text of each field, or why the row is bad. */
type Picked = readonly (string | null)[] | { readonly cause: string };

/** As the scanner gives a value that it reads itself. */
function fieldText(json: Json): string | null {
  if (json === null || typeof json === 'string') return json;
  return typeof json === 'boolean' ? String(Number(json)) : encodeJson(json)!;
}

export class JsonRows {
  readonly #node: LoadNode;
  readonly #format: JsonFormat;
  readonly #names: readonly string[];
  readonly #log: BadRowLog;

  constructor(node: LoadNode, format: JsonFormat, log: BadRowLog) {
    this.#node = node;
    this.#format = format;
    this.#names = node.output.slice(1).map(({ name }) => name);
    this.#log = log;
  }

  /** `texts` are well-formed objects, which the log has counted as one row each. */
  *batchesOf(arena: Arena, lines: readonly bigint[], texts: readonly string[]): Generator<Batch> {
    const good: { line: bigint; fields: readonly (string | null)[] }[] = [];
    for (const [index, text] of texts.entries()) {
      const line = lines[index]!;
      const rows = this.#rowsIn(text, Number(line));
      this.#log.readRows += rows.length - 1;
      for (const row of rows) {
        if ('cause' in row)
          this.#log.add(() => ({ line: Number(line), value: text.slice(0, MAX_QUOTED_LENGTH), ...row }));
        else good.push({ line, fields: row });
      }
    }
    for (const rows of chunk(good, batchRowsFor(this.#names.length))) {
      arena.reset();
      yield Batch.of(rows.length, this.#node.output, (index) =>
        writeValues(
          arena,
          index === 0 ? INT : STRING,
          rows.map(({ line, fields }) => (index === 0 ? line : fields[index - 1]!)),
        ),
      );
    }
  }

  #rowsIn(text: string, line: number): Picked[] {
    let document: Json;
    try {
      document = decodeJson(text);
    } catch (error) {
      if (error instanceof NotStorable) return [{ cause: 'the JSON is nested too deeply, or has too long a key' }];
      throw error;
    }
    const { root } = this.#format;
    const found = root ? findAt(document, root.path) : document;
    if (found === undefined) return [{ cause: 'the object has nothing at json_root' }];
    if (isJsonArray(found) && root?.isArray) return found.map((row) => this.#fieldsOf(row, line));
    if (root?.isArray) return [{ cause: 'expected a JSON array at json_root, because strip_outer_array is true' }];
    if (isJsonArray(found))
      return [{ cause: 'json_root is an array; set strip_outer_array:true to load its elements' }];
    return [this.#fieldsOf(found, line)];
  }

  #fieldsOf(row: Json, line: number): Picked {
    if (!isJsonObject(row)) return { cause: 'expected a JSON object' };
    const { paths } = this.#format;
    const found = paths ? this.#names.map((_, at) => paths[at] && findAt(row, paths[at])) : this.#byName(row, line);
    if (found.every((value) => value === undefined))
      return {
        cause: paths ? 'none of jsonpaths matches' : `the object has none of the keys ${this.#names.join(', ')}`,
      };
    const fields = found.map((value, at) => (value === undefined ? this.#node.missing[at]! : fieldText(value)));
    const isValid = fields.every((field) => field === null || field.isWellFormed());
    return isValid ? fields : { cause: 'a \\u escape is half of a surrogate pair' };
  }

  #byName(row: ReadonlyMap<string, Json>, line: number): (Json | undefined)[] {
    if (!this.#node.hasNamedFields) checkHiddenKeys(row, this.#names, line);
    const values = new Map([...row].map(([key, value]) => [key.toLowerCase(), value]));
    return this.#names.map((name) => values.get(name.toLowerCase()));
  }
}
