import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_END_PX = 24;

/** Text that keeps its end in view, unless the reader has scrolled away from it. */
export function LogView({ label, children }: { label: string; children: ComponentChildren }) {
  const view = useRef<HTMLPreElement>(null);
  const [following, setFollowing] = useState(true);
  useLayoutEffect(() => {
    if (following) view.current?.scrollTo({ top: view.current.scrollHeight });
  });
  const onScroll = ({ scrollHeight, scrollTop, clientHeight }: Element) =>
    setFollowing(scrollHeight - scrollTop - clientHeight < NEAR_END_PX);
  return (
    <div class="log">
      <pre
        ref={view}
        role="log"
        aria-label={label}
        aria-live="off"
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        {children}
      </pre>
      {!following && <button onClick={() => setFollowing(true)}>Jump to the end</button>}
    </div>
  );
}
