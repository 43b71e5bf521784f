/** The small pieces of the pictures that the Design page and the HTML reports share. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Basis, Figure, FindingPicture, JoinPicture, TablePicture, TextTable } from '#fe/console/design/protocol';
import { formatBytes, formatCount, percent } from '../common/format.ts';
import { Badge, Card, Scroller, type Tone } from '../common/parts.tsx';
import './pictures.css';

const MEANINGS: Readonly<Record<Basis, string>> = {
  measured: 'Counted on a cluster that has all the rows',
  forecast: 'Worked out from statistics or from a sample',
  guessed: 'A statistic is missing, so it may be far off',
};
const TONES: Readonly<Record<string, Tone>> = {
  BUCKET_SHUFFLE: 'bucket_shuffle',
  BROADCAST: 'broadcast',
  PARTITIONED: 'shuffle',
};

export const toneOf = ({ verdict, strategy }: JoinPicture): Tone =>
  verdict === 'colocated' ? 'colocate' : (TONES[strategy] ?? 'bad');
export const layoutText = ({ distribution, layout: { group } }: TablePicture): string =>
  group === undefined ? distribution : `${distribution}, group ${group}`;
export const queryCount = (count: number): string => `${formatCount(count)} ${count === 1 ? 'query' : 'queries'}`;

export function BasisLabel({ basis, missing }: Pick<Figure, 'basis' | 'missing'>): VNode {
  return (
    <small class={`basis ${basis}`} title={`${MEANINGS[basis]}${missing ? `. To settle it, give ${missing}` : ''}`}>
      {basis}
    </small>
  );
}

/** Every figure is drawn by this, so that none loses its label. `text` stands in for bytes. */
export function Amount({ of, text = formatBytes(of.value) }: { of: Figure; text?: string }): VNode {
  return (
    <span class="amount">
      <b>{text}</b> <BasisLabel {...of} />
    </span>
  );
}

interface BarProps {
  readonly label?: string;
  readonly bytes?: Figure;
  readonly most: number;
  readonly tone: Tone | 'faint';
}

/** Without `bytes`, the query has no plan. */
export function ByteBar({ label, bytes, most, tone }: BarProps): VNode {
  return (
    <span class={`byte-bar ${tone}`}>
      {label && <small>{label}</small>}
      <span class="track">{bytes && bytes.value > 0 && <i style={{ width: percent(bytes.value, most) }} />}</span>
      {bytes ? <Amount of={bytes} /> : <span class="amount">no plan</span>}
    </span>
  );
}

export function Tile({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div>
      <dt>{title}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** The first items of a long list, and a button for more. */
export function usePaged<T>(items: readonly T[], pageSize: number): [shown: readonly T[], more: VNode | false] {
  const [count, setCount] = useState(pageSize);
  const more = items.length > count && (
    <button type="button" class="more" onClick={() => setCount(count * 4)}>
      Show more ({formatCount(items.length - count)} left)
    </button>
  );
  return [items.slice(0, count), more];
}

export function Lines({ lines, pageSize = 8 }: { lines: readonly string[]; pageSize?: number }): VNode {
  const [shown, more] = usePaged(lines, pageSize);
  return (
    <>
      <ul class="lines">
        {shown.map((line, index) => (
          <li key={index}>{line}</li>
        ))}
      </ul>
      {more}
    </>
  );
}

/** Its children are made only once it is open. */
export function Disclosure({
  summary,
  children,
}: {
  summary: ComponentChildren;
  children: () => ComponentChildren;
}): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="disclosure" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children()}
    </details>
  );
}

export function Findings({ findings }: { findings: readonly FindingPicture[] }): VNode | null {
  const [shown, more] = usePaged(findings, 8);
  if (findings.length === 0) return null;
  return (
    <Card title="Errors and warnings">
      <ul class="lines">
        {shown.map(({ severity, place, message }, index) => (
          <li key={index}>
            <Badge tone={severity === 'error' ? 'bad' : 'warn'}>{severity}</Badge> <code>{place}</code> {message}
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}

interface TableProps {
  readonly title: string;
  readonly note?: string;
  readonly table: TextTable;
}

export function TableCard({ title, note, table: { header, texts, rows } }: TableProps): VNode {
  const [shown, more] = usePaged(rows, 200);
  const classes = header.map((name) => (texts.includes(name) ? 'text-cell' : 'number'));
  return (
    <Card title={title} aside={note && <small>{note}</small>}>
      <Scroller label={`${title}, as a table`}>
        <table>
          <thead>
            <tr>
              {header.map((name, at) => (
                <th key={at} class={classes[at]}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((cells, index) => (
              <tr key={index}>
                {cells.map((cell, at) => (
                  <td key={at} class={classes[at]}>
                    {header[at] === 'basis' ? <BasisLabel basis={cell as Basis} /> : cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {more}
    </Card>
  );
}

interface DownloadProps {
  readonly name: string;
  readonly text: string;
  readonly isDisabled?: boolean;
}

export function Download({ name, text, isDisabled }: DownloadProps): VNode {
  const save = (): void => {
    const href = URL.createObjectURL(new Blob([text], { type: 'application/sql' }));
    Object.assign(document.createElement('a'), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <button type="button" disabled={isDisabled} onClick={save}>
      Download {name}
    </button>
  );
}
