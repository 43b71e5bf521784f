/** The arguments and flags of `colo load`. This is loaded by every command, so it imports none of the readers. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type LoadOptions, qualifiedTable, type TableName } from '#client/load/options';
import { configEntry, names, wholeNumber } from './options.ts';

const CHARACTER_NAMES: ReadonlyMap<string, string> = new Map(
  Object.entries({ tab: '\t', '\\t': '\t', comma: ',', semicolon: ';', pipe: '|', space: ' ' }),
);
const CREATE_FLAGS = ['distributedBy', 'buckets', 'colocateWith', 'replicas', 'type'];

function tableName(text: string): TableName {
  const name = qualifiedTable(text);
  if (!name) throw new InvalidArgumentError('It must be DB.TABLE.');
  return name;
}

function character(text: string): string {
  const hex = /^\\x([0-7][0-9a-f])$/i.exec(text)?.[1];
  const meant = hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (CHARACTER_NAMES.get(text) ?? text);
  if (Buffer.byteLength(meant) !== 1 || /[\r\n]/.test(meant))
    throw new InvalidArgumentError('It must be one ASCII character, `tab`, or a code such as \\x01.');
  return meant;
}

function encoding(text: string): string {
  try {
    return new TextDecoder(text.replace(/^utf-?16/i, 'utf-16').replace(/^cp936$/i, 'gbk')).encoding;
  } catch {
    throw new InvalidArgumentError('It must name an encoding, such as utf-8, utf-16le, gbk or windows-1252.');
  }
}

function ratio(text: string): number {
  if (text.trim() === '' || !(Number(text) >= 0 && Number(text) <= 1))
    throw new InvalidArgumentError('It must be a number from 0 to 1.');
  return Number(text);
}

const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];
const choice = (flags: string, help: string, ...choices: string[]): Option => new Option(flags, help).choices(choices);

function checkUsage(command: Command): void {
  const options = command.opts<LoadOptions>();
  const idle = command.options.find(
    (option) => CREATE_FLAGS.includes(option.attributeName()) && option.attributeName() in options,
  );
  if (idle && !options.create) command.error(`error: ${idle.long} needs --create`);
  if (command.args.filter((file) => file === '-').length > 1) command.error('error: stdin (-) can be read only once');
  if (options.separator === (options.quote ?? '"')) command.error('error: the separator cannot also be the quote');
}

export function withLoadFlags(command: Command): Command {
  return command
    .argument('<db.table>', 'the table to load', tableName)
    .argument('<file...>', 'CSV, TSV, JSON, Parquet or Arrow files, gzipped or not; - is stdin')
    .option('--max-filter-ratio <ratio>', 'skip and list bad rows, up to this share of all rows', ratio, 0)
    .option('--label <label>', 'a name for this load; a second load with it is refused')
    .optionsGroup('Making the table:')
    .option('--create', 'make the table from the files')
    .option('--distributed-by <columns>', 'the bucket columns (default: the first column)', names)
    .option('--buckets <n>', "the bucket count (default: the group's, or 10)", wholeNumber(1, 4096))
    .option('--colocate-with <group>', 'the colocation group to join or start')
    .option('--replicas <n>', "the replica count (default: the group's, or up to 3)", wholeNumber(1, 32_767))
    .option('--type <column=type>', "a column's SQL type; may be repeated", configEntry)
    .optionsGroup('Overriding what is detected:')
    .addOption(choice('--format <format>', 'csv is any separated text', 'csv', 'json', 'parquet', 'arrow'))
    .option('--encoding <name>', 'such as utf-8, utf-16le, gbk, windows-1252 or shift_jis', encoding)
    .option('--separator <character>', 'between fields: a character, `tab`, or a code such as \\x01', character)
    .option('--quote <character>', 'around fields, or `none` (default: ")', (text) =>
      text === 'none' ? '' : character(text),
    )
    .option('--escape <character>', 'before a quote inside quotes (default: the quote is doubled)', character)
    .option('--header', 'the first row holds names')
    .option('--no-header', 'the first row holds data')
    .option('--skip-lines <n>', 'lines above the header or the data', wholeNumber(0, 1e9))
    .option('--skip-footer <n>', 'lines below the data', wholeNumber(0, 1000))
    .option('--trim', 'drop spaces around unquoted text')
    .option('--no-trim', 'keep a space that follows every separator')
    .option('--columns <names>', "the column for each of the file's fields, in order; - skips a field", names)
    .option('--ignore-extra-columns', 'leave out fields that the table lacks')
    .option('--null <text>', 'a value that means NULL, besides \\N; may be repeated', repeated)
    .addOption(choice('--decimal <mark>', 'the decimal mark', 'point', 'comma'))
    .addOption(choice('--date-order <order>', 'how to read 03/04/2022', 'dmy', 'mdy'))
    .hook('preAction', checkUsage);
}
