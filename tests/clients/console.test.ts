// The console in a real browser, on a demo that has a password.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { chromiumPath, launchChromium } from '../support/chromium.ts';
import { COLO, FREE_PORTS } from '../support/processes.ts';

const PASSWORD = 'sesame';

describe.skipIf(!chromiumPath)('the console', () => {
  let demo;
  let url;
  let browser;
  let page;
  const problems = [];
  let liveMessages = 0;

  const open = (name) => page.getByRole('navigation').getByRole('link', { name }).click();
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const card = (name) => page.getByRole('region', { name, exact: true });
  const textOf = (locator) => expect.poll(async () => (await locator.allInnerTexts()).join('\n'));

  async function run(sql) {
    await open('Query');
    await page.getByRole('textbox', { name: 'SQL' }).fill(sql);
    const answered = page.waitForResponse('**/api/console/sql');
    await page.keyboard.press('ControlOrMeta+Enter');
    await answered;
  }

  beforeAll(async () => {
    demo = spawn(process.execPath, [COLO, 'demo', '--keep', '--rows', '5000', ...FREE_PORTS], {
      env: { ...process.env, COLO_PASSWORD: PASSWORD },
    });
    let output = '';
    for (const stream of [demo.stdout, demo.stderr])
      stream.on('data', (text) => {
        output += text;
      });
    browser = await launchChromium();
    await vi.waitFor(() => expect(output).toMatch(/the console at \S+\n/), 90_000);
    url = /the console at (\S+)/.exec(output)[1];

    const context = await browser.newContext({
      httpCredentials: { username: 'root', password: PASSWORD, origin: new URL(url).origin },
    });
    page = await context.newPage();
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('request', (request) => request.url().startsWith(url) || problems.push(`Fetched ${request.url()}`));
    page.on('websocket', (socket) => socket.on('framereceived', () => liveMessages++));
    await page.goto(url);
  });

  afterEach(() => expect(problems.splice(0)).toEqual([]));

  afterAll(async () => {
    await browser?.close();
    if (demo.kill()) await once(demo, 'close');
  });

  test('opens on the cluster, whose bucket map the keyboard can read', async () => {
    await textOf(card('demo.group1')).toMatch(/Stable.*demo\.click.*5,000 rows.*demo\.user_live/s);
    expect(await page.getByRole('list', { name: 'Backends' }).getByText('Alive').count()).toBe(3);
    expect(await page.locator('.band .cell').count()).toBe(8 * 3);
    await page.getByRole('slider', { name: 'Bucket map' }).press('End');
    await textOf(page.locator('.reading')).toMatch(/^Bucket 7: \d+ rows/);
    expect(liveMessages).toBeGreaterThan(0);
  });

  test("follows the system's theme unless one is chosen", async () => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    await expect.poll(background).not.toBe(light);
    await page.getByLabel('Theme').selectOption('Light');
    await expect.poll(background).toBe(light);
  });

  test('compares the strategies: colocate moves 0 bytes and has no arrows', async () => {
    await open('Compare');
    await page.getByLabel('Link speed').selectOption('1 Gbit/s');
    await textOf(page.getByRole('banner')).toContain('Link: 1 Gbit/s');
    await press('Compare strategies');
    await textOf(card('Time and bytes')).toMatch(/All answers are equal.*link 1 Gbit\/s/);
    for (const strategy of ['COLOCATE', 'BUCKET_SHUFFLE', 'BROADCAST', 'PARTITIONED']) {
      const bytes = await page.getByRole('row', { name: strategy }).getByRole('cell').last().innerText();
      const arrows = await page.getByRole('figure').filter({ hasText: strategy }).locator('.arrow').count();
      expect([strategy, bytes.trim() === '0 B', arrows === 0]).toEqual([
        strategy,
        ...Array(2).fill(strategy === 'COLOCATE'),
      ]);
    }
  });

  test('draws a plan, with the reason and the fix for a join that moves rows', async () => {
    await open('Query');
    await page.getByLabel('Example').selectOption('Join click and user_live on part of their key');
    await press('Run');
    await textOf(page.getByRole('list', { name: 'Joins' })).toMatch(/Why it is not colocated.*city.*Fix/s);
    await textOf(page.getByRole('button', { name: 'Inner join' })).toMatch(/5,000 rows · [\d.]+ m?s/);
    await textOf(page.getByRole('button', { name: /^(Broadcast|Shuffle)/ })).toMatch(/[\d.]+ KB/);
  });

  test('stops a backend, and sees the group go unstable and recover', async () => {
    const [group, latest] = [card('demo.group1'), page.locator('.latest')];
    await open('Drill');
    await textOf(latest).toContain('COLOCATE');
    await press('Stop BE 10002');
    await textOf(group).toContain('is still stable');
    await press('Rewrite one row');
    await textOf(group).toMatch(/Unstable.*waiting for backend 10002 to return/s);
    await textOf(latest).toMatch(/BUCKET_SHUFFLE|BROADCAST|PARTITIONED/);
    await press('Restart BE 10002');
    await textOf(group.locator('.card-head .badge')).toBe('Stable');
    await textOf(latest).toMatch(/COLOCATE.*0 B shuffled/);
    await textOf(card('Timeline').locator('.lane').first()).toMatch(/Stable\s+Unstable\s+Stable/);
  });

  test('adds a backend, and shows buckets moving to it', async () => {
    await press('Add a backend');
    await page.locator('.move').first().waitFor();
    await textOf(card('demo.group1').locator('.totals')).toMatch(/rows(\s+6\s+\S+){4}$/);
  });

  test('shows HTML in a cell, a name and an error as plain text', async () => {
    const html = '<img src=x onerror=alert(1)><b>bold</b>';
    await run(`INSERT INTO click VALUES (1, '2022-01-01', 'oslo', '${html}');
      SELECT url AS \`${html}\` FROM click WHERE user_id = 1`);
    await textOf(card('Rows').getByRole('cell')).toBe(html);
    await textOf(card('Rows').getByRole('columnheader')).toContain(html);
    expect(await page.locator('main img').count()).toBe(0);
    await run(`SELECT \`${html}\` FROM click`);
    await textOf(page.getByRole('alert')).toContain(html);
    await open('History');
    await textOf(page.getByRole('row').nth(1)).toMatch(/SELECT `<img.*Unknown column '<img.*Failed/s);
    expect(await page.locator('main img').count()).toBe(0);
  });

  test('runs only the selection, if there is one', async () => {
    await open('Query');
    await page.getByRole('textbox', { name: 'SQL' }).fill("DROP DATABASE demo;\nSELECT 'only this'");
    await page.keyboard.press('Shift+Home');
    await press('Run (selection)');
    await textOf(card('Rows').getByRole('cell')).toBe('only this');
    expect(await page.getByLabel('Statement').count()).toBe(0);
  });

  test('a page of another origin, in a browser that has the password, gets nowhere', async () => {
    const site = createServer((_, response) => response.end('Another site')).listen(0, '127.0.0.1');
    await once(site, 'listening');
    const other = await page.context().newPage();
    await other.goto(`http://127.0.0.1:${site.address().port}/`).finally(() => site.close());
    const socketEvent = await other.evaluate(async (url) => {
      const post = { method: 'POST', credentials: 'include', body: '{"sql": "DROP DATABASE demo"}' };
      await fetch(`${url}api/console/sql`, { ...post, mode: 'no-cors' }).catch(() => {});
      await fetch(`${url}api/console/sql`, { ...post, headers: { 'content-type': 'application/json' } }).catch(
        () => {},
      );
      const socket = new WebSocket(`${url.replace('http', 'ws')}api/console/live`);
      return new Promise((resolve) => {
        socket.onopen = socket.onerror = ({ type }) => resolve(type);
      });
    }, url);
    await other.close();
    expect(socketEvent).toBe('error');
    await run('SHOW DATABASES');
    await textOf(card('Rows')).toContain('demo');
  });

  test('marks a dropped table, and says when the FE has gone', async () => {
    await run('DROP TABLE click');
    await open('Cluster');
    await textOf(page.getByRole('listitem').filter({ hasText: 'demo.click' })).toContain('dropped');
    demo.kill();
    await textOf(page.getByRole('alert')).toContain('does not answer');
  });
});
