import { autocompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { MySQL, sql as sqlLanguage } from '@codemirror/lang-sql';
import { bracketMatching, syntaxHighlighting } from '@codemirror/language';
import { Compartment, type EditorState, Transaction } from '@codemirror/state';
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

/** With blanks for the lines and columns before it, so that an error gives its place in the editor. */
function selectedText(state: EditorState): string {
  const { from, to } = state.selection.main;
  const [text, line] = [state.sliceDoc(from, to), state.doc.lineAt(from)];
  const indent = ' '.repeat([...state.sliceDoc(line.from, from)].length);
  return text.trim() === '' ? '' : '\n'.repeat(line.number - 1) + indent + text;
}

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
        EditorView.updateListener.of(({ transactions, state }) => {
          const isTyped = transactions.some((one) => one.docChanged && !one.annotation(Transaction.remote));
          if (isTyped) latest.current.onChange(state.doc.toString());
          latest.current.onSelect(selectedText(state));
        }),
      ],
    });
    return () => view.current!.destroy();
  }, []);

  useLayoutEffect(() => {
    const { doc } = view.current!.state;
    if (doc.toString() !== sql)
      view.current!.dispatch({
        changes: { from: 0, to: doc.length, insert: sql },
        selection: { anchor: 0 },
        annotations: Transaction.remote.of(true),
      });
  }, [sql]);

  useEffect(() => {
    const support = sqlLanguage({ dialect: MySQL, schema: tables, upperCaseKeywords: true });
    view.current!.dispatch({ effects: language.reconfigure(support) });
  }, [tables]);

  return <div class="editor" ref={parent} />;
}
