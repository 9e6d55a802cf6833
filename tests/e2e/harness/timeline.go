//go:build e2e

package harness

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

// shownOnFailure is how many of the last lines a test prints. The file has them all.
const shownOnFailure = 250

var keepTimelines = flag.Bool("timelines", false, "leave the whole timeline of a Database in a file, also if its test passes")

// timeline gathers what happens to a Database. It follows the agents' logs, as these go with their pods.
type timeline struct {
	db      *DB
	running sync.WaitGroup
	// last is the latest state of each thing that is watched, and has a key for each container that is followed.
	last map[string]string

	mutex sync.Mutex
	lines []line
}

type line struct {
	at           time.Time
	source, text string
	logged       bool
}

func (db *DB) startTimeline() *timeline {
	tl := &timeline{db: db, last: map[string]string{}}
	ctx := db.t.Context()
	tl.running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(interval) {
			tl.look(ctx)
		}
	})
	db.t.Cleanup(tl.print)
	return tl
}

// MemberPods lists the Database's pods.
func (db *DB) MemberPods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := db.Client.List(ctx, &pods, client.MatchingLabels{"holdfast.dev/kind": v1alpha1.DatabaseKind, "holdfast.dev/name": db.name})
	return pods.Items, err
}

func (tl *timeline) look(ctx context.Context) {
	database := &v1alpha1.Database{}
	if r, err := tl.db.readRecord(ctx); err == nil {
		tl.observe("record", fmt.Sprintf("epoch=%d primary=%s electing=%t established=%t successor=%s members=%d sync=%v quorum=%v",
			r.Epoch, r.Primary, r.Electing, r.Established, r.Successor, len(r.Members), r.Sync, r.Quorum))
	}
	if tl.db.Client.Get(ctx, client.ObjectKey{Name: tl.db.name}, database) == nil {
		tl.observe("status", fmt.Sprintf("%s: %s", database.Status.Phase, database.Status.Summary))
	}
	pods, _ := tl.db.MemberPods(ctx)
	for _, pod := range pods {
		tl.observe("pod "+pod.Name, fmt.Sprintf("ip=%s role=%s ready=%t deleted=%t",
			pod.Status.PodIP, pod.Labels[v1alpha1.RoleLabel], IsReady(&pod), pod.DeletionTimestamp != nil))
		for _, c := range pod.Status.ContainerStatuses {
			if _, followed := tl.last[c.ContainerID]; c.Name == Agent && c.ContainerID != "" && !followed {
				tl.last[c.ContainerID] = ""
				tl.running.Go(func() { tl.follow(ctx, pod.Name) })
			}
		}
	}
}

func (tl *timeline) observe(source, state string) {
	if tl.last[source] != state {
		tl.last[source] = state
		tl.note(source, state)
	}
}

func (tl *timeline) follow(ctx context.Context, pod string) {
	cmd := exec.CommandContext(ctx, "kubectl", "logs", "--namespace", tl.db.Name, pod, "--container", Agent, "--follow", "--timestamps")
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		stamp, text, _ := strings.Cut(lines.Text(), " ")
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
			tl.add(line{at, pod, text, true})
		}
	}
	_ = cmd.Wait() // it ends with the container, or is killed with the test
}

func (tl *timeline) note(source, text string) { tl.add(line{time.Now(), source, text, false}) }

func (tl *timeline) add(l line) {
	tl.mutex.Lock()
	defer tl.mutex.Unlock()
	tl.lines = append(tl.lines, l)
}

func (tl *timeline) print() {
	tl.running.Wait()
	t := tl.db.t
	slices.SortStableFunc(tl.lines, func(a, b line) int { return a.at.Compare(b.at) })
	if t.Failed() {
		t.Logf("the end of the timeline of %s:\n%s", tl.db.name, format(tl.lines[max(0, len(tl.lines)-shownOnFailure):]))
		tl.db.show("get", "configmap", tl.db.name+"-record", "--output=jsonpath={.data}")
	} else {
		t.Logf("the timeline of %s:\n%s", tl.db.name, format(slices.DeleteFunc(slices.Clone(tl.lines), func(l line) bool { return l.logged })))
	}
	if !t.Failed() && !*keepTimelines {
		return
	}
	file, err := os.CreateTemp("", "holdfast-"+strings.ReplaceAll(t.Name(), "/", "-")+"-*.log")
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString(format(tl.lines))
	require.NoError(t, err)
	t.Logf("the whole timeline is in %s", file.Name())
}

func format(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		fmt.Fprintf(&text, "%s %-12s %s\n", l.at.UTC().Format("15:04:05.000"), l.source, l.text)
	}
	return text.String()
}
