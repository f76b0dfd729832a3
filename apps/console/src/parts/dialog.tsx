import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { explain } from "../api/client";

interface DialogProps {
  title: string;
  onClose: () => void;
  children?: ComponentChildren;
}

const closeAround = (element: Element) => element.closest("dialog")?.close();

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

export function CloseButton({ text }: { text: string }) {
  return (
    <button type="button" onClick={(event) => closeAround(event.currentTarget)}>
      {text}
    </button>
  );
}

/** Asks before a change, and stays open to show a refusal. */
export function ActionDialog(
  props: DialogProps & {
    verb: string;
    danger?: boolean;
    act: (field: (name: string) => string) => Promise<void>;
  },
) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState("");
  const submit = (form: HTMLFormElement) => {
    const fields = new FormData(form);
    setBusy(true);
    props
      .act((name) => ((fields.get(name) ?? "") as string).trim())
      .then(() => closeAround(form))
      .catch((failure: unknown) => setError(explain(failure)))
      .finally(() => setBusy(false));
  };
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!busy) submit(event.currentTarget);
        }}
      >
        {props.children}
        {error && (
          <p class="notice bad" role="alert">
            {error}
          </p>
        )}
        <div class="actions">
          <CloseButton text="Cancel" />
          <button class={props.danger ? "solid bad" : "solid busy"} aria-disabled={busy}>
            {props.verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
