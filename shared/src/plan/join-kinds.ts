/** Which rows each kind of join gives. */
import type { JoinKind } from './nodes.ts';

export const emitsLeft = (kind: JoinKind): boolean => kind !== 'rightSemi' && kind !== 'rightAnti';
export const emitsRight = (kind: JoinKind): boolean => kind !== 'leftSemi' && kind !== 'leftAnti' && kind !== 'mark';
/** Whether the answer depends on which build rows were matched, so that each may exist in one place only. */
export const tracksBuildRows = (kind: JoinKind): boolean => kind === 'right' || kind === 'full' || !emitsLeft(kind);
/** Whether a left row without a match still shows in the answer. */
export const keepsUnmatchedLeft = (kind: JoinKind): boolean =>
  kind === 'left' || kind === 'full' || kind === 'leftAnti' || kind === 'mark';
export const keepsUnmatchedRight = (kind: JoinKind): boolean =>
  kind === 'right' || kind === 'full' || kind === 'rightAnti';
