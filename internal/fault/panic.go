package fault

import (
	"fmt"
	"strings"
)

// CatchPanic turns a panic in work into an error, so that the run can still save its state and release its lock.
func CatchPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %s; this is a bug in kdeploy, please report it", strings.Join(strings.Fields(fmt.Sprint(cause)), " "))
		}
	}()
	return work()
}
