// The console's Design page, and the reports that `--html` writes, in a real browser.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { range } from '#shared/collections';
import { formatBytes } from '#shared/values/format';
import { chromiumPath, launchChromium } from '../support/chromium.ts';
import { table, useCluster } from '../support/cluster.ts';
import { flagsOf, randomWorkload, writeInputs } from '../support/design.ts';
import { colo, isRunning, temporaryDir } from '../support/processes.ts';

const shopFile = (name) => fileURLToPath(new URL(`../../examples/shop/${name}`, import.meta.url));
const SHOP = { schema: shopFile('schema.sql'), queries: shopFile('queries.sql') };

const MARKUP = '</script><!--<img src=x onerror=alert(1)>';
const MARKED = {
  'schema.sql': `-- rows: 9M
CREATE TABLE \`${MARKUP}\` (id BIGINT, \`<i>k\` BIGINT) DISTRIBUTED BY HASH(id) BUCKETS 6 PROPERTIES ("colocate_with" = "<img src=g>");
-- rows: 5M
CREATE TABLE t (id BIGINT, s VARCHAR(99)) DISTRIBUTED BY HASH(s) BUCKETS 6;
ALTER TABLE t MODIFY COLUMN s SET STATS ('row_count' = '5000000', 'ndv' = '900', 'hot_values' = '<img src=h> :0.6');`,
  'queries.sql': `-- weight: 50
SELECT '${MARKUP}', max(s) FROM \`${MARKUP}\` a JOIN t ON a.\`<i>k\` = t.id;
SELECT \`<img src=c>\` FROM t;`,
};

describe.skipIf(!chromiumPath)('design in a browser', () => {
  const cluster = useCluster({ backends: 3 });
  let browser;
  let page;
  let origin;
  const problems = [];

  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const card = (name) => page.getByRole('region', { name, exact: true });
  const field = (name) => page.getByLabel(name, { exact: true });
  const show = (name) => page.getByRole('tab', { name }).click();
  const textOf = (locator) => expect.poll(async () => (await locator.allInnerTexts()).join('\n').replace(/\s+/g, ' '));
  const tile = (title) => page.locator('.tiles > div').filter({ hasText: title }).locator('dd');
  const edge = (tables) => page.getByRole('button', { name: `Joins of ${tables}` });
  const finished = () => page.getByRole('progressbar').waitFor({ state: 'detached' });
  const post = (task, body, signal) =>
    fetch(`${origin}/api/console/design/${task}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal,
    });

  async function showText() {
    if (await page.getByRole('button', { name: 'Edit the text' }).isVisible()) await press('Edit the text');
  }

  async function openFiles({ schema, queries }) {
    await showText();
    for (const [label, path] of [
      ['Schema', schema],
      ['Queries', queries],
    ]) {
      const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press(`Open files of ${label}`)]);
      await chooser.setFiles(path);
      await textOf(field(label)).toContain(readFileSync(path, 'utf8').split('\n')[1].replace(/\s+/g, ' '));
    }
  }

  async function draw(files) {
    await openFiles(files);
    await press('Draw the layout');
    await card('Graph of joins').waitFor();
    await finished();
  }

  async function download(name) {
    const [file] = await Promise.all([page.waitForEvent('download'), press(`Download ${name}`)]);
    return readFileSync(await file.path(), 'utf8');
  }

  /** Nothing is wider than a phone, and no amount of bytes is without its label. */
  async function expectSound() {
    await page.setViewportSize({ width: 390, height: 800 });
    await expect.poll(() => page.locator('main').evaluate((main) => main.scrollWidth)).toBe(390);
    await page.setViewportSize({ width: 1280, height: 800 });
    const unlabelled = await page.locator('main').evaluate((main) =>
      [...main.querySelectorAll('*')]
        .filter((one) => !one.firstElementChild && /^[\d.]+ [KMGT]?B$/.test(one.textContent))
        .filter((one) => !/measured|forecast|guessed/.test(one.parentElement.textContent))
        .map((one) => one.outerHTML),
    );
    expect(unlabelled).toEqual([]);
  }

  async function expectOnlyText(...texts) {
    for (const text of texts) await textOf(page.locator('main')).toContain(text);
    expect(await page.locator('main :is(img, script), main i:not(.table-box > i, .track > i)').count()).toBe(0);
    await expectSound();
  }

  beforeAll(async () => {
    origin = `http://127.0.0.1:${cluster.endpoint.httpPort}`;
    browser = await launchChromium();
    page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('dialog', (dialog) => problems.push(`A dialog: ${dialog.message()}`));
    page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
    page.on(
      'request',
      (request) =>
        [origin, 'file:', 'blob:'].some((start) => request.url().startsWith(start)) || problems.push(request.url()),
    );
    await page.goto(`${origin}/#design`);
  });
  afterEach(() => expect(problems.splice(0)).toEqual([]));
  afterAll(() => browser?.close());

  test('says where pasted text is wrong, and an example does not destroy that text', async () => {
    await field('Schema').fill('CREATE TABLE t (k INT);\nCREATE TABLE u (k,');
    await press('Draw the layout');
    await textOf(page.getByRole('alert')).toContain('schema.sql, line 2: Syntax error');
    await press('Try an example');
    await textOf(tile('Colocated joins')).toContain('0 of 2');
    await page.reload();
    await press('Bring back the earlier text');
    await textOf(field('Schema')).toContain('CREATE TABLE u (k,');
    expect(await card('Graph of joins').count()).toBe(0);
  });

  test('draws the tables and groups of a schema without queries, and says how to add some', async () => {
    await field('Schema').fill(readFileSync(SHOP.schema, 'utf8'));
    await press('Draw the layout');
    await textOf(page.locator('.enclosure')).toBe('Group sales');
    expect(await page.locator('.table-box').count()).toBe(3);
    await field('Table customers').click();
    await field('Buckets').fill('8');
    await textOf(tile('Cost of the new layout')).toContain('rewrites');
    expect(await page.getByRole('main').innerText()).not.toMatch(/Moved in a run|gain/);
    await field('Buckets').fill('1');
    await textOf(card('Details')).toContain('It has one bucket');
    await finished();
    await press('Reset');
    await show('Advice');
    await textOf(page.getByRole('status')).toContain('There are no queries');
    await press('Add queries');
    await field('Queries').waitFor();
  });

  test('draws groups as enclosures, and joins as edges with a reason and a fix', async () => {
    await draw(SHOP);
    const [group, items, customers] = await Promise.all(
      [page.locator('.enclosure'), field('Table order_items'), field('Table customers')].map((one) =>
        one.boundingBox(),
      ),
    );
    const isEnclosed = ({ x, y }) =>
      x > group.x && x < group.x + group.width && y > group.y && y < group.y + group.height;
    expect([items, customers].map(isEnclosed)).toEqual([true, false]);
    const [thick, thin] = await page
      .locator('.join-graph path')
      .evaluateAll((paths) => paths.map((one) => one.getAttribute('stroke-width')).sort((a, b) => b - a));
    expect(thick / thin).toBeGreaterThan(4);

    await edge('order_items and orders').click();
    await page.getByText('The statements of the fix').click();
    await textOf(card('Details')).toMatch(
      /BROADCAST [\d.]+ MB forecast.*Reason .*lacks order_items.item_id = orders.order_id Fix rebuild order_items.*rewrites [\d.]+ KB guessed.*CREATE TABLE/,
    );
    await expectSound();

    await page.setViewportSize({ width: 390, height: 800 });
    await textOf(card('Joins')).toContain('larger than its frame');
    await field('Shrink to fit').check();
    await expect.poll(() => card('Graph of joins').evaluate((one) => one.scrollWidth - one.clientWidth)).toBe(0);
    await field('Shrink to fit').uncheck();
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  test('shows who gains and loses by another key, and its DDL is what the command advises', async () => {
    await field('Table order_items').click();
    await field('Key').selectOption('order_id bigint');
    await textOf(field('Effects')).toMatch(
      /^loses queries.sql:16 reads every bucket of order_items.* gains queries.sql:5 /,
    );
    await textOf(edge('order_items and orders')).toBe('0 B forecast');
    await expectSound();

    const [out, migration] = ['advised.sql', 'migration.sql'].map((name) => join(temporaryDir(), name));
    const { shuffleBytes } = JSON.parse(
      (await colo(['advise', ...flagsOf({ ...SHOP, out, migration }), '--json'])).stdout,
    );
    await textOf(tile('Moved in a run')).toBe(
      `${formatBytes(shuffleBytes.after)} guessed before: ${formatBytes(shuffleBytes.before)} guessed`,
    );
    expect(await download('schema.sql')).toBe(readFileSync(out, 'utf8'));
    const statementsOf = (text) => text.replace(/^--.*\n/gm, '');
    expect(statementsOf(await download('migration.sql'))).toBe(statementsOf(readFileSync(migration, 'utf8')));
  });

  test('changes buckets for a whole group, a group, and the backends, and keeps that over a reload', async () => {
    await field('Buckets').fill('24');
    await textOf(field('Table orders')).toContain('× 24');
    await field('Group').selectOption('(a new group)');
    await textOf(page.locator('.enclosure')).toMatch(/by_order_id.*sales/);
    await textOf(tile('Colocated joins')).toMatch(/^0 of 2/);
    await press('Undo');
    await field('Backends').fill('12');
    await textOf(tile('Queries that gain')).toContain('on 12 backends against 3');
    await textOf(card('Queries').getByRole('listitem', { name: 'queries.sql:11' })).toContain('loses');
    await page.reload();
    await textOf(tile('Queries that gain')).toContain('on 12 backends against 3');
    await textOf(tile('Colocated joins')).toMatch(/^1 of 2/);
  });

  test('keeps the changes when the schema is edited, and refuses fewer backends than replicas', async () => {
    await showText();
    await field('Schema').click();
    await page.keyboard.press('Control+End');
    await page.keyboard.insertText('\nCREATE TABLE spare (k INT) PROPERTIES ("replication_num" = "3");');
    await press('Draw the layout');
    await textOf(field('Table spare')).toContain('RANDOM');
    await textOf(tile('Queries that gain')).toContain('on 12 backends against 3');
    await textOf(tile('Colocated joins')).toMatch(/^1 of 2/);
    await field('Backends').fill('2');
    await textOf(page.getByRole('status')).toContain('has 3 replicas, which 2 backends could not hold');
    await field('Backends').fill('12');
    await textOf(page.getByRole('main')).not.toContain('could not hold');
  });

  test('refuses a layout that Doris would refuse, and does not pass the last figures off as its own', async () => {
    await field('Table order_items').click();
    await field('Key').selectOption('product_id int');
    await textOf(page.getByRole('alert')).toContain('order_items cannot be in group sales with orders');
    await textOf(page.getByRole('status')).toContain('The figures are from before your latest change');
    expect(await page.getByRole('button', { name: 'Download schema.sql' }).isDisabled()).toBe(true);
    await press('Reset');
    await textOf(field('Table order_items')).toContain('item_id × 12');
  });

  test('shows advice as before and after with its cost, and forecasts other backends', async () => {
    await show('Advice');
    await press('Ask for advice');
    await textOf(card('Changes')).toMatch(
      /order_items Before HASH\(item_id\).* After HASH\(order_id\).*Cost, once: rewrites [\d.]+ KB guessed .* saves [\d.]+ MB guessed/,
    );
    await textOf(card('Traded away')).toContain('queries.sql:16 reads every bucket');
    await textOf(edge('order_items and orders')).toBe('0 B forecast');
    await field('Layout').selectOption('Before');
    await textOf(edge('order_items and orders')).toMatch(/MB forecast/);
    await expectSound();
    await press('Try this layout');
    await textOf(field('Table order_items')).toContain('order_id × 12');

    await show('Forecast');
    await press('Forecast it');
    await textOf(card('Forecast of adding 1 backend, from 3 backends to 4')).toMatch(
      /4 new.*sales copies [\d.]+ KB guessed/,
    );
    await textOf(card('Queries during the change')).toContain('1 of 1 now, 0 of 1 meanwhile, 1 of 1 afterwards');
    await expectSound();
    await field('Then lose').fill('1');
    await textOf(page.getByRole('status')).toContain('from before your latest change');
    await press('Forecast it');
    await textOf(page.getByRole('alert')).toContain('every replica of some buckets is lost');
  });

  test("takes a database with its History, as `colo capture` does, and with its buckets' real rows", async () => {
    const db = await cluster.fresh();
    const joinOn = (least) => `SELECT sum(v.n) FROM visits v JOIN users u ON v.user_id = u.id WHERE u.score > ${least}`;
    await db.run(
      table('visits', 'user_id INT, n INT, city VARCHAR(9)'),
      table('users', 'id INT, score INT'),
      'CREATE VIEW busy AS SELECT user_id FROM visits WHERE n > 5',
      `INSERT INTO visits VALUES ${range(2000).map((n) => `(${n % 2 === 0 ? 7 : n % 500}, ${n}, 'c${n % 3}')`)}`,
      `INSERT INTO users VALUES ${range(500).map((id) => `(${id}, ${id})`)}`,
      `ANALYZE DATABASE ${db.name}`,
      ...[1, 2].map(joinOn),
      'SELECT count(*) FROM busy',
    );
    await db.prepared('SELECT 1', joinOn('?'), [3]);
    await showText();
    await field('Database').selectOption(db.name);
    await press('Take it and its History');
    await textOf(card('Queries')).toMatch(/weight 3, 0 of 1 colocated.*FROM busy/);

    const dir = temporaryDir();
    const { queryPort, httpPort } = cluster.endpoint;
    await colo(['capture', db.name, dir, '--query-port', String(queryPort), '--http-port', String(httpPort)]);
    const checked = await colo([
      'check',
      '--json',
      ...flagsOf({ schema: join(dir, 'schema.sql'), queries: join(dir, 'queries.sql') }),
    ]);
    const [{ bytes }] = JSON.parse(checked.stdout).queries.flatMap(({ joins }) => joins);
    await textOf(edge('users and visits')).toBe(`${formatBytes(3 * bytes)} forecast`);

    await show('Skew');
    const visits = page.getByRole('listitem', { name: 'visits' });
    await textOf(visits).toMatch(/Skewed The largest bucket is [\d.]+ times the mean measured hottest: 7/);
    const stored = (await db.query('SHOW DATA SKEW FROM visits')).map(({ AvgRowCount }) => Number(AvgRowCount));
    expect(await visits.locator('rect title').allTextContents()).toEqual(
      stored.map((rows, bucket) => `Bucket ${bucket}: ${rows.toLocaleString('en-US')} rows (measured)`),
    );
    await expectSound();

    // Under another key, those rows are no measurement any more.
    await show('Layout');
    await field('Table visits').click();
    await field('Key').selectOption('city varchar(9)');
    await textOf(card('Details')).toMatch(/times the mean forecast.*too few values/);
  });

  test('shows names, values and errors as text', async () => {
    await draw(writeInputs(MARKED));
    await edge(MARKUP).click();
    await page.getByText('The statements of the fix').click();
    await card('Queries').getByText('queries.sql:2').click();
    await expectOnlyText(`${MARKUP}.<i>k`, 'Group <img src=g>', `SELECT '${MARKUP}'`, "Unknown column '<img src=c>'");
    await show('Skew');
    await expectOnlyText('hottest: "<img src=h>"');
  });

  describe('with 150 tables', () => {
    const files = randomWorkload(1, 150, 100);

    test('draws the heaviest edges at a legible size with nothing on top of another, and finds any table', async () => {
      await draw(writeInputs(files));
      await textOf(card('Joins')).toMatch(/of 150 tables and 12 of \d+ edges/);
      await field('Draw').selectOption('48 edges');
      await expect.poll(() => page.locator('.edge-label').count()).toBe(48);
      const boxes = await page
        .locator('.table-box, .edge-label')
        .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
      const overlaps = (a, b) =>
        a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      expect(boxes.filter((box) => box.height < 23 || boxes.some((other) => overlaps(box, other)))).toEqual([]);
      await field('Around').selectOption('t149');
      await textOf(card('Details').getByRole('heading')).toBe('t149');
      expect(await field('Table t149').getAttribute('aria-pressed')).toBe('true');
      await expectSound();
    });

    test('shows the progress of advice while the FE answers others, and cancels it', async () => {
      const db = await cluster.connect();
      await show('Advice');
      await press('Ask for advice');
      await textOf(page.locator('.design-progress')).toMatch(/Planning the queries: \d+ of 100|Costing other layouts/);
      expect(await db.value('SELECT 1 + 1')).toBe('2');
      await press('Cancel');
      await textOf(page.getByRole('status')).toBe('It was cancelled.');
      await field('Backends').fill('4');
      await show('Layout');
      await textOf(tile('Queries that gain')).toContain('on 4 backends against 3');
      await finished();
    });

    const source = Object.fromEntries(
      ['schema', 'queries'].map((name) => [name, [{ name, text: files[`${name}.sql`] }]]),
    );
    const workerIds = () =>
      readFileSync(`/proc/${cluster.frontendPid}/task/${cluster.frontendPid}/children`, 'utf8')
        .split(' ')
        .filter(Boolean)
        .map(Number);

    test.skipIf(!existsSync('/proc/thread-self/children'))(
      'cancelled work frees its process, and one that dies ends nothing else',
      async () => {
        /** Once a process has begun it. */
        const startAdvice = async (signal) => {
          const reader = (await post('advice', { source }, signal)).body
            .pipeThrough(new TextDecoderStream())
            .getReader();
          let text = '';
          const readUntil = async (wanted) => {
            while (!wanted.test(text)) text += (await reader.read()).value ?? expect.unreachable(text);
          };
          await readUntil(/Planning|Costing/);
          return readUntil;
        };
        const before = workerIds();
        for (const _ of range(3)) {
          const gone = new AbortController();
          await startAdvice(gone.signal);
          gone.abort();
          // The FE has seen the connection close by the time that it has answered on another.
          await fetch(`${origin}/api/health`);
        }
        const readUntil = await startAdvice();
        expect(workerIds().length).toBeLessThanOrEqual(before.length + 1);
        for (const pid of workerIds()) process.kill(pid, 'SIGKILL');
        await readUntil(/The process that did the work has ended/);
        await expect.poll(() => before.some(isRunning)).toBe(false);
        expect(await (await post('layout', { source: { schema: [] } })).text()).toContain('The schema must be a list');
      },
    );
  });

  test('takes a schema of more than a megabyte, and answers a bad request with its reason', async () => {
    const text = `/* ${'x'.repeat(2 ** 21)} */ CREATE TABLE t (k INT); SELECT * FROM t`;
    const source = { schema: [{ name: 's', text }], queries: [{ name: 'q', text: '' }] };
    for (const [task, body, answer] of [
      ['layout', { source }, '{"result":'],
      [
        'layout',
        { source, edits: { backends: 0.5 } },
        'The number of backends must be a whole number from 1 to 10,000',
      ],
      ['layout', { source, edits: { layouts: { t: { columns: 'k' } } } }, 'A key must be a list of columns'],
      [
        'forecast',
        { source, change: { toBackends: 2, lose: 2 } },
        'backends that die must be a whole number from 0 to 1',
      ],
      ['take', { database: 'nowhere' }, "Unknown database 'nowhere'"],
      ['constructor', {}, 'The task must be'],
    ])
      expect(await (await post(task, body)).text()).toContain(answer);
  });

  test.each([
    ['check', [], ['Failed', 'Group <img src=g>', 'hottest: "<img src=h>"', "Unknown column '<img src=c>'"]],
    ['advise', [], ['Before HASH(id) BUCKETS 6, group <img src=g>', 'After HASH(<i>k)', 'Cost, once: rewrites']],
    [
      'forecast',
      ['--to-backends', '4'],
      ['Forecast of adding 1 backend', '<img src=g> copies', 'Queries during the change'],
    ],
  ])('colo %s --html writes the same pictures as one file, with names as text', async (command, flags, texts) => {
    const html = join(temporaryDir(), 'report.html');
    await colo([command, ...flagsOf({ ...writeInputs(MARKED), html }), ...flags]);
    await page.goto(pathToFileURL(html).href);
    await edge(MARKUP).click();
    await textOf(card('Details')).toContain(`${MARKUP}.<i>k`);
    await expectOnlyText(...texts);
    if (command === 'advise') expect(await download('advised.sql')).toContain('HASH(`<i>k`)');
    if (command !== 'check') return;
    const plain = await browser.newPage({ javaScriptEnabled: false });
    await plain.goto(page.url());
    expect(await plain.locator('main').innerText()).toContain(`${MARKUP}.<i>k`);
    expect(await plain.locator('img').count()).toBe(0);
    await plain.close();
  });
});
