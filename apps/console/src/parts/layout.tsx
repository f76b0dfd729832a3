import type { ComponentChildren } from "preact";
import { useEffect, useId } from "preact/hooks";

interface Titled {
  title: string;
  /** A quiet remark that follows the title. */
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, note, actions, children }: Titled) {
  useEffect(() => {
    document.title = `${title} · Heddle`;
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          <h1>{title}</h1>
          <p>{note}</p>
        </div>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card({ title, note, actions, children }: Titled) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <span class="faint">{note}</span>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

/** Names and values, less those with nothing to say. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          !!value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Tile(props: {
  name: string;
  value: ComponentChildren;
  href?: string;
  children?: ComponentChildren;
}) {
  const body = (
    <>
      <span>{props.name}</span>
      <strong>{props.value}</strong>
      <span class="faint">{props.children}</span>
    </>
  );
  return props.href ? (
    <a class="card tile" href={props.href}>
      {body}
    </a>
  ) : (
    <div class="card tile">{body}</div>
  );
}
