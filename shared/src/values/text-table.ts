/** Rows as a table of text, as the `mysql` client draws it. */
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

export function textTable(fields: readonly Field[]): ResultFormat {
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

export function formatTable(fields: readonly Field[], rows: readonly Cells[]): string {
  const format = textTable(fields);
  return rows.map((row) => format.row(row)).join('') + format.end();
}
