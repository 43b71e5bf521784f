/** Aggregates over a group's events: retention, funnels and patterns. Each argument that is a condition names a kind of event. */
import { refused } from '../errors.ts';
import type { Resolver } from '../functions/definition.ts';
import { spend } from '../functions/work.ts';
import { arrayType, BIGINT, BOOLEAN, DATETIME_MICROS, INT, isTemporal, type SqlType, STRING } from '../types.ts';
import { MICROS_PER_SECOND } from '../values/calendar.ts';
import { compareValues } from '../values/format.ts';
import { packResult } from './collections.ts';
import { type AggregateCall, type AggregateFunction, checkConstant, defineAggregate, keeping } from './definition.ts';

/** Bit i of `kinds` is set if the row meets condition i. */
interface Event {
  readonly micros: bigint;
  readonly kinds: number;
}

const MAX_CONDITIONS = 32;
const FUNNEL_MODES = ['default', 'deduplication', 'fixed', 'increase'];

const kindsOf = (conditions: readonly boolean[]): number =>
  conditions.reduce((kinds, holds, index) => kinds | (Number(holds) << index), 0);
const isOfKind = ({ kinds }: Event, kind: number): boolean => (kinds & (1 << kind)) !== 0;

/** `params`, and then conditions. */
const conditionsAfter =
  (params: readonly SqlType[], result: SqlType): Resolver =>
  (types) => {
    const conditions = types.slice(params.length);
    const fits =
      conditions.length >= 1 &&
      conditions.length <= MAX_CONDITIONS &&
      conditions.every(({ kind }) => kind === 'boolean') &&
      params.every((param, index) => !isTemporal(param) || isTemporal(types[index]!));
    return fits ? { args: [...params, ...conditions], result } : undefined;
  };

const eventsWithTimeAt = (position: number) =>
  keeping(
    (args: readonly (bigint | boolean)[]): Event => ({
      micros: args[position] as bigint,
      kinds: kindsOf(args.slice(position + 1) as boolean[]),
    }),
  );

const inTimeOrder = (events: Event[]): Event[] => events.sort((a, b) => compareValues(a.micros, b.micros));

/** How many steps are taken by the chain that starts with `events[start]`. */
function funnelDepth(
  events: readonly Event[],
  start: number,
  stepCount: number,
  deadline: bigint,
  mode: string,
): number {
  let [depth, latest] = [1, events[start]!];
  for (let index = start + 1; index < events.length && depth < stepCount; index++) {
    const event = events[index]!;
    spend(1);
    if (event.micros > deadline) break;
    if (isOfKind(event, depth)) {
      if (mode === 'increase' && event.micros === latest.micros) break;
      latest = event;
      depth++;
    } else if (mode === 'fixed' || (mode === 'deduplication' && (event.kinds & (2 ** depth - 1)) !== 0)) {
      break;
    }
  }
  return depth;
}

function funnel(events: Event[], { args, constants: [seconds, mode] }: AggregateCall): bigint | null {
  const stepCount = args.length - 3;
  let deepest = 0;
  for (const [start, event] of inTimeOrder(events).entries()) {
    if (!isOfKind(event, 0) || deepest === stepCount) continue;
    const deadline = event.micros + (seconds as bigint) * MICROS_PER_SECOND;
    deepest = Math.max(deepest, funnelDepth(events, start, stepCount, deadline, mode as string));
  }
  return events.length === 0 ? null : BigInt(deepest);
}

/** One event of a pattern, of the given kind or of any. */
interface PatternStep {
  readonly kind?: number;
  /** Whether other events may lie between the step before and this one. */
  readonly maySkip: boolean;
  /** Bounds on the seconds since the step before. */
  readonly least: number;
  readonly most: number;
}

function parsePattern({ name, args, constants: [pattern] }: AggregateCall): PatternStep[] {
  const steps: PatternStep[] = [];
  const adjacent = { maySkip: false, least: 0, most: Infinity };
  let gap = { ...adjacent, maySkip: true };
  const parts = /\(\?(\d+)\)|\(\?t(<=|>=|==|<|>)(\d+)\)|\.\*|./gs;
  for (const [part, number, comparison, amount] of String(pattern).matchAll(parts)) {
    if (part === '.*') gap.maySkip = true;
    else if (comparison) {
      const seconds = Number(amount);
      gap.maySkip = true;
      if (!comparison.startsWith('<')) gap.least = seconds + Number(comparison === '>');
      if (!comparison.startsWith('>')) gap.most = seconds - Number(comparison === '<');
    } else if (part === '.' || (Number(number) >= 1 && Number(number) <= args.length - 2)) {
      steps.push({ ...gap, kind: number ? Number(number) - 1 : undefined });
      gap = { ...adjacent };
    } else throw refused(`The pattern of ${name} cannot have '${part}'`);
  }
  if (steps.length === 0) throw refused(`The pattern of ${name} needs an event`);
  return steps;
}

/** Where the first match among the events from `start` on ends. A step is tried only once at each event. */
function matchEnd(events: readonly Event[], start: number, steps: readonly PatternStep[]): number | undefined {
  const failed = steps.map(() => new Set<number>());
  const endFrom = (position: number, from: number): number | undefined => {
    const step = steps[position];
    if (!step) return from;
    if (failed[position]!.has(from)) return undefined;
    for (let index = from; index < events.length && (step.maySkip || index === from); index++) {
      const event = events[index]!;
      const since = events[position === 0 ? from : from - 1]!;
      const seconds = Number((event.micros - since.micros) / MICROS_PER_SECOND);
      spend(1);
      if (seconds > step.most) break;
      const fits = seconds >= step.least && (step.kind === undefined || isOfKind(event, step.kind));
      const end = fits ? endFrom(position + 1, index + 1) : undefined;
      if (end !== undefined) return end;
    }
    failed[position]!.add(from);
    return undefined;
  };
  return endFrom(0, start);
}

/** Matches do not overlap. A row that meets no condition is no event. */
function countMatches(rows: Event[], call: AggregateCall, limit: number): number {
  const [events, steps] = [inTimeOrder(rows).filter(({ kinds }) => kinds !== 0), parsePattern(call)];
  let matches = 0;
  for (let end = matchEnd(events, 0, steps); end !== undefined && matches < limit; end = matchEnd(events, end, steps))
    matches++;
  return matches;
}

const MAX_PATTERN_LENGTH = 1024;

const sequences = {
  constantArgs: [0],
  check(call: AggregateCall): void {
    const [pattern] = call.constants;
    checkConstant(
      call,
      String(pattern).length <= MAX_PATTERN_LENGTH,
      `a pattern of at most ${MAX_PATTERN_LENGTH} characters`,
    );
    parsePattern(call);
  },
  dependsOnOrder: true,
  ...eventsWithTimeAt(1),
};

export const EVENTS: readonly AggregateFunction[] = [
  defineAggregate<{ kinds: number | null }>({
    names: ['retention'],
    resolve: conditionsAfter([], arrayType(BOOLEAN)),
    create: () => ({ kinds: null }),
    add(state, conditions: boolean[]) {
      state.kinds = (state.kinds ?? 0) | kindsOf(conditions);
    },
    merge(state, { kinds }) {
      if (kinds !== null) state.kinds = (state.kinds ?? 0) | kinds;
    },
    finish: ({ kinds }, call) =>
      kinds === null
        ? null
        : packResult(
            call.args.map((_, kind) => (kinds & (kinds >>> kind) & 1) === 1),
            call,
          ),
  }),
  defineAggregate<Event[]>({
    names: ['window_funnel'],
    resolve: conditionsAfter([BIGINT, STRING, DATETIME_MICROS], INT),
    constantArgs: [0, 1],
    check(call) {
      const [seconds, mode] = call.constants;
      checkConstant(call, Number(seconds) >= 0, 'a window of 0 seconds or more');
      checkConstant(call, FUNNEL_MODES.includes(mode as string), `one of the modes ${FUNNEL_MODES.join(', ')}`);
    },
    dependsOnOrder: true,
    ...eventsWithTimeAt(2),
    finish: funnel,
  }),
  defineAggregate<Event[]>({
    names: ['sequence_match'],
    resolve: conditionsAfter([STRING, DATETIME_MICROS], BOOLEAN),
    ...sequences,
    finish: (rows, call) => (rows.length === 0 ? null : countMatches(rows, call, 1) > 0),
  }),
  defineAggregate<Event[]>({
    names: ['sequence_count'],
    resolve: conditionsAfter([STRING, DATETIME_MICROS], BIGINT),
    ...sequences,
    finish: (rows, call) => BigInt(countMatches(rows, call, Infinity)),
  }),
];
