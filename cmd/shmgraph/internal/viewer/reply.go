package viewer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// rawReply is a reply that is not JSON.
type rawReply struct {
	header http.Header
	data   []byte
}

// inTurn serves what read returns. The turn ends before the reply is sent, so a stalled client holds none.
func (s *Server) inTurn(read func(query url.Values) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case s.readers <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		result, err := func() (any, error) {
			defer func() { <-s.readers }()
			return read(r.URL.Query())
		}()
		reply(w, result, err)
	})
}

func reply(w http.ResponseWriter, result any, err error) {
	body, isRaw := result.(rawReply)
	if err == nil && !isRaw {
		body.header = http.Header{"Content-Type": {"application/json"}}
		body.data, err = json.Marshal(result)
	}
	if err != nil {
		http.Error(w, text.Escape(clip(err.Error(), 1000)), statusOf(err))
		return
	}
	maps.Copy(w.Header(), body.header)
	_, _ = w.Write(body.data) // the client has gone
}

func statusOf(err error) int {
	for _, known := range []struct {
		cause  error
		status int
	}{
		{graph.ErrNotFound, http.StatusNotFound},
		{graph.ErrExists, http.StatusConflict},
		{graph.ErrConflict, http.StatusConflict},
		{errReadOnly, http.StatusForbidden},
		{graph.ErrNotOwner, http.StatusForbidden},
		{graph.ErrInvalid, http.StatusBadRequest},
		{graph.ErrType, http.StatusBadRequest},
		{graph.ErrLimit, http.StatusBadRequest},
		{graph.ErrFull, http.StatusInsufficientStorage},
	} {
		if errors.Is(err, known.cause) {
			return known.status
		}
	}
	return http.StatusInternalServerError
}

// numberIn reads a whole number from a query, in which it defaults to 0.
func numberIn(query url.Values, name string) (uint64, error) {
	if !query.Has(name) {
		return 0, nil
	}
	n, err := strconv.ParseUint(query.Get(name), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %s is not a whole number", graph.ErrInvalid, name)
	}
	return n, nil
}

// longestLabel is the most bytes of a name that a listing carries.
const longestLabel = 200

// label returns a name for a listing. As on the terminal, one that could be mistaken for another is quoted.
func label(name string) string { return text.Name(clip(name, longestLabel)) }

// unquote undoes text.Name, by which a name that is not UTF-8 can pass through a page.
func unquote(shown string) string {
	if name, err := strconv.Unquote(shown); err == nil && shown[0] == '"' {
		return name
	}
	return shown
}

func clip(s string, most int) string {
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}

// seconds converts a span of the graph's clock.
func seconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1e9 }
