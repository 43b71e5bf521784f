/** Prints results as a table, CSV or JSON, a part at a time. */
import stringWidth from 'string-width';

export type Cells = readonly (string | null)[];

export interface Field {
  readonly name: string;
  readonly isNumber: boolean;
}

export interface ResultFormat {
  row(cells: Cells): string;
  end(): string;
}

/** A table's widths are fixed from this many rows; later ones that are wider stick out. */
const MEASURED_ROWS = 10_000;

const widthOf = (text: string): number =>
  Math.max(...text.split('\n').map((line) => (/^[ -~]*$/.test(line) ? line.length : stringWidth(line))));

function table(fields: readonly Field[]): ResultFormat {
  let held: string[][] = [];
  let widths: number[] | undefined;
  const rule = (): string => `+${widths!.map((width) => '-'.repeat(width + 2)).join('+')}+\n`;
  const line = (cells: readonly string[], alignsNumbers = true): string => {
    const padded = cells.map((cell, index) => {
      const padding = ' '.repeat(Math.max(0, widths![index]! - widthOf(cell.slice(cell.lastIndexOf('\n') + 1))));
      return alignsNumbers && fields[index]!.isNumber ? padding + cell : cell + padding;
    });
    return `| ${padded.join(' | ')} |\n`;
  };
  const release = (): string => {
    widths = fields.map(({ name }, index) =>
      held.reduce((widest, cells) => Math.max(widest, widthOf(cells[index]!)), widthOf(name)),
    );
    const text =
      rule() +
      line(
        fields.map(({ name }) => name),
        false,
      ) +
      (held.length > 0 ? rule() : '') +
      held.map((cells) => line(cells)).join('');
    held = [];
    return text;
  };
  return {
    row: (cells) => {
      const shown = cells.map((cell) => cell ?? 'NULL');
      if (widths) return line(shown);
      return held.push(shown) < MEASURED_ROWS ? '' : release();
    },
    end: () => (widths ? '' : release()) + rule(),
  };
}

/** NULL is an empty field and empty text is `""`. Text that a spreadsheet would run as a formula gets a leading `'`. */
function csv(fields: readonly Field[]): ResultFormat {
  const cell = (text: string | null, isNumber: boolean): string => {
    if (text === null || isNumber) return text ?? '';
    const inert = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
    return inert === '' || /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  };
  let header = `${fields.map(({ name }) => cell(name, false)).join(',')}\n`;
  const afterHeader = (text: string): string => {
    const all = header + text;
    header = '';
    return all;
  };
  return {
    row: (cells) => afterHeader(`${cells.map((text, index) => cell(text, fields[index]!.isNumber)).join(',')}\n`),
    end: () => afterHeader(''),
  };
}

/** An array of objects. Numbers keep all their digits, and a repeated column name gets a suffix. */
function json(fields: readonly Field[]): ResultFormat {
  const names = new Set<string>();
  for (const { name } of fields) {
    let unique = name;
    for (let repeat = 2; names.has(unique); repeat++) unique = `${name}_${repeat}`;
    names.add(unique);
  }
  const keys = [...names].map((name) => JSON.stringify(name));
  let count = 0;
  return {
    row: (cells) =>
      `${count++ === 0 ? '[' : ','}\n  {${cells.map((cell, index) => `${keys[index]}: ${fields[index]!.isNumber ? cell : JSON.stringify(cell)}`).join(', ')}}`,
    end: () => (count === 0 ? '[]\n' : '\n]\n'),
  };
}

export const RESULT_FORMATS = { table, csv, json } as const;

export function formatTable(fields: readonly Field[], rows: readonly Cells[]): string {
  const format = table(fields);
  return rows.map((row) => format.row(row)).join('') + format.end();
}
