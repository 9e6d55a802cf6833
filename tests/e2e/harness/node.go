//go:build e2e

package harness

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const (
	// networks has each node's network namespace, under the node's name.
	networks = "/run/netns/"
	// controlPlaneIP is the address of the API server, and of the tests.
	controlPlaneIP = "10.244.0.1"
	apiServerPort  = "6443"
)

// controlPlane names the node on which the API server and the tests run.
func controlPlane() string { return os.Getenv("HOLDFAST_CLUSTER_NAME") }

// Node injects faults on the native cluster. Each that lasts returns a function that undoes it, which is
// also called when the test ends or is interrupted.
type Node struct{ t *testing.T }

// NativeNode fails on kind, whose processes and network are out of a test's reach. `make e2e` leaves out
// the tests that call it there, by the names in NATIVE_TESTS.
func NativeNode(t *testing.T) *Node {
	t.Helper()
	require.True(t, inNativeNetwork("self"), `faults can be injected only on the native cluster; use "HOLDFAST_CLUSTER=native make e2e"`)
	return &Node{t: t}
}

func inNativeNetwork(pid string) bool {
	cluster, err := os.Stat(networks + controlPlane())
	if err != nil {
		return false
	}
	process, err := os.Stat("/proc/" + pid + "/ns/net")
	return err == nil && os.SameFile(cluster, process)
}

// lasting holds back an interrupt until every lasting fault is undone.
func (n *Node) lasting(undo func()) func() {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	once := sync.OnceFunc(func() {
		undo()
		signal.Stop(interrupts)
		close(interrupts)
	})
	go func() {
		if _, interrupted := <-interrupts; interrupted {
			once()
			_ = syscall.Kill(os.Getpid(), syscall.SIGTERM) // it ends the test once no fault catches it
		}
	}()
	n.t.Cleanup(once)
	return once
}

// CutOff parts a pod from all other pods and from the API server. Its kubelet and the test still reach it.
func (n *Node) CutOff(pod *corev1.Pod) (heal func()) {
	n.t.Helper()
	ip := pod.Status.PodIP
	toAPIServer := " -s " + ip + " -p tcp --dport " + apiServerPort
	return n.drop(pod.Spec.NodeName, "FORWARD -s "+ip+" ! -d "+controlPlaneIP, "FORWARD -d "+ip+" ! -s "+controlPlaneIP,
		"FORWARD"+toAPIServer, "INPUT"+toAPIServer)
}

// AdmitOnly lets no pod but one reach another's port.
func (n *Node) AdmitOnly(from, to *corev1.Pod, port int) (heal func()) {
	n.t.Helper()
	return n.drop(to.Spec.NodeName, fmt.Sprintf("FORWARD ! -s %s -d %s -p tcp --dport %d", from.Status.PodIP, to.Status.PodIP, port))
}

// drop adds rules to a node's firewall.
func (n *Node) drop(node string, rules ...string) (heal func()) {
	n.t.Helper()
	apply := func(verb string) error {
		script := "*filter\n"
		for _, rule := range rules {
			script += verb + " " + rule + " -j DROP\n"
		}
		cmd := exec.Command("nsenter", "--net="+networks+node, "iptables-restore", "--wait", "--noflush")
		cmd.Stdin = strings.NewReader(script + "COMMIT\n")
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("iptables-restore: %w: %s\n%s", err, output, script)
		}
		return nil
	}
	require.NoError(n.t, apply("-I"))
	return n.lasting(func() { assert.NoError(n.t, apply("-D")) })
}

// KillContainers kills the first process of each pod's container, which takes all its others along.
func (n *Node) KillContainers(pods ...*corev1.Pod) {
	n.t.Helper()
	var firsts []process
	for _, pod := range pods {
		firsts = append(firsts, n.only(pod, func(p process) bool { return p.first }))
	}
	for _, p := range firsts {
		require.NoError(n.t, syscall.Kill(p.pid, syscall.SIGKILL))
	}
}

// KillServer kills the first process of a member's server, and leaves the agent and any backends.
func (n *Node) KillServer(db *DB, member string) {
	n.t.Helper()
	require.NoError(n.t, syscall.Kill(n.serverOf(db, member).pid, syscall.SIGKILL))
}

// FreezeServer stops the first process of a member's server, which then takes no new session. The agent goes on.
func (n *Node) FreezeServer(db *DB, member string) (thaw func()) {
	n.t.Helper()
	server := n.serverOf(db, member)
	require.NoError(n.t, syscall.Kill(server.pid, syscall.SIGSTOP))
	return n.lasting(func() { _ = syscall.Kill(server.pid, syscall.SIGCONT) }) // the agent may have ended it
}

func (n *Node) serverOf(db *DB, member string) process {
	pod := db.Pod(member)
	agent := n.only(pod, func(p process) bool { return p.first })
	return n.only(pod, func(p process) bool { return p.parent == agent.pid && filepath.Base(p.program) == db.engine.server() })
}

// Freeze stops every process of a pod's container.
func (n *Node) Freeze(pod *corev1.Pod) (thaw func()) {
	n.t.Helper()
	container := n.containerOf(pod)
	send := func(signal syscall.Signal) {
		for _, p := range processesOf(container) {
			_ = syscall.Kill(p.pid, signal) // it may have ended since
		}
	}
	thaw = n.lasting(func() { send(syscall.SIGCONT) })
	send(syscall.SIGSTOP)
	send(syscall.SIGSTOP) // for those that were forked meanwhile
	return thaw
}

// FreezeAPIServer stops the cluster's API server, so that requests get no answer.
func (n *Node) FreezeAPIServer() (thaw func()) {
	n.t.Helper()
	content, err := os.ReadFile("/var/lib/" + controlPlane() + "-cluster/pid/apiserver")
	require.NoError(n.t, err)
	pid := strings.TrimSpace(string(content))
	server := readProcess(pid)
	require.True(n.t, inNativeNetwork(pid) && filepath.Base(server.program) == "kube-apiserver", "process %s is not the API server", pid)
	thaw = n.lasting(func() { assert.NoError(n.t, syscall.Kill(server.pid, syscall.SIGCONT)) })
	require.NoError(n.t, syscall.Kill(server.pid, syscall.SIGSTOP))
	return thaw
}

func (n *Node) containerOf(pod *corev1.Pod) string {
	n.t.Helper()
	require.Len(n.t, pod.Status.ContainerStatuses, 1)
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	require.Regexp(n.t, "^[0-9a-f]{64}$", id, "the container of %s", pod.Name)
	return id
}

func (n *Node) only(pod *corev1.Pod, wanted func(process) bool) process {
	n.t.Helper()
	all := processesOf(n.containerOf(pod))
	found := slices.DeleteFunc(slices.Clone(all), func(p process) bool { return !wanted(p) })
	require.Len(n.t, found, 1, "among the processes of %s: %+v", pod.Name, all)
	return found[0]
}
