// Package bench measures the public API of package graph. Its figures are ratios to a floor taken in the same
// run, because the speed of a machine drifts. docs/performance.md gives the method and the results.
package bench
