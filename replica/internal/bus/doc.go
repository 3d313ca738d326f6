// Package bus carries sealed messages between hosts through one NATS server or cluster.
//
// NATS delivers at most once. What its source says of that, and what is done about it here:
//
//   - A message above the server's max_payload is refused, so a [Pipe] cuts messages to fit.
//   - A client drops what its subscriber has no room for. A pipe numbers its frames, and breaks at a gap.
//   - A server disconnects a client that has 64 MiB waiting or takes nothing for 10 s, and before that stalls
//     whoever publishes to it. Users of a pipe keep a few MiB in flight at most.
//   - A client that reconnects by itself loses messages unnoticed, buffers stale ones, gives up after 60 attempts,
//     and takes minutes to notice a dead link. So a [Bus] pings often, and ends when either connection does.
package bus
