/** The smallest parts of a picture. */
import { guessesText, type Label } from '../estimate/basis.ts';
import { type Finding, folded, placeText } from '../workload/findings.ts';
import type { Figure, FindingPicture } from './model.ts';

export const figureOf = (value: number, { basis, settledBy }: Label): Figure => ({
  value: Math.round(value),
  basis,
  missing: settledBy && guessesText(settledBy),
});

/** Errors come first, and a warning that is repeated is listed once. */
export const findingPictures = (findings: readonly Finding[]): FindingPicture[] =>
  [
    ...findings.filter(({ severity }) => severity === 'error'),
    ...folded(findings.filter(({ severity }) => severity === 'warning')),
  ].map((finding) => ({ severity: finding.severity, place: placeText(finding), message: finding.message }));
