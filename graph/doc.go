// Package graph is a world model that the agent processes of a robot share through one memory segment:
// nodes, edges and typed attributes, with transactions and change events.
//
// There is no server and no start order. The last write to an attribute wins. An agent that is killed or
// paused at any instruction holds up no other for more than a few milliseconds, and leaves no write half done.
//
// Open a [Graph], declare attributes with [NewKey], and read and write them on a [Node] or an [Edge].
// [Graph.Update] and [Graph.View] group operations, [Graph.Watch] follows changes, and [Borrow] and [Pin]
// pass images and clouds without a copy.
//
// Under [MVRegister] the same agents run on several hosts. Package replica carries a [Cursor]'s changesets to
// [Graph.Apply]; agents meet that only as [Graph.Conflicts], and steer it by [Graph.Declare].
package graph
