// What a cluster offers on its ports: HTTP routes, metrics, listings, settings and functions.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import { expect, onTestFinished } from 'vitest';
import { RELEASE_DIR, shapeOf } from './facts.ts';

const LISTINGS = `DATABASES, SCHEMAS, BACKENDS, FRONTENDS, WARNINGS, ERRORS, CATALOGS, PROCESSLIST, FULL PROCESSLIST,
  FRONTEND CONFIG, CATALOG RECYCLE BIN, ENGINES, STORAGE ENGINES, CHARSET, CHARACTER SET, COLLATION, PLUGINS, STATUS,
  SESSION STATUS, GLOBAL STATUS, VARIABLES, SESSION VARIABLES, GLOBAL VARIABLES, TABLES, FULL TABLES, TABLE STATUS,
  TRIGGERS, FULL TRIGGERS, EVENTS, PROCEDURE STATUS, FUNCTION STATUS, COLUMNS FROM t, FIELDS FROM t,
  FULL COLUMNS FROM t, FULL FIELDS FROM t, INDEX FROM t, INDEXES FROM t, KEYS FROM t, TABLETS FROM t, PARTITIONS FROM t,
  DATA SKEW FROM t, REPLICA STATUS FROM t, REPLICA DISTRIBUTION FROM t, CREATE TABLE t, CREATE VIEW v,
  CREATE DATABASE listings, PROC '/', PROC '/backends', PROC '/frontends', PROC '/colocation_group'`.split(/,\s+/);

const SYSTEM_TABLES = `character_sets collations column_privileges columns engines events key_column_usage parameters
  partitions referential_constraints routines schema_privileges schemata statistics table_constraints table_privileges
  tables triggers user_privileges views`.split(/\s+/);

/** A connection to a new database, with a table `t` in a group and a view `v`. */
async function connect({ host, queryPort }, database) {
  const connection = await mysql.createConnection({ host, port: queryPort, user: 'root', multipleStatements: true });
  onTestFinished(() => connection.destroy());
  await connection.query(`CREATE DATABASE ${database}; USE ${database};
    CREATE TABLE t (k INT NOT NULL) DISTRIBUTED BY HASH(k) BUCKETS 1
      PROPERTIES ("replication_num" = "1", "colocate_with" = "${database}");
    CREATE VIEW v AS SELECT k FROM t; INSERT INTO t VALUES (1)`);
  const rows = async (sql) => (await connection.query(sql))[0];
  const group = (await rows("SHOW PROC '/colocation_group'")).find(({ GroupName }) => GroupName.endsWith(database));
  return {
    rows,
    columns: async (sql) => (await connection.query(sql))[1].map(({ name }) => name),
    groupId: group.GroupId,
  };
}

export async function listings(cluster) {
  const { rows, columns, groupId } = await connect(cluster, 'listings');
  const facts = [];
  // Programs read these by position too, so a new column may only come last.
  const ordered = [...LISTINGS.map((subject) => `SHOW ${subject}`), 'DESC t', 'EXPLAIN SELECT k FROM t'];
  for (const sql of [...ordered, `SHOW PROC '/colocation_group/${groupId}'`])
    for (const [index, name] of (await columns(sql)).entries())
      facts.push(`${sql.replace(groupId, 'ID')} has column ${index + 1}: ${name}`);
  for (const table of SYSTEM_TABLES)
    for (const name of await columns(`SELECT * FROM information_schema.${table}`))
      facts.push(`information_schema.${table} has the column ${name}`);
  for (const sql of ['SHOW SESSION STATUS', 'SHOW GLOBAL STATUS'])
    for (const { Variable_name } of await rows(sql)) facts.push(`${sql} has the row ${Variable_name}`);
  const [{ Status }] = await rows('SHOW BACKENDS');
  return [...facts, ...shapeOf('the Status of SHOW BACKENDS', JSON.parse(Status))];
}

export async function settings(cluster) {
  const { rows } = await connect(cluster, 'settings');
  const facts = [];
  for (const { Key, Value } of await rows('SHOW FRONTEND CONFIG')) {
    await rows(`ADMIN SET FRONTEND CONFIG ("${Key}" = "${Value}")`);
    facts.push(`the library's config ${Key} is ${Value}`);
  }
  for (const { Variable_name: name, Value } of await rows('SHOW VARIABLES')) {
    await rows(`SET ${name} = '${Value}'`);
    facts.push(`the variable ${name} is '${Value.replace(/^Colo .*/, 'Colo VERSION')}'`);
  }
  const others = {
    colo_join_strategy: ['auto', 'bucket_shuffle', 'broadcast', 'shuffle'],
    runtime_filter_mode: ['GLOBAL', 'LOCAL', 'OFF'],
    exec_mem_limit: ['1g'],
    tx_isolation: ['READ-COMMITTED'],
    tx_read_only: ['false'],
  };
  for (const [name, values] of Object.entries(others))
    for (const value of values) {
      await rows(`SET ${name} = '${value}'`);
      facts.push(`the variable ${name} takes '${value}'`);
    }
  return facts;
}

/** No statement lists the functions, so each is called with each number of arguments that it takes, up to three. */
export async function functions(cluster) {
  const { rows } = await connect(cluster, 'functions');
  const calls = readFileSync(join(RELEASE_DIR, 'functions.txt'), 'utf8').trim().split(/\r?\n/);
  for (const call of calls) await expect(rows(`SELECT ${call} FROM t`), call).resolves.toHaveLength(1);
  return calls;
}

function metricFacts(node, text) {
  const types = [...text.matchAll(/^# TYPE (\w+) (\w+)$/gm)].map(([, name, type]) => `${name} is a ${type}`);
  const labels = [...text.matchAll(/^(\w+)\{(.*)\}/gm)].flatMap(([, name, pairs]) =>
    // Which peers a node has talked to, and about what, depends on where the buckets lie.
    pairs.split(',').map((pair) => `${name} has ${/^(peer|kind)=/.test(pair) ? pair.split('=')[0] : pair}`),
  );
  return [...types, ...labels].map((fact) => `${node} metric ${fact}`);
}

export async function routes(cluster) {
  const { rows, groupId } = await connect(cluster, 'routes');
  const [{ BackendId }] = await rows('SHOW TABLETS FROM t');
  const { HttpPort } = (await rows('SHOW BACKENDS')).find((backend) => backend.BackendId === BackendId);
  const ports = { FE: cluster.httpPort, BE: HttpPort };
  const facts = [];
  const request = async (node, method, target, { note = '', headers, body } = {}) => {
    const name = `${node} ${method} ${target.split('?')[0]}${note}`;
    const response = await fetch(`http://${cluster.host}:${ports[node]}${target}`, {
      method,
      headers: { authorization: `Basic ${btoa('root:')}`, ...headers },
      body,
    });
    const type = response.headers.get('content-type').split(';')[0];
    const reply = await (type === 'application/json' ? response.json() : response.text());
    facts.push(`${name} answers ${response.status} in ${type}`);
    if (type === 'application/json') facts.push(...shapeOf(name, reply));
    if (reply.Status) facts.push(`${name} has the Status ${reply.Status}`);
    return reply;
  };

  for (const node of ['FE', 'BE']) {
    const load = (note, label, body) =>
      request(node, 'PUT', '/api/routes/t/_stream_load', { note, headers: { label: node + label }, body });
    await load('', 'good', '1\n');
    await load(' again', 'good', '1\n');
    const { ErrorURL } = await load(' of a bad row', 'bad', 'x\n');
    const { pathname, search } = new URL(ErrorURL);
    await request(node, 'GET', pathname + search);
    await request(node, 'GET', '/api/health');
    await request(node, 'GET', '/nonsense');
    facts.push(...metricFacts(node, await request(node, 'GET', '/metrics')));
  }
  const ids = `?db_id=${groupId.replace('.', '&group_id=')}`;
  await request('FE', 'GET', '/');
  await request('FE', 'POST', `/api/colocate/group_stable${ids}`);
  await request('FE', 'GET', '/api/colocate');
  await request('FE', 'DELETE', `/api/colocate/group_stable${ids}`);
  await request('FE', 'POST', `/api/colocate/bucketseq${ids}`, { body: `[[${BackendId}]]` });
  await request('FE', 'POST', `/api/colocate/bucketseq${ids}`, { note: ' of a bad sequence', body: '[]' });
  // The mark lasts for one check only, so the list of unstable groups may be empty again.
  return facts.filter((fact) => !fact.includes('unstableGroupIds[]'));
}
