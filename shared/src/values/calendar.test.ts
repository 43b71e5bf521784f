import { expect, test } from 'vitest';
import { civilDate, daysFromCivil, MAX_DAY, MIN_DAY } from './calendar.ts';

test("days and dates agree with JavaScript's calendar", () => {
  const wrong = [];
  // The calendar repeats every 400 years.
  for (const first of [MIN_DAY - 400, MAX_DAY - 150_000])
    for (let days = first; days < first + 150_400; days++) {
      const [date, { year, month, day }] = [new Date(days * 86_400_000), civilDate(days)];
      const isRight = year === date.getUTCFullYear() && month === date.getUTCMonth() + 1 && day === date.getUTCDate();
      if (!isRight || daysFromCivil(year, month, day) !== days) wrong.push(days);
    }
  expect(wrong).toEqual([]);
  expect([daysFromCivil(1969, 13, 1), daysFromCivil(1970, 2, 0)]).toEqual([0, 30]);
});
