/** Prints results as a table, CSV or JSON, a part at a time. */
import { type Field, type ResultFormat, textTable } from '#shared/values/text-table';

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

export const RESULT_FORMATS = { table: textTable, csv, json } as const;
