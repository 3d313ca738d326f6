import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api";

export interface Field {
  name: "name" | "type" | "value";
  label: string;
  initial?: string;
  /** Offered as the user types. */
  suggestions?: string[];
  /** The only values that it can have, each with its label. */
  choices?: [string, string][];
  multiline?: boolean;
}

export type Answers = Partial<Record<Field["name"], string>>;

export interface Question {
  title: string;
  note?: string;
  fields?: Field[];
  /** The first is the one that Enter takes. */
  actions: { label: string; danger?: boolean; act: (answers: Answers) => Promise<void> }[];
}

const mostSuggestions = 1000;

export const question = signal<Question | undefined>(undefined);

function Input({ field: { name, initial, suggestions, choices, multiline } }: { field: Field }): VNode {
  if (choices) {
    return (
      <select name={name}>
        {choices.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    );
  }
  if (multiline) return <textarea name={name} rows={6} spellcheck={false} defaultValue={initial} />;
  return (
    <>
      <input
        name={name}
        list={`${name}-suggestions`}
        autocomplete="off"
        spellcheck={false}
        required={name !== "value"}
        defaultValue={initial}
        onFocus={(event) => event.currentTarget.select()}
      />
      <datalist id={`${name}-suggestions`}>
        {suggestions?.slice(0, mostSuggestions).map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </>
  );
}

function Form({ asked }: { asked: Question }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [error, setError] = useState("");
  useEffect(() => dialog.current!.showModal(), []);
  const close = (): void => void (question.value = undefined);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const answers = Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Answers;
    asked.actions[Number((event.submitter as HTMLButtonElement).value)]!.act(answers).then(close, (cause) =>
      setError(messageOf(cause)),
    );
  };
  return (
    <dialog ref={dialog} onClose={close} aria-label={asked.title}>
      <form onSubmit={submit}>
        <h3>{asked.title}</h3>
        {asked.fields?.map((field) => (
          <label key={field.name}>
            <span>{field.label}</span>
            <Input field={field} />
          </label>
        ))}
        {asked.note && <p class="faint">{asked.note}</p>}
        {error && <p role="alert">{error}</p>}
        <footer>
          {asked.actions.map(({ label, danger }, i) => (
            <button key={label} value={i} class={danger ? "danger" : "primary"}>
              {label}
            </button>
          ))}
          <button type="button" onClick={close}>
            Cancel
          </button>
        </footer>
      </form>
    </dialog>
  );
}

export function Dialog(): VNode | undefined {
  // An open question names keys, which end with the server's run, as this component does.
  useEffect(() => () => (question.value = undefined), []);
  return question.value && <Form asked={question.value} />;
}
