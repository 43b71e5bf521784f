import { Fragment, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { range } from '#shared/collections';
import { formatClock, percent } from '../common/format.ts';
import { Badge, Scroller } from '../common/parts.tsx';
import type { Change, ChangeLog } from './change-log.ts';

const TICK_MS = 250;
const TICK_COUNT = 3;
const WINDOWS_MS = [15_000, 30_000, 60_000, 120_000];
const MAX_EVENTS = 100;

/** Newest first. That all was well when the page opened is no event. */
function eventsOf({ lanes }: ChangeLog): (Change & { lane: string })[] {
  const all = [...lanes].flatMap(([lane, changes]) => changes.map((change) => ({ lane, ...change })));
  const openedMs = Math.min(...all.map(({ atMs }) => atMs));
  return all
    .filter(({ atMs, isQuiet, tone }) => !isQuiet && (tone !== 'good' || atMs > openedMs + TICK_MS))
    .sort((a, b) => b.atMs - a.atMs);
}

/** The window widens with the drill, up to the last two minutes. */
export function Timeline({ log, lanes }: { log: ChangeLog; lanes: readonly string[] }): VNode {
  const [shownAtMs] = useState(Date.now);
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  const nowMs = Date.now();
  const firstMs = Math.min(shownAtMs, ...eventsOf(log).map(({ atMs }) => atMs));
  const windowMs = WINDOWS_MS.find((ms) => ms >= nowMs - firstMs) ?? WINDOWS_MS.at(-1)!;
  const startMs = Math.max(firstMs, nowMs - windowMs);

  return (
    <div class="timeline">
      {lanes.map((lane) => (
        <Fragment key={lane}>
          <div class="lane-name" title={lane}>
            {lane}
          </div>
          <div class="lane">
            {log.lanes.get(lane)?.map(({ atMs, label, tone }, index, changes) => {
              const [fromMs, toMs] = [Math.max(atMs, startMs), changes[index + 1]?.atMs ?? nowMs];
              const style = { left: percent(fromMs - startMs, windowMs), width: percent(toMs - fromMs, windowMs) };
              return (
                toMs >= startMs && (
                  <div key={index} class={`span ${tone}`} style={style} title={`${label} from ${formatClock(atMs)}`}>
                    <span>{label}</span>
                  </div>
                )
              );
            })}
          </div>
        </Fragment>
      ))}
      <div class="clock spread">
        {range(TICK_COUNT + 1).map((tick) => (
          <span key={tick}>{formatClock(startMs + (tick * windowMs) / TICK_COUNT)}</span>
        ))}
      </div>
    </div>
  );
}

export function Events({ log }: { log: ChangeLog }): VNode {
  const events = eventsOf(log).slice(0, MAX_EVENTS);
  if (events.length === 0) return <p class="muted">Nothing has changed yet.</p>;
  return (
    <Scroller label="Events">
      <table class="events">
        <tbody>
          {events.map(({ lane, atMs, label, tone, detail }) => (
            <tr key={`${lane} ${atMs} ${label}`}>
              <td class="muted">{formatClock(atMs)}</td>
              <th scope="row">{lane}</th>
              <td>
                <Badge tone={tone}>{label}</Badge>
              </td>
              <td class="muted detail">{detail}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}
