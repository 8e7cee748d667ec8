package render

import (
	"fmt"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
)

// largeNumberTypes are the ways to give a chart a whole number of a million or more, in the order to try them.
// Go's templates compare no float with an integer, so no one type suits every chart.
func largeNumberTypes() []func(int64) any {
	const lastExactFloat = 1 << 53
	return []func(int64) any{
		func(n int64) any {
			if n < -lastExactFloat || n > lastExactFloat {
				return largeInt(n)
			}
			return largeFloat(n)
		},
		func(n int64) any { return largeInt(n) }, // for gt .Values.id 0
		func(n int64) any { return float64(n) },  // for a chart that insists on Helm's very type
	}
}

// largeFloat is of the kind float64, as every number is under Helm, but prints as digits rather than 1.25e+09.
type largeFloat float64

func (n largeFloat) String() string                    { return largeInt(n).String() }
func (n largeFloat) Format(state fmt.State, verb rune) { largeInt(n).Format(state, verb) }
func (n largeFloat) MarshalYAML() (any, error)         { return int64(n), nil }
func (n largeFloat) MarshalTOML() ([]byte, error)      { return []byte(n.String()), nil }

// largeInt is an integer that also prints with the verbs for floats.
type largeInt int64

func (n largeInt) String() string { return strconv.FormatInt(int64(n), 10) }

func (n largeInt) Format(state fmt.State, verb rune) {
	format := fmt.FormatString(state, verb)
	switch {
	case format == "%.0f" || format == "%.f":
		fmt.Fprint(state, int64(n)) // exact also beyond 2^53
	case strings.ContainsRune("eEfFgG", verb):
		fmt.Fprintf(state, format, float64(n))
	case verb == 's' || verb == 'q':
		fmt.Fprintf(state, format, n.String())
	default:
		fmt.Fprintf(state, format, int64(n))
	}
}

// convertIntegers replaces, in place, the integers that helmNumbers has left.
func convertIntegers(value any, convert func(int64) any) any {
	switch v := value.(type) {
	case common.Values:
		convertIntegers(map[string]any(v), convert)
	case map[string]any:
		for key, item := range v {
			v[key] = convertIntegers(item, convert)
		}
	case []any:
		for i, item := range v {
			v[i] = convertIntegers(item, convert)
		}
	case int64:
		return convert(v)
	}
	return value
}
