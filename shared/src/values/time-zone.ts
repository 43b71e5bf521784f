/** Time zones: offsets such as `+08:00`, and the names of the IANA database, which Node's Intl holds. */

export interface TimeZone {
  /** What the zone's clocks show at an instant. Both are microseconds since 1970. */
  localTime(instant: bigint): bigint;
  /** A time that the clocks show twice is its first instant. One that they skip is the instant of the jump. */
  instant(localTime: bigint): bigint;
  /** How far its clocks are ahead of UTC, if that never changes. */
  readonly fixedOffset?: bigint;
}

const SECONDS_PER_DAY = 86_400;
const OFFSET = /^(?:UTC|GMT)?([+-]?)(\d{1,2}):([0-5]\d)$/i;
const [MAX_WEST_MINUTES, MAX_EAST_MINUTES] = [12 * 60, 14 * 60];
/** To Doris, CST is China's time and not Chicago's. */
const ALIASES: ReadonlyMap<string, string> = new Map([
  ['cst', 'Asia/Shanghai'],
  ['z', 'UTC'],
  ['system', 'UTC'],
]);
const MAX_NAME_LENGTH = 40;
const MAX_CACHED = 4096;

const wholeSeconds = (micros: bigint): number => Math.floor(Number(micros / 1000n) / 1000);
const toMicros = (seconds: number): bigint => BigInt(seconds) * 1_000_000n;

function fixedZone(offsetSeconds: number): TimeZone {
  const offset = toMicros(offsetSeconds);
  return { localTime: (instant) => instant + offset, instant: (localTime) => localTime - offset, fixedOffset: offset };
}

/** Names and days come from rows, so what is remembered of them has a bound. */
function remembering<Key, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const known = new Map<Key, Result>();
  return (key) => {
    if (known.size >= MAX_CACHED) known.clear();
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key)!;
  };
}

function namedZone(format: Intl.DateTimeFormat): TimeZone {
  const lookUp = (seconds: number): number => {
    const [, sign, ...parts] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(seconds * 1000)) ?? [];
    const [hour = 0, minute = 0, second = 0] = parts.map((part) => Number(part ?? 0));
    return (sign === '-' ? -1 : 1) * (hour * 3600 + minute * 60 + second);
  };
  // Intl takes microseconds a call. No zone changes its offset twice in a day, so most days need two calls in all.
  const atMidnight = remembering((day: number) => lookUp(day * SECONDS_PER_DAY));
  const offsetAt = (seconds: number): number => {
    const day = Math.floor(seconds / SECONDS_PER_DAY);
    return atMidnight(day) === atMidnight(day + 1) ? atMidnight(day) : lookUp(seconds);
  };
  return {
    localTime: (instant) => instant + toMicros(offsetAt(wholeSeconds(instant))),
    instant(localTime) {
      const seconds = wholeSeconds(localTime);
      const [before, after] = [offsetAt(seconds - SECONDS_PER_DAY), offsetAt(seconds + SECONDS_PER_DAY)];
      const offset = [before, after].find((candidate) => offsetAt(seconds - candidate) === candidate);
      if (offset !== undefined) return localTime - toMicros(offset);
      let [early, late] = [seconds - after, seconds - before];
      while (late - early > 1) {
        const middle = Math.floor((early + late) / 2);
        if (offsetAt(middle) === before) early = middle;
        else late = middle;
      }
      return localTime + toMicros(late - seconds);
    },
  };
}

const zoneNamed = remembering((name: string): TimeZone | undefined => {
  const [, sign, hours, minutes] = OFFSET.exec(name) ?? [];
  if (hours !== undefined) {
    const size = Number(hours) * 60 + Number(minutes);
    if (size > (sign === '-' ? MAX_WEST_MINUTES : MAX_EAST_MINUTES)) return undefined;
    return fixedZone((sign === '-' ? -size : size) * 60);
  }
  const timeZone = ALIASES.get(name.toLowerCase()) ?? name;
  if (timeZone === 'UTC') return fixedZone(0);
  if (!/^[a-z]/i.test(timeZone)) return undefined;
  try {
    return namedZone(new Intl.DateTimeFormat('en-US', { timeZone, year: 'numeric', timeZoneName: 'longOffset' }));
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
});

export const findTimeZone = (name: string): TimeZone | undefined =>
  name.length > MAX_NAME_LENGTH ? undefined : zoneNamed(name);

/** For a name that has been checked, such as a session's. */
export const timeZoneOf = (name = 'UTC'): TimeZone => zoneNamed(name)!;

/** The name as `@@time_zone` shows it, or undefined if there is no such zone. */
export function standardZoneName(name: string): string | undefined {
  if (!findTimeZone(name)) return undefined;
  return name.replace(
    /([+-]?)(\d{1,2}):/,
    (_, sign: string, hours: string) => `${sign || '+'}${hours.padStart(2, '0')}:`,
  );
}
