package dsrjson

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shmgraph/shmgraph/graph"
)

// An element is a scalar or one entry of an array. It travels as its bits, never as a
// float of another width, because that conversion would alter a signalling NaN.

// inexactness says why an element was read as something other than what it spells.
type inexactness string

const (
	exact        inexactness = ""
	fractional   inexactness = "is not a whole number"
	imprecise    inexactness = "is too large to be exact in this notation"
	negative     inexactness = "is negative, which is how DSR writes 2^31 and above"
	decimalComma inexactness = "has a decimal comma"
	null         inexactness = "is not a number, though DSR writes it for NaN and infinity"
)

// Each of these completes a sentence that starts with the element.
var (
	errNotNumber  = errors.New("is not a number")
	errNotBool    = errors.New("is not true or false")
	errOutOfRange = errors.New("is out of range")
)

// parseElement takes valid JSON. As in DSR, quotes around a number make no difference.
func parseElement(t graph.Type, text jsontext.Value) (bits uint64, inexact inexactness, err error) {
	if text[0] == '"' {
		text = bytes.TrimSpace(unquote(text))
	}
	switch t {
	case graph.Float32:
		return binary32.parse(text)
	case graph.Float64:
		return binary64.parse(text)
	case graph.Bool:
		truth, err := strconv.ParseBool(string(text))
		if err != nil {
			return 0, exact, errNotBool
		}
		if truth {
			bits = 1
		}
		return bits, exact, nil
	case graph.Bytes:
		return parseInteger(text, 0, math.MaxUint8)
	case graph.Int32:
		return parseInteger(text, -math.MinInt32, math.MaxInt32)
	case graph.Uint32:
		bits, inexact, err = parseInteger(text, -math.MinInt32, math.MaxUint32)
		if bits > math.MaxUint32 {
			return bits & math.MaxUint32, negative, err
		}
		return bits, inexact, err
	default:
		return parseInteger(text, 0, math.MaxUint64)
	}
}

// parseInteger reads a number from -below to above, in two's complement.
// It rounds a fraction to the nearest integer, as DSR does.
func parseInteger(text []byte, below, above uint64) (bits uint64, inexact inexactness, err error) {
	digits, isNegative := bytes.CutPrefix(text, []byte("-"))
	magnitude, err := strconv.ParseUint(string(digits), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		number, err := parseDecimal(text, 64)
		if err != nil {
			return 0, exact, err
		}
		rounded := math.Abs(math.Round(number))
		switch {
		case math.IsNaN(number):
			return 0, exact, errNotNumber
		case rounded >= 1<<64:
			return 0, exact, errOutOfRange
		case rounded >= 1<<53:
			inexact = imprecise
		case rounded != math.Abs(number):
			inexact = fractional
		}
		magnitude = uint64(rounded)
	} else if err != nil {
		return 0, exact, errOutOfRange
	}
	if isNegative {
		bits, above = -magnitude, below
	} else {
		bits = magnitude
	}
	if magnitude > above {
		return 0, exact, errOutOfRange
	}
	return bits, inexact, nil
}

func parseDecimal(text []byte, bitSize int) (float64, error) {
	number, err := strconv.ParseFloat(string(text), bitSize)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errOutOfRange
	case err != nil:
		return 0, errNotNumber
	}
	return number, nil
}

// floatFormat holds the bit patterns of one IEEE 754 width.
type floatFormat struct {
	bitSize                  int
	sign, infinity, quietNaN uint64
}

var (
	binary32 = floatFormat{bitSize: 32, sign: 1 << 31, infinity: 0x7f8 << 20, quietNaN: 0x7fc << 20}
	binary64 = floatFormat{bitSize: 64, sign: 1 << 63, infinity: 0x7ff0 << 48, quietNaN: 0x7ff8 << 48}
)

func (f *floatFormat) parse(text []byte) (uint64, inexactness, error) {
	inexact := exact
	number, err := parseDecimal(text, f.bitSize)
	if err != nil {
		if bits, ok := f.parseNaN(string(text)); ok {
			return bits, exact, nil
		}
		if string(text) == "null" {
			return f.quietNaN, null, nil
		}
		inexact = decimalComma
		if number, err = parseDecimal(bytes.Replace(text, []byte(","), []byte("."), 1), f.bitSize); err != nil {
			return 0, exact, err
		}
	}
	switch {
	case math.IsNaN(number):
		return f.quietNaN, inexact, nil
	case f.bitSize == 32:
		return uint64(math.Float32bits(float32(number))), inexact, nil
	}
	return math.Float64bits(number), inexact, nil
}

// parseNaN reads the spellings of C that strconv lacks: "-nan", and "nan(0x...)" around all the bits.
func (f *floatFormat) parseNaN(text string) (bits uint64, ok bool) {
	if text == "-nan" {
		return f.sign | f.quietNaN, true
	}
	hex, opened := strings.CutPrefix(text, "nan(0x")
	hex, closed := strings.CutSuffix(hex, ")")
	bits, err := strconv.ParseUint(hex, 16, f.bitSize)
	return bits, opened && closed && err == nil && bits&^f.sign > f.infinity
}

// append writes the shortest text that parse reads back as the same bits.
func (f *floatFormat) append(out []byte, bits uint64) []byte {
	switch {
	case bits == f.sign:
		return append(out, "-0.0"...) // many readers take -0 for the integer 0
	case bits == f.infinity:
		return append(out, `"inf"`...)
	case bits == f.sign|f.infinity:
		return append(out, `"-inf"`...)
	case bits == f.quietNaN:
		return append(out, `"nan"`...)
	case bits&^f.sign > f.infinity:
		return append(strconv.AppendUint(append(out, `"nan(0x`...), bits, 16), `)"`...)
	case f.bitSize == 32:
		return jsontext.AppendFloat(out, float64(math.Float32frombits(uint32(bits))), 32)
	}
	return jsontext.AppendFloat(out, math.Float64frombits(bits), 64)
}

func appendElement(out []byte, t graph.Type, bits uint64) []byte {
	switch t {
	case graph.Float32:
		return binary32.append(out, bits)
	case graph.Float64:
		return binary64.append(out, bits)
	case graph.Bool:
		return strconv.AppendBool(out, bits != 0)
	case graph.Int32:
		return strconv.AppendInt(out, int64(int32(bits)), 10) // two's complement
	case graph.Uint64:
		// In quotes, because most JSON readers round a number above 2^53.
		return append(strconv.AppendUint(append(out, '"'), bits, 10), '"')
	default:
		return strconv.AppendUint(out, bits, 10)
	}
}
