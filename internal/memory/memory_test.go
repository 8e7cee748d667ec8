package memory

import "testing"

func TestALimitIsDividedAmongTheProcesses(t *testing.T) {
	const mib = 1 << 20
	for limit, want := range map[int64]Budget{
		0:    {Heap: 128 * mib, Children: 1},
		256:  {Heap: 128 * mib, Children: 1},
		512:  {Heap: 224 * mib, Children: 1},
		768:  {Heap: 352 * mib, Children: 2},
		2048: {Heap: 992 * mib, Children: 7},
	} {
		if got := within(limit * mib); got != want {
			t.Errorf("within %d MiB the budget is %+v, want %+v", limit, got, want)
		}
	}
}
