// The ways in which the console could mislead its user or lose their work, in a real browser. It starts on an empty
// cluster, and each test goes on from the one before.
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { range } from '#shared/collections';
import { chromiumPath, launchChromium } from '../support/chromium.ts';
import { table, useCluster } from '../support/cluster.ts';

const HTML = '<img src=x onerror=alert(1)>';

describe.skipIf(!chromiumPath)('the console', () => {
  beforeAll(() => void vi.stubEnv('COLO_PASSWORD', 'sesame'));
  afterAll(() => void vi.unstubAllEnvs());
  const cluster = useCluster({ config: { tablet_checker_interval_ms: 50 } });
  let browser;
  let page;
  let db;
  const problems = [];

  const open = (name) => page.getByRole('navigation').getByRole('link', { name }).click();
  const button = (name) => page.getByRole('button', { name, exact: true });
  const press = (name) => button(name).click();
  const card = (name) => page.getByRole('region', { name, exact: true });
  const editor = () => page.getByRole('textbox', { name: 'SQL' });
  const choose = (name, option) => page.getByLabel(name, { exact: true }).selectOption(option);
  const chosen = (name) => expect.poll(() => page.getByLabel(name, { exact: true }).locator(':checked').innerText());
  const textOf = (locator = page.getByRole('main')) =>
    expect.poll(async () => (await locator.allInnerTexts()).join('\n'), { timeout: 15_000 });
  const cells = () => textOf(card('Rows').getByRole('cell'));
  const lane = (name) => page.locator(`.lane-name[title="${name}"] + .lane .span`);

  async function submit(action = 'Run', route = 'sql') {
    const answered = page.waitForResponse(`**/api/console/${route}`);
    await press(action);
    await answered;
    await page.locator('.workbench [aria-busy="false"]').waitFor();
  }

  async function run(sql) {
    await open('Query');
    await editor().fill(sql);
    await submit();
  }

  async function applyFix() {
    await page.getByText('Preview the fix').click();
    await button('Apply the fix').click();
  }

  async function openEntry(text) {
    await open('History');
    await page.getByRole('button', { name: text }).first().click();
    await press('Open in the editor');
  }

  beforeAll(async () => {
    const origin = `http://127.0.0.1:${cluster.ports.httpPort}`;
    browser = await launchChromium();
    page = await browser.newPage({
      httpCredentials: { username: 'root', password: 'sesame', origin },
      reducedMotion: 'reduce',
    });
    page.setDefaultTimeout(15_000);
    page.on('pageerror', (error) => problems.push(error.message));
    await page.goto(origin);
  });

  afterEach(async () => {
    expect(problems.splice(0)).toEqual([]);
    expect(await page.locator('main img').count()).toBe(0);
  });
  afterAll(() => browser?.close());

  test('its example keeps the draft, and Compare takes it without repeating its writes', async () => {
    await open('Query');
    await editor().fill(`SELECT '${HTML}'`);
    await open('Cluster');
    await press('Start from an example');
    await textOf(page.locator('.replaced')).toContain(HTML);
    await open('Compare');
    await submit('Compare strategies', 'compare');
    await textOf(page.getByRole('alert')).toContain('run the script on the Query page first');
    await open('Query');
    await submit();
    await open('Compare');
    await choose('Planner', 'Doris');
    await submit('Compare strategies', 'compare');
    await textOf(card('Time and bytes')).toMatch(/All answers are equal \(4 rows\) · Doris's planner.*PARTITIONED/s);
    db = await cluster.connect('sample');
    expect(await db.value('SELECT count(*) FROM orders')).toBe('5');

    await choose('Planner', 'Colo');
    await textOf().toContain('earlier run: the planner has changed');
    await press('Bring it back');
    await textOf(editor()).toBe(`SELECT '${HTML}'`);
  });

  test('a fix is applied by itself, and only the join runs again', async () => {
    await run(`CREATE DATABASE fixes; USE fixes; ${table('a', 'k INT, v INT', { group: 'g' })}; ${table('b', 'k INT', { buckets: 5 })};
      INSERT INTO a VALUES (1, 10), (2, 20), (3, 5); INSERT INTO b VALUES (1), (2);
      SELECT count(*), sum(v) FROM a JOIN b ON a.k = b.k`);
    const draft = await editor().innerText();
    await textOf(page.getByRole('list', { name: 'Joins' })).toMatch(/Moved for this join\s+[\d.]+ K?B/);
    await applyFix();
    await textOf().toContain('The fix was applied');
    await textOf(page.getByRole('list', { name: 'Joins' })).toContain('COLOCATE');
    await cells().toBe('2\n30');
    expect(await page.getByRole('main').innerText()).not.toContain('earlier run');
    expect(await editor().innerText()).toBe(draft);
    expect(await db.lines('SHOW TABLES FROM fixes')).toEqual(['a', 'b', 'b_old']);
  });

  test('a fix that changes values says so, and one that fails leaves nothing behind', async () => {
    await run(`${table('codes', 'k VARCHAR(40)')}; INSERT INTO codes VALUES ('001'), ('${HTML}');
      SELECT count(*) FROM a JOIN codes ON a.k = codes.k`);
    await textOf(page.getByRole('list', { name: 'Joins' })).toContain("'007' becomes 7");
    await applyFix();
    await textOf(page.getByRole('alert')).toMatch(
      /The fix failed. Your tables are as they were. It has removed codes_new/,
    );
    expect(await db.lines('SHOW TABLES FROM fixes')).toEqual(['a', 'b', 'b_old', 'codes']);
    expect(await db.lines('SELECT * FROM fixes.codes ORDER BY k')).toEqual(['001', HTML]);
  });

  test('a result says where it differs from the boxes, the editor and the tables', async () => {
    const join = 'SELECT count(*) FROM a FULL JOIN b ON a.k = b.k';
    await choose('Join strategy', 'BROADCAST');
    await run(join);
    await textOf().toContain('BROADCAST was asked for, but 1 join ran otherwise');
    await open('History');
    await run(`SET colo_join_strategy = 'shuffle', colo_planner = 'doris'; ${join}`);
    await chosen('Join strategy').toBe('BROADCAST');
    await textOf().toMatch(/ran with the planner Doris.*ran with the join strategy PARTITIONED/s);
    await choose('Join strategy', 'Automatic');
    await editor().fill('SELECT 1');
    await db.query('INSERT INTO fixes.b VALUES (9)');
    await textOf().toContain("earlier run: the editor's text, the join strategy and table fixes.b have changed");
  });

  test('a result is also stale after a change of columns or of a view, and a double click runs a write once', async () => {
    await run(`${table('seen', 'k INT')}; CREATE VIEW shown AS SELECT k FROM seen; SELECT * FROM shown`);
    await db.query('ALTER VIEW fixes.shown AS SELECT k + 1 AS k FROM fixes.seen');
    await textOf().toContain('earlier run: a view has changed');
    await run('SELECT * FROM seen');
    await db.query('ALTER TABLE fixes.seen ADD COLUMN more INT');
    await textOf().toContain('earlier run: table fixes.seen has changed');

    await editor().fill('INSERT INTO seen VALUES (1, 1)');
    await submit();
    await button('Run').dispatchEvent('click', { detail: 2 });
    await run('SELECT count(*) FROM seen');
    await cells().toBe('1');
    await db.run('DROP VIEW fixes.shown', 'DROP TABLE fixes.seen FORCE');
  });

  test('an error in a selection has its place in the editor', async () => {
    await editor().fill('SELECT 1;\n\nSELECT 2; SELECT )');
    for (const _ of 'SELECT )') await page.keyboard.press('Shift+ArrowLeft');
    await press('Run (selection)');
    await textOf(page.getByRole('alert')).toContain('line 3, column 18');
  });

  test('a cancelled script says what was committed', async () => {
    await db.query(table('many', 'k INT, v INT SUM', { clauses: 'AGGREGATE KEY(k)', replicas: 3 }));
    await db.load(
      'many',
      range(20_000)
        .map((n) => `${n % 2 ? 0 : n % 2400}\t1\n`)
        .join(''),
    );
    const endless =
      'SELECT count(*) FROM sample.many a, sample.many b, sample.many c, sample.many d WHERE a.k + b.k + c.k + d.k < 0';
    await editor().fill(`INSERT INTO b VALUES (77); ${endless}; INSERT INTO b VALUES (78)`);
    await press('Run');
    await expect.poll(async () => (await db.lines('SHOW FULL PROCESSLIST')).join()).toContain(endless);
    const asksBeforeLeaving = () =>
      page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true })));
    expect(await asksBeforeLeaving()).toBe(true);
    await press('Cancel');
    await textOf().toContain('cancelled at statement 2. The statement before it ran, and is committed.');
    expect(await db.lines('SELECT k FROM fixes.b WHERE k > 70')).toEqual(['77']);
    expect(await asksBeforeLeaving()).toBe(false);
  });

  test('a History entry can be read whole, and runs again as it ran', async () => {
    const client = await cluster.connect('fixes');
    await client.prepared(
      "SET @extra = 100, colo_join_strategy = 'shuffle'",
      'SELECT sum(v) + @extra, ?\nFROM a JOIN b USING (k) WHERE k > ?',
      [HTML, 1],
    );
    await editor().fill('SELECT 42');
    await open('History');
    await page.getByRole('button', { name: 'SELECT sum(v) + @extra' }).click();
    await textOf(page.locator('.whole pre')).toBe(
      `SET @extra = 100;\nSELECT sum(v) + @extra, '${HTML}'\nFROM a JOIN b USING (k) WHERE k > 1`,
    );
    await press('Open in the editor');
    await submit();
    await cells().toBe(`120\n${HTML}`);
    await textOf(page.getByRole('list', { name: 'Joins' })).toContain('PARTITIONED');
    await applyFix();
    await chosen('Join strategy').toBe('Automatic');
    await press('Bring it back');
    await textOf(editor()).toBe('SELECT 42');
  });

  test('a statement of a dropped database runs in no other', async () => {
    await run(`CREATE DATABASE gone; USE gone; ${table('orders', 'k INT, v INT')}`);
    await run('INSERT INTO orders VALUES (55, 55)');
    await db.query('DROP DATABASE gone');
    await chosen('Database').toBe('gone (not found)');
    await submit();
    await textOf(page.getByRole('alert')).toContain("Unknown database 'gone'");
    await db.run('CREATE DATABASE gone', table('gone.orders', 'k INT, v INT'));
    await choose('Database', 'sample');
    await openEntry('INSERT INTO orders VALUES (55');
    await chosen('Database').toBe('None');
    await submit();
    await textOf(page.getByRole('alert')).toMatch(/No database/i);
    expect(await db.lines('SELECT user_id FROM orders WHERE user_id = 55 UNION ALL SELECT k FROM gone.orders')).toEqual(
      [],
    );
  });

  test('a table in no group has a map, which counts the folded rows of an AGGREGATE table', async () => {
    expect(await db.value('SELECT count(*) FROM many')).toBe('1200');
    await open('Cluster');
    const ungrouped = card('Tables in no group');
    await textOf(ungrouped).toMatch(/Fullest is bucket \d: 3\d\d rows.*sample\.many\s+by k · 1,200 stored rows/s);
    await choose('Map of', 'fixes.b_old');
    await expect.poll(() => ungrouped.locator('.band .cell').count()).toBe(5);
  });

  test('no page scrolls sideways or prints figures over each other, and a plan of five joins is whole', async () => {
    await run(
      `USE fixes; SELECT count(*) FROM a ${range(5)
        .map((n) => `JOIN a t${n} ON t${n}.k = a.v + ${n}`)
        .join(' ')}`,
    );
    await open('Compare');
    await editor().fill('SELECT count(*) FROM a JOIN b USING (k)');
    await submit('Compare strategies', 'compare');
    const overflowing = () =>
      page.evaluate(() =>
        [
          ...document.querySelectorAll(
            'html, nav, .cell, .totals span, .measure, .bars td, .history td, .plan .frame > .scroller',
          ),
        ]
          .filter((element) => element.scrollWidth > element.clientWidth + 1)
          .map((element) => element.outerHTML.slice(0, 80)),
      );
    for (const name of ['Cluster', 'Query', 'Compare', 'Drill', 'History']) {
      await open(name);
      await page
        .locator({ Query: '.operator', Compare: '.bars', History: '.sql' }[name] ?? '.band')
        .first()
        .waitFor();
      for (const width of [1280, 640, 390]) {
        await page.setViewportSize({ width, height: 800 });
        await expect.poll(overflowing, { message: `${name} at ${width} px`, timeout: 5000 }).toEqual([]);
        if (name === 'History') expect((await page.locator('.sql').first().boundingBox()).width).toBeGreaterThan(300);
      }
    }
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  test('a drill starts with tables that have rows, though an earlier database has empty ones', async () => {
    await open('Drill');
    await chosen('Watch').toMatch(/^sample: Join orders and users/);
    await db.run('CREATE TABLE kept AS SELECT * FROM users', 'TRUNCATE TABLE users');
    await chosen('Watch').toMatch(/^fixes: Join . and . on their bucket columns/);
    await db.run('INSERT INTO users SELECT * FROM kept', 'DROP TABLE kept FORCE');
  });

  test('a drill says what a stopped backend does to each kind of group, and what to do next', async () => {
    await db.run(
      'DROP DATABASE gone FORCE',
      table('pairs', 'k INT', { group: 'two', replicas: 2, clauses: 'UNIQUE KEY(k)' }),
      table('log', 'k INT', { group: 'plain', replicas: 3 }),
      `INSERT INTO pairs VALUES ${range(40).map((k) => `(${k})`)}`,
    );
    const [{ id }] = cluster.backends;
    const actions = [];
    page.on('request', (request) => request.url().endsWith('/drill') && actions.push(request.postDataJSON().action));
    await open('Drill');
    await choose('Watch', 'sample: Join orders and users on their bucket columns');
    await open('History');
    await open('Drill');
    await chosen('Watch').toMatch(/^sample: /);
    await button(`Stop BE ${id}`).dblclick({ delay: 150 });

    await textOf(card('sample.by_user')).toMatch(/is still stable.*Rewrite one row/s);
    await textOf(page.locator('.latest')).toMatch(/COLOCATE.*Answer: count\(\*\) = 5/s);
    await textOf(card('fixes.g')).toMatch(/Unreadable.*a query that reads one fails.*only a restart/s);
    await textOf(card('sample.plain')).toContain('add one to take over its buckets');
    await textOf(card('sample.two')).toMatch(/Writes to \d buckets? fail.*Replace the dead backend/s);
    expect(await card('sample.two').innerText()).not.toContain('Rewrite');
    expect(actions).toEqual(['stop']);
    const taken = await page.request.post(new URL('/api/console/design/take', page.url()).href, {
      data: { database: 'sample' },
    });
    expect(await taken.text()).toContain('leaves out 1 dead backend');
    await press('Replace the dead backend');
    await chosen('Replace a dead BE after').toBe('3 s');
    await choose('Replace a dead BE after', '60 s');
    await press(`Restart BE ${id}`);
    await textOf(card('fixes.g').locator('.card-head .badge')).toBe('Stable');
  });

  test('a drill goes on watching the join that was picked when its tables change places in size', async () => {
    await db.run(...['p', 'q'].map((name) => table(name, 'k INT', { group: 'turns' })), 'INSERT INTO p VALUES (1)');
    await choose('Watch', 'sample: Join p and q through an expression');
    await textOf(card('Timeline')).toContain('There are no rows in q');
    await db.run('INSERT INTO q VALUES (1), (2)');
    await textOf(page.getByLabel('Watch', { exact: true })).toContain('Join q and p');
    await chosen('Watch').toBe('sample: Join p and q through an expression');
    await textOf(page.locator('.latest')).toMatch(/Answer: count\(\*\) = 1/);
    expect(await page.locator('.latest').innerText()).not.toContain('COLOCATE');
    await choose('Watch', 'sample: Join orders and users on their bucket columns');
  });

  test('while the FE hangs all is unknown, and a drill that is opened meanwhile recovers', async () => {
    const backend = `BE ${cluster.backends[1].id}`;
    await textOf(lane('Watched join').last()).toBe('COLOCATE');
    process.kill(cluster.frontendPid, 'SIGSTOP');
    try {
      await textOf(page.getByRole('banner')).toContain('Offline');
      // The join is unknown from when the news stopped, and not only from when the watch did.
      await textOf(lane(backend).last()).toBe('Unknown');
      await textOf(lane('Watched join')).toMatch(/COLOCATE\nUnknown(\nNot watched)?$/);
      await open('Cluster');
      expect(await page.getByRole('main').locator('.badge.good').count()).toBe(0);
      await open('Drill');
      await textOf(lane(backend).last()).toBe('Unknown');
    } finally {
      process.kill(cluster.frontendPid, 'SIGCONT');
    }
    await textOf(lane(backend)).toMatch(/Alive\nUnknown\nAlive$/);
    await textOf(lane('sample.by_user')).toMatch(/Stable\nUnknown\nStable$/);
    await button(`Stop ${backend}`).waitFor();
    await textOf(page.getByRole('alert')).toBe('');
  });

  test('a changed password is named, and the browser is not made to ask for it', async () => {
    const challenges = [];
    page.on(
      'response',
      (response) => response.status() === 401 && challenges.push(response.headerValue('www-authenticate')),
    );
    vi.stubEnv('COLO_PASSWORD', 'other');
    await cluster.restartFrontend();
    await textOf(page.getByRole('alert')).toMatch(/^The FE at \S+ no longer accepts the password.*Sign in again$/s);
    expect(new Set(await Promise.all(challenges))).toEqual(new Set([null]));
  });
});
