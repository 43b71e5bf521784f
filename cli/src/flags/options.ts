/** Flags and parsers that several commands share. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { PLANNER_NAMES, type PlannerName } from '#shared/plan/strategies';
import { DEFAULT_HOST, DEFAULT_HTTP_PORT, DEFAULT_QUERY_PORT } from '../commands/default-address.ts';

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const number = Number(text.replaceAll('_', ''));
    if (text.trim() === '' || !Number.isInteger(number) || number < least || number > most)
      throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
    return number;
  };
}

export function numberFrom(least: number): (text: string) => number {
  return (text) => {
    const number = Number(text.replaceAll('_', ''));
    if (!Number.isFinite(number) || number < least)
      throw new InvalidArgumentError(`It must be a number of at least ${least}.`);
    return number;
  };
}

export const port = wholeNumber(0, 65_535);

export const names = (text: string): string[] => text.split(',').map((name) => name.trim());

export function configEntry(text: string, earlier: [string, string][] = []): [string, string][] {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('It must be KEY=VALUE.');
  return [...earlier, [text.slice(0, at), text.slice(at + 1)]];
}

export const plannerOption = (initial: PlannerName): Option =>
  new Option('--planner <name>', "plan by Colo's own rules, or as Doris would").choices(PLANNER_NAMES).default(initial);

export function serverAddress(text: string): { host: string; queryPort: number } {
  const [, bracketed, plain, portText] = /^(?:\[(.+)\]|([^:\s/]+))(?::(\d+))?$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  if (!host) throw new InvalidArgumentError('It must be HOST or HOST:PORT.');
  return { host, queryPort: portText === undefined ? DEFAULT_QUERY_PORT : port(portText) };
}

export function withAddress(command: Command, hostHelp: string): Command {
  return command
    .option('--host <host>', hostHelp, DEFAULT_HOST)
    .option('--query-port <port>', 'the MySQL port', port, DEFAULT_QUERY_PORT)
    .option('--http-port <port>', 'the HTTP port', port, DEFAULT_HTTP_PORT);
}

export const clearPasswordOption = (): Option =>
  new Option('--clear-password', 'send the password unencrypted if the server asks, as Doris does with LDAP');

/** The flags of an `Endpoint`. */
export function asClient(command: Command): Command {
  return withAddress(command, "the FE's address")
    .option('--user <user>', 'the user; the password is COLO_PASSWORD', 'root')
    .addOption(clearPasswordOption());
}

export function withExample(command: Command, ...examples: string[]): Command {
  return command.addHelpText(
    'after',
    `\nExample${examples.length > 1 ? 's' : ''}:\n${examples.map((example) => `  ${example}`).join('\n')}`,
  );
}
