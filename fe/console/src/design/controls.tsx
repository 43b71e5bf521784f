/** The Design page's own controls. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Step } from '#fe/console/design/protocol';
import { formatCount } from '../common/format.ts';

interface NumberProps {
  readonly label: string;
  readonly value: number | undefined;
  readonly least?: number;
  readonly most: number;
  readonly onChange: (value: number) => void;
  /** Given if the field may be left empty. */
  readonly onClear?: () => void;
}

/** Only a number within the bounds is passed on. Anything else is marked, and goes when the field is left. */
export function NumberField({ label, value, least = 1, most, onChange, onClear }: NumberProps): VNode {
  const [typed, setTyped] = useState<string>();
  const isValid = (text: string): boolean => /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most;
  const isWrong = typed !== undefined && !isValid(typed) && !(typed === '' && onClear);
  const type = (text: string): void => {
    setTyped(text);
    if (isValid(text) && Number(text) !== value) onChange(Number(text));
    else if (text === '') onClear?.();
  };
  return (
    <label class="choice number-field">
      <span>{label}</span>
      <input
        type="number"
        aria-label={label}
        aria-invalid={isWrong}
        min={least}
        max={most}
        placeholder={onClear && 'auto'}
        value={typed ?? value ?? ''}
        onInput={({ currentTarget }) => type(currentTarget.value)}
        onBlur={() => setTyped(undefined)}
      />
      {isWrong && (
        <small class="caution">
          {least} to {formatCount(most)}
        </small>
      )}
    </label>
  );
}

interface Work {
  readonly step?: Step;
  readonly wasCancelled: boolean;
  cancel(): void;
}

export function Progress({ job }: { job: Work }): VNode {
  const { step, wasCancelled } = job;
  const count =
    step?.done === undefined
      ? ''
      : `: ${formatCount(step.done)}${step.total ? ` of ${formatCount(step.total)}` : ' plans so far'}`;
  return (
    <div class="design-progress">
      {step && (
        <>
          <progress
            aria-label={step.name}
            max={step.total}
            value={step.total ? step.done : undefined}
            key={Boolean(step.total)}
          />
          <span>
            {step.name}
            {count}
          </span>
          <button type="button" onClick={() => job.cancel()}>
            Cancel
          </button>
        </>
      )}
      {wasCancelled && <span role="status">It was cancelled.</span>}
    </div>
  );
}
