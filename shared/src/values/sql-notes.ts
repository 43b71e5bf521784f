/** Comments for a generated schema: remarks, and the notes that tell the design tools a table's size. */
import { quoteName } from './format.ts';

interface Size {
  readonly rows?: number;
  /** Of one replica. */
  readonly bytes?: number;
}

export interface PartitionedSize extends Size {
  readonly partitions: readonly (Size & {
    readonly name: string;
    /** Only where it is not the count in the table's definition, which no CREATE TABLE can say. */
    readonly otherBucketCount?: number;
  })[];
}

/** What could end a comment, or start another note within it. */
const MARKS = /[\p{Cc}\p{Zl}\p{Zp}#*:=]|--+/gu;

/** A comment that stays one line of prose, whatever names and messages it quotes. */
export const remark = (text: string): string => `-- ${text.replace(MARKS, ' ').replace(/ +/g, ' ')}`;

/** Undefined if a note cannot hold the name. A parenthesis starts a remark in one. */
export function nameInNote(name: string): string | undefined {
  if (/^\w+$/.test(name)) return name;
  return name.search(MARKS) < 0 && !/[(`]/.test(name) ? quoteName(name) : undefined;
}

export function sizeNotes({ rows, bytes, partitions }: PartitionedSize): string[] {
  const ofPartitions = partitions.flatMap((partition) => {
    const name = nameInNote(partition.name);
    if (name === undefined || partition.rows === undefined) return [];
    const size = partition.bytes === undefined ? '' : ` ${partition.bytes} bytes`;
    const buckets = partition.otherBucketCount === undefined ? '' : ` in ${partition.otherBucketCount} buckets`;
    return `-- partition-size: ${name} ${partition.rows} rows${size}${buckets}`;
  });
  return [
    ...(rows === undefined ? [] : [`-- rows: ${rows}`]),
    ...(bytes === undefined ? [] : [`-- bytes: ${bytes}`]),
    ...ofPartitions,
  ];
}
