/** The frame around the pages. It keeps what must outlast a change of page: the draft, results and the timeline. */
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { Comparison, LiveState } from '#fe/console/protocol';
import { ClusterPage } from './cluster/page.tsx';
import { useTask } from './common/api.ts';
import { capitalized, formatSpeed } from './common/format.ts';
import { type Link, OfflineContext, useLiveState } from './common/live.ts';
import { Badge, Choice, Empty, Notice } from './common/parts.tsx';
import { ComparePage } from './compare/page.tsx';
import { DesignPage } from './design/page.tsx';
import { useChangeLog } from './drill/change-log.ts';
import { DrillPage } from './drill/page.tsx';
import { HistoryPage } from './history/page.tsx';
import logo from './logo.svg';
import { useDraft } from './query/draft.ts';
import { QueryPage } from './query/page.tsx';
import { type Ran, useScript } from './query/script.ts';

const PAGES = ['cluster', 'query', 'compare', 'design', 'drill', 'history'] as const;
const THEMES = ['system', 'light', 'dark'];
const THEME_KEY = 'colo.theme';

type Page = (typeof PAGES)[number];

function usePage(): Page {
  const read = (): Page => PAGES.find((page) => location.hash === `#${page}`) ?? 'cluster';
  const [page, setPage] = useState(read);
  useLayoutEffect(() => addEventListener('hashchange', () => setPage(read())), []);
  useEffect(() => {
    document.title = `${capitalized(page)} · Colo`;
    scrollTo(0, 0);
  }, [page]);
  return page;
}

function ThemeChoice(): VNode {
  const [theme, setTheme] = useState(() => localStorage.getItem(THEME_KEY) ?? 'system');
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(THEME_KEY, theme);
  }, [theme]);
  return (
    <Choice label="Theme" value={theme} options={THEMES.map((name) => [name, capitalized(name)])} onChange={setTheme} />
  );
}

function Outage({ isDenied }: Link): VNode {
  return isDenied ? (
    <Notice tone="bad">
      The FE at {location.host} no longer accepts the password, so what you see may be out of date.
      <button type="button" class="in-notice" onClick={() => location.reload()}>
        Sign in again
      </button>
    </Notice>
  ) : (
    <Notice tone="bad">
      The FE at {location.host} does not answer. What you see may be out of date; the page reconnects by itself.
    </Notice>
  );
}

function Pages({ page, state, link }: { page: Page; state: LiveState; link: Link }): VNode {
  const draft = useDraft(state);
  const script = useScript(draft);
  const comparison = useTask<Ran<Comparison>>();
  const log = useChangeLog(state.cluster, link);
  switch (page) {
    case 'cluster':
      return <ClusterPage state={state} draft={draft} />;
    case 'query':
      return <QueryPage state={state} draft={draft} script={script} />;
    case 'compare':
      return <ComparePage state={state} draft={draft} comparison={comparison} script={script} />;
    case 'design':
      return <DesignPage databases={state.databases} database={draft.database} />;
    case 'drill':
      return <DrillPage state={state} draft={draft} log={log} />;
    case 'history':
      return <HistoryPage state={state} draft={draft} />;
  }
}

export function App(): VNode {
  const page = usePage();
  const { state, link } = useLiveState();
  const { isOffline, isDenied } = link;
  const { linkMbps = 0, linkLatencyMs = 0 } = state?.cluster ?? {};
  const pacing = [linkMbps > 0 && formatSpeed(linkMbps), linkLatencyMs > 0 && `${linkLatencyMs} ms`].filter(Boolean);
  return (
    <>
      <header>
        <span class="brand">
          <img src={logo} alt="" width="24" height="24" />
          Colo <small>{state?.version}</small>
        </span>
        <nav aria-label="Pages">
          {PAGES.map((name) => (
            <a key={name} href={`#${name}`} aria-current={name === page ? 'page' : undefined}>
              {capitalized(name)}
            </a>
          ))}
        </nav>
        {pacing.length > 0 && <Badge tone="warn">Link: {pacing.join(', ')}</Badge>}
        {state && (
          <Badge tone={isOffline ? 'bad' : 'good'}>{isDenied ? 'Signed out' : isOffline ? 'Offline' : 'Live'}</Badge>
        )}
        <ThemeChoice />
      </header>
      <main>
        {isOffline && <Outage {...link} />}
        <OfflineContext.Provider value={isOffline}>
          {state ? <Pages page={page} state={state} link={link} /> : <Empty title="Connecting…" />}
        </OfflineContext.Provider>
      </main>
    </>
  );
}
