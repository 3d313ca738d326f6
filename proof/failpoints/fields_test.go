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
func stockLane(v *victim) error { return data.Set(v.a, pattern(smallBlob)) }

// editInPlace would show if it were applied twice.
func editInPlace(v *victim) error {
	selection, err := v.g.Select(count.Name(), twin.Name(), data.Name())
	if err != nil {
		return err
	}
	var f graph.Fields
	return errors.Join(f.Read(selection, v.a, func() error { return nil }), f.Edit(selection, v.a, func() error {
		f.EditUint64s(0)[0] += 4
		f.EditUint64s(1)[0] += 4
		return checkPattern(f.EditBytes(2))
	}))
}
