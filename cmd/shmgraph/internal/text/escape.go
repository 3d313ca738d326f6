// Package text turns names and figures into text that is safe and easy to read on a terminal.
package text

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// IsPlain reports whether a terminal shows s as it is, rather than acting on some of it.
func IsPlain(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) })
}

// Name returns s itself, or s in Go's quoted form where it could be mistaken for something else.
func Name(s string) string {
	if s == "" || s[0] == '"' || s != strings.TrimSpace(s) || !IsPlain(s) {
		return strconv.QuoteToGraphic(s)
	}
	return s
}

// Escape replaces each character of s that is not plain with its Go escape, and adds no quotes.
func Escape(s string) string {
	var out strings.Builder
	for s != "" {
		_, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		if !IsPlain(char) {
			char = strings.Trim(strconv.QuoteToGraphic(char), `"`)
		}
		out.WriteString(char)
		s = s[size:]
	}
	return out.String()
}

// JSONWriter passes JSON on, and escapes what JSON allows in a string but a terminal acts on:
// DEL, the C1 controls, changes of direction. The document keeps its meaning.
type JSONWriter struct {
	To      io.Writer
	partial []byte // the start of a character that the last Write cut in two
	escaped []byte
}

// Write implements io.Writer. A JSON document ends in ASCII, so nothing is left to flush.
func (w *JSONWriter) Write(p []byte) (int, error) {
	rest := p
	if len(w.partial) > 0 {
		rest = slices.Concat(w.partial, p)
	}
	out := w.escaped[:0]
	for utf8.FullRune(rest) {
		r, size := utf8.DecodeRune(rest)
		if r <= '~' || strconv.IsGraphic(r) {
			out = append(out, rest[:size]...)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
		rest = rest[size:]
	}
	w.partial, w.escaped = append(w.partial[:0], rest...), out
	if _, err := w.To.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}
