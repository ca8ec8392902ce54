package stdio

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Output runs a command line in the user's shell, and returns what it prints.
func Output(ctx context.Context, line, dir string, env []string, guard *Guard) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var out strings.Builder
	cmd := shellCmd(line, env)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.WaitDelay = dir, env, &out, lastWordsGrace
	tree, err := guard.start(cmd)
	if err != nil {
		return "", err
	}
	keep := context.AfterFunc(ctx, func() { tree.stop(0) })
	err = cmd.Wait()
	if keep() {
		tree.release() // a password manager's agent may stay, as it would after the same command in a shell
	}
	// Neither the command nor its output goes into the error: either may hold the secret.
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("its !command failed (%w). Run it in a shell to see why", err)
	}
	if strings.TrimSpace(out.String()) == "" {
		return "", errors.New("its !command printed nothing. Run it in a shell to see why")
	}
	return strings.TrimSpace(out.String()), nil
}
