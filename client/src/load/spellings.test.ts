import { expect, test } from 'vitest';
import { orderShownBy, readDate } from './dates.ts';
import { markShownBy, readNumber } from './numbers.ts';

test.each([
  ['1,234,567.5', 'point', '1234567.5'],
  ['12,34,567', 'point', '1234567'],
  ["1'234.50", 'point', '1234.50'],
  ['1\u00a0234,5', 'comma', '1234.5'],
  ['0,125', 'comma', '0.125'],
  ['(12.5)', 'point', '-12.5'],
  ['12,5-', 'comma', '-12.5'],
  ['−１２', 'any', '-12'],
  ['1,5E-3', 'comma', '1.5E-3'],
  ['1.234', 'either', '1.234'],
  ['1,23,4', undefined, undefined],
  ['10²', undefined, undefined],
  ['-', undefined, undefined],
])('the number %s', (text, mark, number) => {
  expect(markShownBy(text)).toBe(mark);
  expect(readNumber(text, mark === 'comma' ? 'comma' : 'point')).toBe(number);
});

test.each([
  ['2022年3月5日', 'any', '2022-03-05'],
  ['5-Mar-2022', 'any', '2022-03-05'],
  ['March 5, 2022 12:30 AM', 'any', '2022-03-05 00:30:00'],
  ['20220305T101112Z', 'any', '2022-03-05 10:11:12'],
  ['3/3/2022', 'any', '2022-03-03'],
  ['3/13/2022 1:02:03 PM', 'mdy', '2022-03-13 13:02:03'],
  ['03/04/2022', 'either', '2022-04-03'],
  ['2022-02-29', undefined, undefined],
  ['2022-02-01 24:00', undefined, undefined],
  ['25/03/22', undefined, undefined],
])('the date %s', (text, order, date) => {
  expect(orderShownBy(text)).toBe(order);
  expect(readDate(text, order === 'mdy' ? 'mdy' : 'dmy')).toBe(date);
});
