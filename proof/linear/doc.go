// Package linear records what several processes see of one graph, and has Porcupine check that each history is
// linearizable: that every call, view and transaction took effect at one instant between its start and its end.
package linear
