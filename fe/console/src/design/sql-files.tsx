/** The editor for the schema or for the queries, each of which may be several files. */
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { MySQL } from '@codemirror/lang-sql';
import { syntaxHighlighting } from '@codemirror/language';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { classHighlighter } from '@lezer/highlight';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { TextFile } from '#fe/console/design/protocol';
import { sumOf } from '#shared/collections';
import { messageOf } from '#shared/errors';
import { decodeScript } from '#shared/files/text-files';
import { formatBytes } from '../common/format.ts';
import { Choice, Failure } from '../common/parts.tsx';

/** The FE's limit on a request. */
const MAX_BYTES = 16 * 1024 * 1024;
const NATURAL_ORDER = new Intl.Collator('en', { numeric: true });

async function readFile(file: File): Promise<TextFile> {
  return { name: file.name, text: decodeScript(new Uint8Array(await file.arrayBuffer()), file.name) };
}

async function readFiles(files: readonly File[]): Promise<TextFile[]> {
  if (sumOf(files, ({ size }) => size) > MAX_BYTES)
    throw new Error(
      `The page takes up to ${formatBytes(MAX_BYTES)}. The commands take more, and write the same pictures with --html.`,
    );
  return Promise.all(files.toSorted((a, b) => NATURAL_ORDER.compare(a.name, b.name)).map(readFile));
}

interface BoxProps {
  readonly label: string;
  readonly hint: string;
  readonly text: string;
  readonly onChange: (text: string) => void;
  readonly onSubmit: () => void;
}

/** A text from outside gets a new editor, so that Undo cannot carry one file's text into another. */
function SqlBox(props: BoxProps): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  const shown = useRef<{ view: EditorView; text: string } | undefined>(undefined);
  latest.current = props;
  useLayoutEffect(() => {
    if (shown.current?.text === props.text) return;
    shown.current?.view.destroy();
    const submit = (): boolean => {
      latest.current.onSubmit();
      return true;
    };
    const view = new EditorView({
      parent: parent.current!,
      doc: props.text,
      extensions: [
        keymap.of([{ key: 'Mod-Enter', run: submit }, ...defaultKeymap, ...historyKeymap]),
        ...[history(), lineNumbers(), MySQL.language, syntaxHighlighting(classHighlighter)],
        ...[placeholder(props.hint), EditorView.lineWrapping],
        EditorView.contentAttributes.of({ 'aria-label': props.label }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (!docChanged) return;
          shown.current!.text = state.doc.toString();
          latest.current.onChange(shown.current!.text);
        }),
      ],
    });
    shown.current = { view, text: props.text };
  }, [props.text]);
  useLayoutEffect(() => () => shown.current!.view.destroy(), []);
  return <div class="editor" ref={parent} />;
}

interface Props extends Pick<BoxProps, 'label' | 'hint' | 'onSubmit'> {
  readonly files: readonly TextFile[];
  readonly onWrite: (files: TextFile[]) => void;
  readonly onOpen: (files: TextFile[]) => void;
}

export function SqlFiles({ label, hint, files, onWrite, onOpen, onSubmit }: Props): VNode {
  const [chosen, setChosen] = useState(0);
  const [error, setError] = useState<string>();
  const picker = useRef<HTMLInputElement>(null);
  const index = chosen < files.length ? chosen : 0;
  const { name, text } = files[index]!;
  const open = (input: HTMLInputElement): void => {
    const picked = [...input.files!];
    // Otherwise the same file could not be opened again.
    input.value = '';
    setError(undefined);
    if (picked.length > 0)
      readFiles(picked)
        .then(onOpen)
        .catch((failure) => setError(messageOf(failure)));
  };
  return (
    <div class="stack sql-files">
      <div class="toolbar">
        <h3>{label}</h3>
        {files.length > 1 ? (
          <Choice
            label={`${files.length} files`}
            value={index}
            options={files.map((file, at) => [at, file.name])}
            onChange={setChosen}
          />
        ) : (
          <small>{name}</small>
        )}
        <button type="button" class="end" aria-label={`Open files of ${label}`} onClick={() => picker.current!.click()}>
          Open files
        </button>
        <input ref={picker} type="file" multiple hidden onChange={({ currentTarget }) => open(currentTarget)} />
      </div>
      <Failure error={error} />
      <SqlBox
        key={index}
        {...{ label, hint, text, onSubmit }}
        onChange={(typed) => onWrite(files.with(index, { name, text: typed }))}
      />
    </div>
  );
}
