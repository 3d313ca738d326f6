import type { VNode } from "preact";
import type { Agent, Peer, Status } from "../api";
import { amount, bytes, duration } from "../format";
import { status } from "../live";
import { Age } from "../widgets";

function Memory({ usedBytes, fileBytes, maxBytes, path, strategy }: Status): VNode {
  return (
    <section class="card" aria-label="Memory">
      <h3>Memory</h3>
      <dl>
        {Object.entries({ "In use": bytes(usedBytes), File: bytes(fileBytes), Limit: bytes(maxBytes), Strategy: strategy }).map(
          ([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
        )}
      </dl>
      <div class="gauge">
        <div class="file" style={{ width: `${(100 * fileBytes) / maxBytes}%` }} />
        <div class="used" style={{ width: `${(100 * usedBytes) / maxBytes}%` }} />
      </div>
      <code class="faint">{path}</code>
    </section>
  );
}

function Head({ titles }: { titles: string[] }): VNode {
  return (
    <thead>
      <tr>
        {titles.map((title) => (
          <th key={title}>{title}</th>
        ))}
      </tr>
    </thead>
  );
}

function AgentRow({ agent }: { agent: Agent }): VNode {
  const { left } = agent;
  return (
    <tr class={left ? "faint" : ""}>
      <td>{agent.name}</td>
      <td>
        {left ? (
          <span class="state">
            gone <Age since={left} /> ago
          </span>
        ) : (
          <span class={agent.paused ? "state lost" : "state live"}>{agent.paused ? "paused" : "alive"}</span>
        )}
      </td>
      <td>{agent.id}</td>
      <td>{agent.pid || ""}</td>
      <td>{left ? duration(left - agent.joined) : <Age since={agent.joined} />}</td>
      <td>{left ? "" : amount(Math.round(agent.rate))}</td>
      <td>{agent.cpu === undefined ? "" : `${agent.cpu.toFixed(0)}%`}</td>
      <td>{agent.memory === undefined ? "" : bytes(agent.memory)}</td>
    </tr>
  );
}

function PeerRow({ peer }: { peer: Peer }): VNode {
  return (
    <tr>
      <td>{peer.host}</td>
      <td>
        <span class={peer.connected ? "state live" : "state lost"}>
          {!peer.connected ? "out of reach" : peer.inStep ? "in step" : "connected"}
        </span>
      </td>
      {peer.error ? (
        <td colSpan={3}>{peer.error}</td>
      ) : (
        <>
          <td>{peer.pending.toLocaleString("en")}</td>
          <td>{duration(peer.lag)}</td>
          <td>{duration(peer.silence)} ago</td>
        </>
      )}
    </tr>
  );
}

export function System(): VNode {
  const now = status.value;
  if (!now) return <div class="page" />;
  return (
    <div class="page">
      <section class="card" aria-label="Agents">
        <h3>Agents</h3>
        <table>
          <Head titles={["Name", "State", "Id", "Pid", "Attached for", "Writes/s", "CPU", "Memory"]} />
          <tbody>
            {now.agents.map((agent) => (
              <AgentRow key={`${agent.id} ${agent.joined}`} agent={agent} />
            ))}
          </tbody>
        </table>
      </section>
      <Memory {...now} />
      <section class="card" aria-label="Sync peers">
        <h3>Sync peers</h3>
        {now.peers.length === 0 ? (
          <p class="faint">
            {now.syncing ? "No other host has connected yet." : "This graph is on one host: shmgraph sync is not running."}
          </p>
        ) : (
          <table>
            <Head titles={["Host", "State", "Rows to send", "Lag", "Last heard"]} />
            <tbody>
              {now.peers.map((peer, i) => (
                <PeerRow key={i} peer={peer} />
              ))}
            </tbody>
          </table>
        )}
      </section>
    </div>
  );
}
