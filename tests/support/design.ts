// The design tools on a cluster that a test file shares, and random workloads for them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { range, seededRandom } from '#shared/collections';
import { ClusterWithFiles } from '../../dist/cli/src/design/cluster.js';
import { readInputs } from '../../dist/cli/src/design/files.js';
import { temporaryDir } from './processes.ts';

/** Writes `schema.sql`, `queries.sql` or `queries/`, and perhaps `data/`, and gives the options that name them. */
export function writeInputs(files) {
  const dir = temporaryDir();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  const hasData = Object.keys(files).some((path) => path.startsWith('data/'));
  const queries = join(dir, 'queries.sql' in files ? 'queries.sql' : 'queries');
  return { schema: join(dir, 'schema.sql'), queries, ...(hasData && { data: join(dir, 'data') }) };
}

export const flagsOf = (options) => Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);

/** The workload, and `cluster` as its measuring cluster if there is data. */
export function inputsOn(cluster, options) {
  const backends = cluster.backends.length;
  const { workload } = readInputs({ backends, ...options });
  return [workload, options.data && new ClusterWithFiles(cluster.endpoint, backends, options.data)];
}

export const csv = (header, count, cellsOf) => [header, ...range(count).map((row) => cellsOf(row).join())].join('\n');

/** Each table refers to up to three others, and each query follows a few of those references. */
export function randomWorkload(seed, tableCount, queryCount) {
  const random = seededRandom(seed);
  const below = (count) => Math.floor(random() * count);
  const references = range(tableCount).flatMap((from) =>
    range(from === 0 ? 0 : 1 + below(3)).map((column) => ({ from, column, to: below(from) })),
  );
  const schema = range(tableCount).map(
    (index) => `-- rows: ${Math.round(10 ** (4 + 3 * random()))}
CREATE TABLE t${index} (id BIGINT, r0 BIGINT, r1 BIGINT, r2 BIGINT, note VARCHAR(40))
DISTRIBUTED BY ${['RANDOM', 'HASH(id)', 'HASH(note)'][below(3)]} BUCKETS 3 PROPERTIES ("replication_num" = "1");`,
  );
  const queries = range(queryCount).map(() => {
    const read = [below(tableCount)];
    let from = `t${read[0]}`;
    for (let joins = 1 + below(3); joins > 0; joins--) {
      const open = references.filter((one) => read.includes(one.from) !== read.includes(one.to));
      const next = open[below(open.length)];
      if (!next) break;
      read.push(read.includes(next.from) ? next.to : next.from);
      from += ` ${random() < 0.2 ? 'LEFT ' : ''}JOIN t${read.at(-1)} ON t${next.from}.r${next.column} = t${next.to}.id`;
    }
    return `-- weight: ${1 + below(20)}\nSELECT ${read.map((index) => `max(t${index}.note)`).join(', ')} FROM ${from};`;
  });
  return { 'schema.sql': schema.join('\n'), 'queries.sql': queries.join('\n') };
}
