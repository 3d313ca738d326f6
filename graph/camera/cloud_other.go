//go:build !amd64

package camera

// castRun leaves all of a row to castRow.
func (*caster) castRun([]float32, []byte, int, int, vector, vector, float32) (pixels, n int) {
	return 0, 0
}
