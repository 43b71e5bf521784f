// Named zones remember their offsets by the day, so they are held to Intl itself at every kind of instant.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDateTime } from './calendar.ts';
import { findTimeZone, standardZoneName } from './time-zone.ts';

const ZONES = ['America/New_York', 'Australia/Lord_Howe', 'Asia/Kathmandu', 'Pacific/Apia', 'Africa/Casablanca'];
const [FROM, TO] = ['2009-01-01', '2013-01-01'].map((day) => Date.parse(day) / 1000);

test.each(ZONES)('%s shows what Intl shows, and its times lead back to an instant that shows the same', (timeZone) => {
  const [zone, clock] = [
    findTimeZone(timeZone),
    new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' }),
  ];
  fc.assert(
    fc.property(fc.noBias(fc.integer({ min: FROM, max: TO })), (seconds) => {
      const instant = BigInt(seconds) * 1_000_000n;
      const local = zone.localTime(instant);
      expect(formatDateTime(local, 0)).toBe(clock.format(seconds * 1000));
      expect(zone.instant(local)).toBeLessThanOrEqual(instant);
      expect(zone.localTime(zone.instant(local))).toBe(local);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['8:00', '+08:00'],
  ['UTC-3:30', 'UTC-03:30'],
  ['asia/tokyo', 'asia/tokyo'],
  ['+14:01', undefined],
  ['-12:30', undefined],
  ['+0800', undefined],
  ['Mars/Olympus', undefined],
  ['', undefined],
])('the zone %j is named %j', (written, name) => expect(standardZoneName(written)).toBe(name));
