package dsr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// Tree returns the frames that the edges of a type make, or with "" those of RT. A tree is a cache, so each is kept.
func (a *Agent) Tree(edgeType string) *rt.Tree {
	if edgeType == "" || edgeType == rt.EdgeType {
		return a.tree
	}
	kept, found := a.otherTrees.Load(edgeType)
	if !found {
		edgeType = strings.Clone(edgeType)
		kept, _ = a.otherTrees.LoadOrStore(edgeType, rt.NewOver(a.Graph.Graph, edgeType))
	}
	tree, _ := kept.(*rt.Tree)
	return tree
}

func checkEdgeType(edgeType string) error {
	if edgeType != "" && edgeType != rt.EdgeType && edgeType != "VRT" {
		return fmt.Errorf("frames joined by edges of type %.200q: %w", edgeType, graph.ErrNotFound)
	}
	return nil
}

// nothingOnCycle is for the calls in which DSR answers a loop with nothing.
func nothingOnCycle(err error) error {
	if err != nil && errors.Is(err, rt.ErrCycle) {
		return fmt.Errorf("%s: %w", err.Error(), graph.ErrNotFound)
	}
	return err
}

// Transform is InnerEigenAPI's get_transformation_matrix.
func (a *Agent) Transform(dest, orig, edgeType string, q rt.Query) (rt.Matrix, rt.Fit, error) {
	if err := checkEdgeType(edgeType); err != nil {
		return rt.Matrix{}, rt.Fit{}, err
	}
	m, fit, err := a.Tree(edgeType).TransformByName(dest, orig, q)
	return m, fit, nothingOnCycle(err)
}

// PoseFromParent is RT_API's get_RT_pose_from_parent.
func (a *Agent) PoseFromParent(id uint64, edgeType string) (rt.Matrix, error) {
	if err := checkEdgeType(edgeType); err != nil {
		return rt.Matrix{}, err
	}
	n, err := a.NodeByID(id)
	if err != nil {
		return rt.Matrix{}, err
	}
	pose, _, err := a.Tree(edgeType).Pose(n, rt.Query{})
	return pose.Matrix(), nothingOnCycle(err)
}

// NodesByID looks up a parent and its child.
func (a *Agent) NodesByID(first, second uint64) (parent, child graph.Node, err error) {
	if parent, err = a.NodeByID(first); err == nil {
		child, err = a.NodeByID(second)
	}
	return parent, child, err
}

// EdgePose returns the pose in the copy of an edge.
func (ed *Editor) EdgePose(d *Draft, q rt.Query) (rt.Pose, rt.Fit, error) {
	err := ed.compare(d)
	if err == nil {
		err = ed.planWhole()
	}
	if err != nil {
		return rt.Pose{}, rt.Fit{}, err
	}
	return rt.PoseIn(ed.writes, q)
}

// CovarianceOf returns the field of a pose for a shmgraph_dsr_covariance.
func CovarianceOf(pose *rt.Pose, kind uint32) (**rt.Covariance, error) {
	fields := [...]**rt.Covariance{&pose.Covariance, &pose.VelocityCovariance, &pose.AccelerationCovariance}
	if int(kind) >= len(fields) {
		return nil, fmt.Errorf("%w: %d is no shmgraph_dsr_covariance", graph.ErrInvalid, kind)
	}
	return fields[kind], nil
}
