import { expect, test, vi } from 'vitest';
import { viewStampOf } from './view-stamp.ts';

test("a view's text is read once, and another definition gives another stamp", () => {
  const readText = vi.fn(() => 'SELECT 1');
  const view = { kind: 'view', id: 1, databaseId: 2, name: 'v', columnNames: ['a'] } as const;
  const counted = {
    ...view,
    get text() {
      return readText();
    },
  };
  const stampWith = (one) => viewStampOf({ views: new Map([[one.id, one]]) });
  const first = stampWith(counted);
  expect(stampWith(counted)).toBe(first);
  expect(readText).toHaveBeenCalledOnce();

  expect(stampWith({ ...view, text: 'SELECT 1' })).toBe(first);
  expect(stampWith({ ...view, text: 'SELECT 2' })).not.toBe(first);
  expect(stampWith({ ...view, text: 'SELECT 1', columnNames: ['b'] })).not.toBe(first);
});
