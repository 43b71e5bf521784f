/** A column's most frequent values, in the text that Doris's SET STATS takes: `beijing :0.31 ;shanghai :0.12`. */
import { refused } from '#shared/errors';
import type { RecordedHotValue } from '../schema/model.ts';

/** Doris's `skew_value_threshold` and `hot_value_threshold`. */
const HOT_TIMES_THE_MEAN = 10;
const HOT_SHARE = 0.1;

/** Doris forgets any other value that is listed. */
export const isHot = (share: number, distinct: number): boolean =>
  share >= HOT_SHARE || share * distinct >= HOT_TIMES_THE_MEAN;

export function parseHotValues(text: string): RecordedHotValue[] {
  if (/^(null)?$/i.test(text.trim())) return [];
  return text.split(' ;').map((entry) => {
    const [value = '', shareText = '', ...more] = entry.split(' :');
    const share = Number(shareText.trim() || NaN);
    if (more.length > 0 || !(share >= 0 && share <= 1))
      throw refused(`hot_values takes values with their shares of the rows, as in 'a :0.3 ;b :0.1', not '${entry}'`);
    return { value: value.replace(/\\([:;])/g, '$1'), share };
  });
}

export const hotValuesText = (hotValues: readonly RecordedHotValue[]): string =>
  hotValues.map(({ value, share }) => `${value.replace(/[:;]/g, '\\$&')} :${share}`).join(' ;');
