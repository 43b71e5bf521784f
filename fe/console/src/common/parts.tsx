/** The pieces that every page is built from. */
import type { ComponentChildren, VNode } from 'preact';
import type { JoinStrategy } from '#shared/plan/nodes';
import { strategyMix } from './format.ts';

/** A class of base.css that sets `--tone`. */
export type Tone = 'good' | 'warn' | 'bad' | 'plain' | 'unknown' | JoinStrategy;

interface Children {
  readonly children?: ComponentChildren;
}

export function PageHead({ title, children }: Children & { title: string }): VNode {
  return (
    <div class="page-head">
      <h1>{title}</h1>
      <p>{children}</p>
    </div>
  );
}

export function Card({ title, aside, children }: Children & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Badge({ tone, children }: Children & { tone: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Strategies({ strategies }: { strategies: readonly JoinStrategy[] }): VNode {
  return (
    <span class="strategies">
      {strategyMix(strategies).map(([strategy, label]) => (
        <Badge key={strategy} tone={strategy}>
          {label}
        </Badge>
      ))}
    </span>
  );
}

export function Notice({ tone, children }: Children & { tone: Tone }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

export function Failure({ error, onDismiss }: { error?: string; onDismiss?: () => void }): VNode | null {
  if (error === undefined) return null;
  return (
    <Notice tone="bad">
      {error}
      {onDismiss && (
        <button type="button" class="in-notice" onClick={onDismiss}>
          Dismiss
        </button>
      )}
    </Notice>
  );
}

export function Empty({ title, children }: Children & { title: string }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** An area that scrolls, by the keyboard too. */
export function Scroller({ label, children }: Children & { label: string }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari does not let the keyboard reach it otherwise
    <section class="scroller" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

interface ChoiceProps<T> {
  readonly label: string;
  readonly value: T;
  readonly options: readonly (readonly [value: T, text: string])[];
  readonly onChange: (value: T) => void;
}

export function Choice<T>({ label, value, options, onChange }: ChoiceProps<T>): VNode {
  return (
    <label class="choice">
      <span>{label}</span>
      <select
        aria-label={label}
        value={options.findIndex(([own]) => own === value)}
        onChange={({ currentTarget }) => onChange(options[currentTarget.selectedIndex]![0])}
      >
        {options.map(([, text], index) => (
          <option key={index} value={index}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
