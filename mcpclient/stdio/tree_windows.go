package stdio

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"pi-mcp/config/environ"
)

// Guard has nothing to do on Windows: when this process dies its Job Objects close, which ends their processes.
type Guard struct{}

// Close does nothing.
func (*Guard) Close() {}

// tree is a process and its descendants.
type tree struct{ job windows.Handle }

func newCmd(command Command) *exec.Cmd {
	if extension := strings.ToLower(filepath.Ext(command.Path)); extension == ".cmd" || extension == ".bat" {
		return shellCmd(batchLine(command.Path, command.Args), command.Env.Pairs())
	}
	cmd := exec.Command(command.Path, command.Args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	return cmd
}

func shellCmd(line string, env []string) *exec.Cmd {
	shell := cmp.Or(environ.Parse(env).Get("COMSPEC"), "cmd.exe")
	cmd := exec.Command(shell)
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: syscall.EscapeArg(shell) + ` /d /e:on /v:off /s /c "` + line + `"`}
	return cmd
}

func (*Guard) start(cmd *exec.Cmd) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job}
	cmd.SysProcAttr.CreationFlags = windows.CREATE_NO_WINDOW
	if err = t.limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err == nil {
		err = cmd.Start()
	}
	if err == nil {
		if err = t.adopt(cmd.Process.Pid); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		t.stop(0)
		return nil, err
	}
	return t, nil
}

func (t *tree) limit(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

func (t *tree) adopt(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	return windows.AssignProcessToJobObject(t.job, process)
}

// stop ends the job at once: Windows has no gentler signal than the closed stdin that came before.
func (t *tree) stop(time.Duration) { _ = windows.CloseHandle(t.job) }

func (t *tree) release() {
	_ = t.limit(0)
	t.stop(0)
}
