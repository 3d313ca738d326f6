//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"cmp"
	"fmt"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

//export go_dsr_set_pose
func go_dsr_set_pose(handle C.shmgraph_graph, parent, child C.uint64_t, p *C.shmgraph_pose) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		var pose rt.Pose
		parentNode, childNode, err := a.NodesByID(uint64(parent), uint64(child))
		if err = cmp.Or(parsePose(p, &pose), err); err != nil {
			return err
		}
		return a.Tree("").SetPose(parentNode, childNode, pose)
	})
}

//export go_dsr_transform
func go_dsr_transform(handle C.shmgraph_graph, dest, orig *C.char, q *C.shmgraph_query, matrix *C.shmgraph_matrix,
	fit *C.shmgraph_fit,
) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if dest == nil || orig == nil {
			return errNull("dest or orig")
		}
		return giveMatrix(q, matrix, fit, func(q rt.Query, edgeType string) (rt.Matrix, rt.Fit, error) {
			return a.Transform(text(dest), text(orig), edgeType, q)
		})
	})
}

//export go_dsr_pose_from_parent
func go_dsr_pose_from_parent(handle C.shmgraph_graph, id C.uint64_t, edgeType *C.char, matrix *C.shmgraph_matrix) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		return giveMatrix(nil, matrix, nil, func(rt.Query, string) (rt.Matrix, rt.Fit, error) {
			m, err := a.PoseFromParent(uint64(id), text(edgeType))
			return m, rt.Fit{}, err
		})
	})
}

func (c *call) edgePose(edge *C.shmgraph_dsr_draft, q rt.Query) (rt.Pose, rt.Fit, error) {
	draft, err := c.parseDraft(edge)
	if err != nil {
		return rt.Pose{}, rt.Fit{}, err
	}
	return c.write.EdgePose(&draft, q)
}

//export go_dsr_edge_pose
func go_dsr_edge_pose(edge *C.shmgraph_dsr_draft, q *C.shmgraph_query, matrix *C.shmgraph_matrix, fit *C.shmgraph_fit) status {
	return run(func(c *call) error {
		return giveMatrix(q, matrix, fit, func(q rt.Query, _ string) (rt.Matrix, rt.Fit, error) {
			pose, fit, err := c.edgePose(edge, q)
			return pose.Matrix(), fit, err
		})
	})
}

//export go_dsr_edge_covariance
func go_dsr_edge_covariance(edge *C.shmgraph_dsr_draft, q *C.shmgraph_query, kind C.uint32_t, out *C.double) status {
	return run(func(c *call) error {
		var pose rt.Pose
		covariance, kindErr := dsr.CovarianceOf(&pose, uint32(kind))
		query, _, err := parseQuery(q)
		if err = cmp.Or(kindErr, err); err != nil {
			return err
		}
		if out == nil {
			return errNull("covariance")
		}
		if pose, _, err = c.edgePose(edge, query); err != nil {
			return err
		}
		if *covariance == nil {
			return fmt.Errorf("a covariance on the edge: %w", graph.ErrNotFound)
		}
		*as[rt.Covariance](out) = **covariance
		return nil
	})
}

//export go_dsr_set_covariance
func go_dsr_set_covariance(handle C.shmgraph_graph, parent, child C.uint64_t, kind C.uint32_t, values *C.float, nanos C.int64_t) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		extra := rt.Pose{Time: timeOf(nanos)}
		covariance, err := dsr.CovarianceOf(&extra, uint32(kind))
		if err != nil {
			return err
		}
		if *covariance = covarianceOf(values); values == nil {
			return errNull("covariance")
		}
		parentNode, childNode, err := a.NodesByID(uint64(parent), uint64(child))
		if err != nil {
			return err
		}
		return a.Tree("").Amend(parentNode, childNode, extra)
	})
}

//export go_dsr_check_tree
func go_dsr_check_tree(handle C.shmgraph_graph, repair C.bool, consistent *C.bool) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		check := a.Tree("").Check
		if repair {
			check = a.Tree("").Repair
		}
		problems, err := check()
		store(consistent, err == nil && len(problems) == 0)
		return err
	})
}
