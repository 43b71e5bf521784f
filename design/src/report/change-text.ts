/** The lines of a report that tell what a change of backends is forecast to move. */
import { counted, formatBytes, formatCount } from '#shared/values/format';
import type { ChangeForecast, GroupChange, Moved } from '../forecast/cluster-change.ts';
import { RISK_KINDS, type RiskKind, type TableRisk } from '../forecast/cluster-risks.ts';
import { indented } from './lines.ts';

const MAX_LISTED = 10;
/** Doris's defaults: `clone_worker_count` downloads at once on a backend, each of at most `max_download_speed_kbps`. */
const DORIS_CLONE_MBPS = (3 * 50_000 * 1024 * 8) / 1e6;
/** Doris's default `schedule_batch_size`. Its scheduler takes one batch a second. */
const DORIS_TABLETS_PER_SECOND = 50;

export function durationText(seconds: number): string {
  if (seconds < 1) return 'under 1 s';
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 2 * 86_400 ? `${(seconds / 3600).toFixed(1)} h` : `${(seconds / 86_400).toFixed(1)} days`;
}

export const movedText = ({ bucketsMoved, bytesMoved }: Moved): string =>
  `${formatCount(bucketsMoved)} bucket replica${bucketsMoved === 1 ? '' : 's'}, ${formatBytes(bytesMoved)}`;

function listText(items: readonly (string | number)[]): string {
  const more = items.length > MAX_LISTED ? ` and ${formatCount(items.length - MAX_LISTED)} more` : '';
  return items.slice(0, MAX_LISTED).join(', ') + more;
}

export function changeHeading({
  backendsBefore,
  backendsAfter,
  addedCount,
  decommissioned,
  lost,
}: ChangeForecast): string {
  const named = (numbers: readonly number[]): string =>
    `backend${numbers.length === 1 ? '' : 's'} ${listText(numbers)}`;
  const steps = [
    ...(addedCount > 0 ? [`adding ${counted(addedCount, 'backend')}`] : []),
    ...(decommissioned.length > 0 ? [`decommissioning ${named(decommissioned)}`] : []),
    ...(lost.length > 0 ? [`losing ${named(lost)}`] : []),
  ];
  return `Forecast of ${steps.join(', then ') || 'no change'}, from ${counted(backendsBefore, 'backend')} to ${backendsAfter}`;
}

export const unstableText = ({ unstableSeconds = 0, leastUnstableSeconds = 0 }: GroupChange): string =>
  [...new Set([leastUnstableSeconds, unstableSeconds].map(durationText))].join(' to ');

function groupLine(group: GroupChange): string {
  const { name, reason } = group;
  if (reason !== undefined) return `group ${name}: ${movedText(group)}; does not recover: ${reason}`;
  return `group ${name}: ${movedText(group)}; unstable for ${unstableText(group)}`;
}

/** Those that never recover come first, and then those that copy the most. */
export const touchedGroups = ({ groups }: ChangeForecast): GroupChange[] =>
  groups
    .filter(({ bucketsMoved, reason }) => bucketsMoved > 0 || reason !== undefined)
    .sort((a, b) => Number(b.reason !== undefined) - Number(a.reason !== undefined) || b.bytesMoved - a.bytesMoved);

export const waitLines = ({ waitSeconds }: ChangeForecast): string[] =>
  waitSeconds > 0
    ? [
        `before that, Doris waits ${durationText(waitSeconds)} for a dead backend (colocate_group_relocate_delay_second); a group that is written meanwhile is unstable from then on`,
      ]
    : [];

function groupLines(forecast: ChangeForecast): string[] {
  const [{ groups }, touched] = [forecast, touchedGroups(forecast)];
  const rest = touched.slice(MAX_LISTED);
  const stuckCount = rest.filter(({ reason }) => reason !== undefined).length;
  const stuck = stuckCount > 0 ? `, of which ${stuckCount} will not recover` : '';
  return [
    ...touched.slice(0, MAX_LISTED).map(groupLine),
    ...(rest.length > 0 ? [`and ${counted(rest.length, 'more group')}${stuck}`] : []),
    ...(touched.length < groups.length ? [`${counted(groups.length - touched.length, 'group')}: nothing moves`] : []),
  ];
}

export function ungroupedLines({ ungrouped }: ChangeForecast): string[] {
  const { bucketsMoved, evenShareBytes, isSampled } = ungrouped;
  if (bucketsMoved === 0 && evenShareBytes === 0) return [];
  return [`tables outside groups: ${movedText(ungrouped)}${isSampled ? ', from a sample of their partitions' : ''}`];
}

const RISK_TEXTS: Readonly<Record<RiskKind, string>> = {
  data: 'every replica of some buckets is lost, and their rows with it unless a backend returns',
  writesForGood: 'too few backends are left for a write quorum, so loads fail until one is added',
  writes: 'some buckets lack a write quorum, so loads fail until they are repaired',
  replicas: 'too few backends are left for all replicas, so they cannot be repaired until one is added',
};

export function riskLines(risks: readonly TableRisk[]): string[] {
  return [true, false].flatMap((isSimulated) =>
    RISK_KINDS.flatMap((kind) => {
      const names = risks
        .filter((risk) => risk.kind === kind && risk.isSimulated === isSimulated)
        .map(({ name }) => name);
      const condition = isSimulated ? '' : 'if other backends die instead, it can be that ';
      return names.length > 0 ? `warning: ${condition}${RISK_TEXTS[kind]}: ${listText(names)}` : [];
    }),
  );
}

/** Where Doris is likely to take longer, or to move more, than the simulation. */
export function dorisLines({ copyMbps, seconds, tabletsMoved, bytesMoved, ungrouped }: ChangeForecast): string[] {
  const lines: string[] = [];
  const schedulingSeconds = tabletsMoved / DORIS_TABLETS_PER_SECOND;
  if (schedulingSeconds > Math.max(seconds, 60))
    lines.push(
      `note: Doris starts ${DORIS_TABLETS_PER_SECOND} copies a second by default (schedule_batch_size), so ${formatCount(tabletsMoved)} tablet replicas take it at least ${durationText(schedulingSeconds)}`,
    );
  if (copyMbps > DORIS_CLONE_MBPS && bytesMoved > 0)
    lines.push(
      `note: a Doris backend receives copies at up to ${formatCount(Math.round(DORIS_CLONE_MBPS))} Mbit/s by default (clone_worker_count, max_download_speed_kbps)`,
    );
  if (ungrouped.evenShareBytes > 1.25 * ungrouped.bytesMoved)
    lines.push(
      `note: outside groups, Doris evens out disk use where Colo evens out each partition, and may move up to about ${formatBytes(ungrouped.evenShareBytes)}`,
    );
  return lines;
}

export function changeLines(forecast: ChangeForecast): string[] {
  const { seconds, copyMbps, bucketsMoved, risks } = forecast;
  const total =
    bucketsMoved === 0
      ? 'nothing moves'
      : `${movedText(forecast)}; ${durationText(seconds)} of copying at ${formatCount(copyMbps)} Mbit/s for each backend`;
  return [
    changeHeading(forecast),
    ...indented([
      total,
      ...waitLines(forecast),
      ...groupLines(forecast),
      ...ungroupedLines(forecast),
      ...riskLines(risks),
      ...dorisLines(forecast),
    ]),
  ];
}
