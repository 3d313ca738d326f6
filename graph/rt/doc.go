// Package rt keeps a robot's coordinate frames in a graph, as DSR does: a node is a frame, and an edge of type RT
// from a parent to a child holds the child's recent poses in the parent's frame.
//
// A Tree writes poses, and computes the transform between any two frames, now or at a recent time. Each result is
// of one instant of the graph, and has every write that returned before the call began.
package rt
