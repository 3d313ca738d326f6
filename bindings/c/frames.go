//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"cmp"
	"time"
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// timeOf takes 0 for no time.
func timeOf(nanos C.int64_t) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(nanos))
}

// as views a C object as a Go one of the same layout. It keeps NULL.
func as[Go, From any](p *From) *Go { return (*Go)(unsafe.Pointer(p)) }

func widen(into []float64, from *C.float) {
	if from != nil {
		for i, x := range unsafe.Slice(from, len(into)) {
			into[i] = float64(x)
		}
	}
}

func covarianceOf(from *C.float) *rt.Covariance {
	if from == nil {
		return nil
	}
	covariance := new(rt.Covariance)
	widen(covariance[:], from)
	return covariance
}

func parsePose(p *C.shmgraph_pose, pose *rt.Pose) error {
	if p == nil {
		return errNull("pose")
	}
	pose.Translation, pose.Angles = *as[rt.Vector](&p.translation), *as[rt.Angles](&p.rotation)
	pose.Time, pose.History, pose.Static = timeOf(p.time), max(int(p.history), rt.NoHistory), bool(p.is_static)
	pose.Covariance, pose.VelocityCovariance = covarianceOf(p.covariance), covarianceOf(p.twist_covariance)
	if p.is_quaternion {
		pose.Angles = as[rt.Quaternion](&p.rotation).Angles()
	}
	if p.twist_linear != nil || p.twist_angular != nil {
		pose.Velocity = new(rt.Twist)
		widen(pose.Velocity.Linear[:], p.twist_linear)
		widen(pose.Velocity.Angular[:], p.twist_angular)
	}
	return nil
}

func parseQuery(q *C.shmgraph_query) (query rt.Query, edgeType string, err error) {
	if q == nil {
		return query, "", nil
	}
	if q.sampling > C.SHMGRAPH_EXTRAPOLATED {
		return query, "", errUnknown("shmgraph_sampling", q.sampling)
	}
	return rt.Query{Time: timeOf(q.time), Sampling: rt.Sampling(q.sampling)}, text(q.edge_type), nil
}

// giveMatrix runs a query, and hands its results over.
func giveMatrix(q *C.shmgraph_query, matrix *C.shmgraph_matrix, out *C.shmgraph_fit,
	find func(q rt.Query, edgeType string) (rt.Matrix, rt.Fit, error),
) error {
	query, edgeType, err := parseQuery(q)
	if err != nil {
		return err
	}
	if matrix == nil {
		return errNull("matrix")
	}
	m, fit, err := find(query, edgeType)
	if err != nil {
		return err
	}
	if *as[rt.Matrix](matrix) = m; out != nil {
		*out = C.shmgraph_fit{
			outcome: C.uint32_t(fit.Outcome), stale_edges: C.uint32_t(fit.ClampedEdges),
			gap_ns: C.int64_t(fit.Gap), span_ns: C.int64_t(fit.Span),
		}
		if fit.Outcome == rt.Extrapolated {
			out.applied_ns = out.gap_ns
		}
	}
	return nil
}

func outside(a *dsr.Agent) place { return place{Scope: a.Graph.Graph, graph: a.Graph} }

//export go_set_pose
func go_set_pose(handle C.shmgraph_graph, parent, child C.shmgraph_object, p *C.shmgraph_pose) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		var pose rt.Pose
		parentNode, childNode, err := outside(a).nodes(parent, child)
		if err = cmp.Or(parsePose(p, &pose), err); err != nil {
			return err
		}
		return a.Tree("").SetPose(parentNode, childNode, pose)
	})
}

//export go_insert_frame
func go_insert_frame(handle C.shmgraph_graph, parent C.shmgraph_object, name, typ *C.char, p *C.shmgraph_pose,
	attrs *C.shmgraph_attr, count C.size_t, out *C.shmgraph_object,
) status {
	return onGraph(handle, func(c *call, a *dsr.Agent) error {
		if name == nil || typ == nil {
			return errNull("a node's name or type")
		}
		var pose rt.Pose
		writes, _, attrsErr := c.parseWrites(attrs, count)
		parentNode, err := outside(a).node(parent)
		if err = cmp.Or(parsePose(p, &pose), attrsErr, err); err != nil {
			return err
		}
		child, err := a.Tree("").Insert(parentNode, text(name), text(typ), pose, writes...)
		store(out, outside(a).handle(child.Token()))
		return err
	})
}

//export go_transform
func go_transform(handle C.shmgraph_graph, dest, orig C.shmgraph_object, q *C.shmgraph_query, matrix *C.shmgraph_matrix,
	fit *C.shmgraph_fit,
) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		destNode, origNode, err := outside(a).nodes(dest, orig)
		if err != nil {
			return err
		}
		return giveMatrix(q, matrix, fit, func(q rt.Query, edgeType string) (rt.Matrix, rt.Fit, error) {
			return a.Tree(edgeType).TransformAt(destNode, origNode, q)
		})
	})
}

//export go_transform_points
func go_transform_points(matrix *C.shmgraph_matrix, first *C.float, count C.size_t) status {
	return run(func(*call) error {
		points, err := list(as[[3]float32](first), count, "points")
		if matrix == nil {
			return errNull("matrix")
		}
		if len(points) != 0 {
			floats := unsafe.Slice(&points[0][0], 3*len(points))
			_, err = as[rt.Matrix](matrix).AppendCloud(floats[:0], floats)
		}
		return err
	})
}

type axes struct {
	translation rt.Vector
	angles      rt.Angles
}

//export go_matrix_from_axes
func go_matrix_from_axes(from *C.double, matrix *C.shmgraph_matrix) status {
	if from == nil || matrix == nil {
		return report(errNull("axes or matrix"))
	}
	*as[rt.Matrix](matrix) = rt.NewMatrix(as[axes](from).translation, as[axes](from).angles)
	return C.SHMGRAPH_OK
}

//export go_matrix_to_axes
func go_matrix_to_axes(matrix *C.shmgraph_matrix, to *C.double) status {
	if to == nil || matrix == nil {
		return report(errNull("axes or matrix"))
	}
	m := as[rt.Matrix](matrix)
	*as[axes](to) = axes{m.Translation(), m.EigenAngles()}
	return C.SHMGRAPH_OK
}
