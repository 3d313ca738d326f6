//go:build failpoints

package failpoints

import (
	"errors"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

func init() {
	operations = append(operations,
		&scenario{name: "edit in place", warmUp: slices.Concat(warm, steps{stockLane}), act: editInPlace},
		&scenario{name: "edit under a view", warmUp: slices.Concat(warm, steps{stockLane, addRival, holdView}), act: editInPlace},
		&scenario{name: "edit that loses a race", warmUp: slices.Concat(withRival, steps{stockLane}), act: func(v *victim) error {
			v.meddlers["write/announced"] = v.rivalWrites
			return editInPlace(v)
		}},
	)
}

// stockLane leaves a block for the small blob in the lane's cache, so that the edit needs no transaction.
// Under MV it also needs the note of an earlier edit with that selection.
func stockLane(v *victim) (err error) {
	if v.selection, err = v.g.Select(count.Name(), twin.Name(), data.Name()); err != nil {
		return err
	}
	return errors.Join(data.Set(v.a, pattern(smallBlob)), v.editAdding(0))
}

// editInPlace would show if it were applied twice.
func editInPlace(v *victim) error { return v.editAdding(4) }

func (v *victim) editAdding(n uint64) error {
	var f graph.Fields
	return errors.Join(f.Read(v.selection, v.a, func() error { return nil }), f.Edit(v.selection, v.a, func() error {
		f.EditUint64s(0)[0] += n
		f.EditUint64s(1)[0] += n
		return checkPattern(f.EditBytes(2))
	}))
}
