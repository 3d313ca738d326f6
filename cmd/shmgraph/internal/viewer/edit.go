package viewer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/shmgraph/shmgraph/graph"
)

// largestEdit holds a value of largestEdited bytes in any text form.
const largestEdit = 8 * largestEdited

var errReadOnly = errors.New("the viewer was started with --read-only")

// edit is one change that a user has asked for. Each is atomic.
type edit struct {
	Run   string `json:"run"`
	Op    string `json:"op"`
	Key   uint64 `json:"key"`  // of the node or edge, or of the node that a new edge leaves
	Name  string `json:"name"` // of the attribute, the new node, or the node that a new edge enters
	Type  string `json:"type"`
	Value string `json:"value"` // or the id of a conflict
}

func (s *Server) serveEdit(w http.ResponseWriter, r *http.Request) {
	var e edit
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestEdit))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&e); {
	case s.options.ReadOnly:
		reply(w, nil, errReadOnly)
	case err != nil:
		reply(w, nil, fmt.Errorf("%w: %w", graph.ErrInvalid, err))
	case e.Run != s.run: // its key may now mean another node
		reply(w, nil, fmt.Errorf("%w: the viewer has restarted since the page read this", graph.ErrInvalid))
	default:
		reply(w, struct{}{}, s.apply(e))
	}
}

func (s *Server) apply(e edit) error {
	switch e.Op {
	case "addNode":
		_, err := s.g.InsertNode(unquote(e.Name), unquote(e.Type))
		return err
	case "keepShown":
		return s.resolve(e.Value, graph.KeepShown)
	case "takeLost":
		return s.resolve(e.Value, graph.TakeLost)
	}
	it, err := s.model.find(e.Key)
	if err != nil {
		return err
	}
	node, isNode := it.object.(graph.Node)
	switch {
	case e.Op == "set":
		return s.set(it.object, e)
	case e.Op == "unset":
		return it.object.Remove(unquote(e.Name))
	case e.Op == "addEdge" && isNode:
		to, err := s.g.NodeByName(unquote(e.Name))
		if err == nil {
			_, err = s.g.SetEdge(node, to, unquote(e.Type))
		}
		return err
	case e.Op == "delete" && isNode:
		return s.g.DeleteNode(node)
	case e.Op == "delete":
		return s.g.DeleteEdge(it.object.(graph.Edge))
	default:
		return fmt.Errorf("%w: no edit %q for this", graph.ErrInvalid, e.Op)
	}
}

// set uses no transaction, which would hold up the agents that write the same object.
func (s *Server) set(object graph.Object, e edit) error {
	existing, err := object.List()
	if err != nil {
		return err
	}
	attr, err := s.options.ParseAttr(unquote(e.Name), e.Type, e.Value, existing)
	if err != nil {
		return badRequest{err}
	}
	return object.Set(attr)
}

// badRequest marks an error as the user's, and keeps its words.
type badRequest struct{ error }

func (badRequest) Is(target error) bool { return target == graph.ErrInvalid }
