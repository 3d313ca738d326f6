import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Conflict, get, messageOf, type Side } from "../api";
import { eachSecond, edit, status, useLive } from "../live";
import { writable } from "./edits";

const explanations: Record<string, string> = {
  fork: "Two hosts wrote this before hearing of each other.",
  stale: "A transaction decided on what another host had meanwhile changed.",
  overtaken: "One host wrote to this, and another had meanwhile deleted it.",
  orphaned: "This edge leads to or from a node that another host had meanwhile deleted.",
  retyped: "Two hosts gave this name to nodes of different types.",
};

function Values({ side }: { side: Side }): VNode {
  const read = side.read.filter((name) => !side.values.some((value) => value.name === name));
  return (
    <div class="side">
      <p class="faint small">
        agent {side.author} on {side.host}
        {read.length > 0 && `, having read ${read.join(", ")}`}
      </p>
      {side.type && <p>inserted it as {side.type}</p>}
      {side.values.map(({ name, preview }) => (
        <div key={name} class="line">
          <span>{name}</span> <code class="value">{preview}</code>
        </div>
      ))}
      {side.more > 0 && <p class="faint">and {side.more} more</p>}
    </div>
  );
}

function Card({ conflict }: { conflict: Conflict }): VNode {
  const [outcome, setOutcome] = useState<{ settled?: boolean; error?: string }>({});
  const resolve = (op: "keepShown" | "takeLost"): void => {
    edit({ op, value: conflict.id }).then(
      () => setOutcome({ settled: true }),
      (error) => setOutcome({ error: messageOf(error) }),
    );
  };
  const title = conflict.to === undefined ? conflict.name : `${conflict.name} → ${conflict.to} (${conflict.type})`;
  return (
    <section class="card" aria-label={`Conflict on ${title}`} hidden={outcome.settled}>
      <div class="line">
        <h3>{title}</h3>
        <span class="badge">{conflict.kind}</span>
      </div>
      <p class="faint">{explanations[conflict.kind]}</p>
      <div class="sides">
        <div>
          <h2>What agents see</h2>
          {["overtaken", "orphaned"].includes(conflict.kind) && <p>Nothing: it is deleted.</p>}
          {conflict.shown.map((side, i) => (
            <Values key={i} side={side} />
          ))}
          <button class="primary" hidden={!writable.value} onClick={() => resolve("keepShown")}>
            Keep this
          </button>
        </div>
        <div>
          <h2>What lost</h2>
          <Values side={conflict.lost} />
          <button hidden={!writable.value} onClick={() => resolve("takeLost")}>
            Take this instead
          </button>
        </div>
      </div>
      {outcome.error && <p role="alert">{outcome.error}</p>}
    </section>
  );
}

export function Conflicts(): VNode {
  const [due] = useState(eachSecond);
  const { value, error } = useLive(due, 500, () => get<Conflict[]>("conflicts"));
  const more = (status.value?.conflicts ?? 0) - (value?.length ?? 0);
  return (
    <div class="page">
      {error && <p role="alert">{error}</p>}
      {value?.length === 0 && (
        <p class="empty">No conflicts. They arise when two hosts write the same attribute before hearing of each other.</p>
      )}
      {value?.map((conflict) => (
        <Card key={conflict.id} conflict={conflict} />
      ))}
      {value && value.length >= 100 && more > 0 && (
        <p class="faint">{more.toLocaleString("en")} more follow as these are settled.</p>
      )}
    </div>
  );
}
