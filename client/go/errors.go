package millrace

// #include <millrace/millrace.h>
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
)

// An error from the cluster wraps one of these, for errors.Is.
var (
	// ErrInvalid is a wrong argument, a malformed file, or a key for another circuit.
	ErrInvalid = errors.New("millrace: invalid input")
	// ErrFailed means that the vectors give no valid proof, or that the request cannot be met.
	ErrFailed = errors.New("millrace: failed")
	// ErrUnavailable means that the cluster is away, draining or full. Try later.
	ErrUnavailable = errors.New("millrace: unavailable")

	errTimeout = errors.New("millrace: timed out")
)

// sliceMs bounds each wait in the library, so that a cancelled context is noticed.
const sliceMs = 100

// call stays on one thread, since that holds the message.
func call(function func() C.millrace_status) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	kind := ErrFailed
	switch function() {
	case C.MILLRACE_OK:
		return nil
	case C.MILLRACE_INVALID:
		kind = ErrInvalid
	case C.MILLRACE_RETRY:
		kind = ErrUnavailable
	case C.MILLRACE_TIMEOUT:
		kind = errTimeout
	}
	return fmt.Errorf("%w: %s", kind, C.GoString(C.millrace_last_error()))
}

// await repeats a call whose timeout is sliceMs.
func await(ctx context.Context, function func() C.millrace_status) error {
	for ctx.Err() == nil {
		if err := call(function); !errors.Is(err, errTimeout) {
			return err
		}
	}
	return ctx.Err()
}

// persist tries again for about half a minute while the cluster is unavailable, as when its coordinator restarts.
func persist(ctx context.Context, attempt func() error) error {
	for pause := 50 * time.Millisecond; ; pause *= 2 {
		err := attempt()
		if !errors.Is(err, ErrUnavailable) || pause > 20*time.Second {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
