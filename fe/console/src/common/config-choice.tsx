import type { VNode } from 'preact';
import { setConfig, useTask } from './api.ts';
import { Choice, Failure } from './parts.tsx';

interface Props {
  readonly label: string;
  readonly configKey: string;
  readonly value: number;
  readonly usual: readonly number[];
  readonly format: (value: number) => string;
}

/** Changes a setting of the FE. A value that was set elsewhere joins the usual ones. */
export function ConfigChoice({ label, configKey, value, usual, format }: Props): VNode {
  const change = useTask<void>();
  return (
    <>
      <Choice
        label={label}
        value={value}
        options={[...new Set([...usual, value])].map((option) => [option, format(option)])}
        onChange={(chosen) => change.start(() => setConfig(configKey, chosen))}
      />
      <Failure error={change.error} onDismiss={change.dismiss} />
    </>
  );
}
