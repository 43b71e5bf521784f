// The functions that work on text in place, against their plain definitions over arrays.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decimalType, STRING } from '../types.ts';
import { compareValues } from '../values/format.ts';
import { applyFunction, findFunction } from './registry.ts';
import { watching } from './work.ts';

fc.configureGlobal({ seed: 1, numRuns: 1000 });

const call = (name, ...args) => applyFunction(findFunction(name), args, { args: [], result: STRING });
const textOf = (maxLength, ...units) => fc.array(fc.constantFrom(...units), { maxLength }).map((all) => all.join(''));
const LONG = 'a'.repeat(20);
const text = textOf(8, 'a', 'b', ',', '🙂', LONG);
const needle = textOf(3, 'a', ',', '🙂', LONG);
const small = fc.integer({ min: -6, max: 6 });

const reversed = (s) => [...s].reverse().join('');
/** The parts, as they are found from the end that `n` counts from. */
const split = (s, by, n) => (n > 0 ? s.split(by) : reversed(s).split(reversed(by)).map(reversed).reverse());

const MODELS = {
  char_length: [[text], (s) => BigInt([...s].length)],
  reverse: [[text], reversed],
  replace: [[text, needle, text], (s, from, to) => (from ? s.split(from).join(to) : s)],
  instr: [[text, needle], (s, part) => BigInt(s.includes(part) ? [...s.slice(0, s.indexOf(part))].length + 1 : 0)],
  find_in_set: [[needle, text], (item, list) => BigInt(list.split(',').indexOf(item) + 1)],
  substring: [
    [text, small, small],
    (s, at, n) =>
      at === 0 || -at > [...s].length || n < 1
        ? ''
        : [...s]
            .slice(at > 0 ? at - 1 : at)
            .slice(0, n)
            .join(''),
  ],
  right: [[text, fc.integer({ min: 1, max: 9 })], (s, n) => [...s].slice(-n).join('')],
  rpad: [[text, fc.nat(50), needle.filter(Boolean)], (s, n, pad) => [...(s + pad.repeat(n))].slice(0, n).join('')],
  split_part: [
    [text, needle.filter(Boolean), small.filter(Boolean)],
    (s, by, n) => (s.includes(by) ? (split(s, by, n).at(n > 0 ? n - 1 : n) ?? null) : null),
  ],
  substring_index: [
    [text, needle.filter(Boolean), small],
    (s, by, n) => (n < 0 ? split(s, by, n).slice(n) : s.split(by).slice(0, n)).join(by),
  ],
  like: [
    [textOf(5, 'a', '%', '_', '\\', '🙂'), textOf(6, 'a', '%', '%', '_', '\\', '🙂')],
    (s, pattern) => {
      const plain = (token) => `\\u{${[...token].at(-1).codePointAt(0).toString(16)}}`;
      const source = pattern.replace(/\\[%_\\]|./gu, (token) => ({ '%': '.*', _: '.' })[token] ?? plain(token));
      return new RegExp(`^${source}$`, 'u').test(s);
    },
  ],
};

test.each(Object.keys(MODELS))('%s', (name) => {
  const [params, model] = MODELS[name];
  fc.assert(
    fc.property(...params, (...args) => {
      expect(call(name, ...args.map((arg) => (typeof arg === 'number' ? BigInt(arg) : arg)))).toBe(model(...args));
    }),
  );
});

test('long text is cut between characters', () => {
  const long = `a${'🙂é'.repeat(100_000)}`;
  expect(call('reverse', long) === `${'é🙂'.repeat(100_000)}a`).toBe(true);
  expect(call('upper', long) === long.toUpperCase()).toBe(true);
  expect(call('regexp_replace', long, '(é)🙂', '\\1') === `a🙂${'é'.repeat(100_000)}`).toBe(true);
});

test.each([
  ['like', `%${'a_'.repeat(1000)}b%`],
  ['regexp', '(?:a?){500}[bc]'],
  ['regexp_extract', '((?:a?){500})[bc]', 1n],
])('a long match of %s can be stopped, and the next one is right', (name, pattern, ...rest) => {
  const stop = () => {
    throw new Error('stopped');
  };
  // More than the call is charged before it starts to match.
  expect(() => watching(1_000_000, stop, () => call(name, 'a'.repeat(100_000), pattern, ...rest))).toThrow('stopped');
  expect(call(name, `${'a'.repeat(2000)}b`, pattern, ...rest)).toBeTruthy();
});

test('number keys sort as the numbers do', () => {
  const keyOf = (value, type) => applyFunction(findFunction('$number_key'), [value], { args: [type], result: STRING });
  const digits = fc.oneof(fc.bigInt(-130n, 130n), fc.bigInt(-(10n ** 37n), 10n ** 37n));
  fc.assert(
    fc.property(digits, fc.nat(3), digits, fc.nat(3), (a, scaleOfA, b, scaleOfB) => {
      expect(compareValues(keyOf(a, decimalType(38, scaleOfA)), keyOf(`${b}e-${scaleOfB}`, STRING))).toBe(
        compareValues(a * 10n ** BigInt(scaleOfB), b * 10n ** BigInt(scaleOfA)),
      );
    }),
  );
});
