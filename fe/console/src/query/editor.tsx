import { autocompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { MySQL, sql as sqlLanguage } from '@codemirror/lang-sql';
import { bracketMatching, syntaxHighlighting } from '@codemirror/language';
import { Compartment, type EditorState } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { classHighlighter } from '@lezer/highlight';
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { DatabaseSchema } from '#fe/console/protocol';

interface Props {
  readonly sql: string;
  readonly tables: DatabaseSchema['tables'] | undefined;
  readonly onChange: (sql: string) => void;
  /** With an empty text when nothing is selected. */
  readonly onSelect: (sql: string) => void;
  readonly onSubmit: (sql: string) => void;
}

const language = new Compartment();
const selectedText = (state: EditorState): string =>
  state.sliceDoc(state.selection.main.from, state.selection.main.to).trim();

/** Tab is left to the browser, so that the keyboard can leave the editor. */
export function Editor(props: Props): VNode {
  const { sql, tables } = props;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const submit = ({ state }: EditorView): boolean => {
      latest.current.onSubmit(selectedText(state) || state.doc.toString());
      return true;
    };
    view.current = new EditorView({
      parent: parent.current!,
      doc: sql,
      extensions: [
        keymap.of([{ key: 'Mod-Enter', run: submit }, ...defaultKeymap, ...historyKeymap]),
        history(),
        lineNumbers(),
        bracketMatching(),
        autocompletion({ icons: false, activateOnTyping: false }),
        language.of([]),
        syntaxHighlighting(classHighlighter),
        placeholder('Write SQL, or pick an example. Ctrl+Space completes names.'),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged && state.doc.toString() !== latest.current.sql) latest.current.onChange(state.doc.toString());
          latest.current.onSelect(selectedText(state));
        }),
      ],
    });
    return () => view.current!.destroy();
  }, []);

  useLayoutEffect(() => {
    const { doc } = view.current!.state;
    if (doc.toString() !== sql)
      view.current!.dispatch({ changes: { from: 0, to: doc.length, insert: sql }, selection: { anchor: 0 } });
  }, [sql]);

  useEffect(() => {
    const support = sqlLanguage({ dialect: MySQL, schema: tables, upperCaseKeywords: true });
    view.current!.dispatch({ effects: language.reconfigure(support) });
  }, [tables]);

  return <div class="editor" ref={parent} />;
}
