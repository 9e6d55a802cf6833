package failover

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const maxMembers = 5

func membersOf(n int) []string {
	var members []string
	for i := range n {
		members = append(members, fmt.Sprint("db-", i))
	}
	return members
}

// entry is a record in a log. Its id is unique in a simulator.
type entry struct {
	epoch int64
	id    int
}

// node is a member: its volume, and what its agent and its server have in memory.
type node struct {
	Member
	log []entry

	// record is the last that the agent has read.
	record *Record
	// sync and revision are what a primary enforces, and open whether it admits clients.
	sync                Quorum
	revision, confirmed int64
	barrier             int
	open                bool
	// flushed is how much each replica has told a primary that it holds; waiting are the positions of
	// the commits that are not yet acknowledged.
	flushed map[string]int
	waiting []int
}

// simulator is a Database, with servers that replicate as a real one does. It runs the real Step and Next.
type simulator struct {
	rules  rules
	record Record
	want   Intent
	nodes  map[string]*node

	// The operator's memory. Its reports are as old as the faults make them.
	reports map[string]Report
	watch   Observer
	now     time.Time

	// quiet says that a promotion writes no record, as in MySQL.
	quiet  bool
	lastID int
	// acked are the acknowledged commits, by position.
	acked map[int]entry
	// ackedEpoch is the latest epoch that has acknowledged a commit.
	ackedEpoch int64
	// doomed are the commits that began after a later epoch had acknowledged one.
	doomed    map[entry]bool
	violation error
}

func newSimulator(rules rules, members int) *simulator {
	w := &simulator{
		rules: rules, record: New(membersOf(members)), want: Intent{Members: membersOf(members)},
		nodes: map[string]*node{}, reports: map[string]Report{}, acked: map[int]entry{}, doomed: map[entry]bool{},
	}
	w.followRecord()
	return w
}

func (w *simulator) fail(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf(format, args...)
	}
}

// followRecord is the StatefulSet, and the deletion of the claims of members that have left.
func (w *simulator) followRecord() {
	for _, name := range w.record.Members {
		if w.nodes[name] == nil {
			w.wipe(name)
		}
	}
	maps.DeleteFunc(w.nodes, func(name string, _ *node) bool { return !slices.Contains(w.record.Members, name) })
}

func (w *simulator) wipe(name string) {
	w.nodes[name] = &node{Member: Member{Name: name, Role: Empty}}
}

// restart keeps the volume alone.
func (w *simulator) restart(name string) {
	if n := w.nodes[name]; n.Role == Empty {
		w.wipe(name)
	} else {
		w.nodes[name] = &node{Member: Member{Name: name, PersistentState: n.PersistentState, Role: Recovering}, log: n.log}
	}
}

func (w *simulator) append(n *node) entry {
	w.lastID++
	e := entry{n.Epoch, w.lastID}
	n.log = append(n.log, e)
	return e
}

// source returns the primary that n can receive from: its slot exists only while that leads n's epoch.
func (w *simulator) source(n *node, epoch int64, reach []string) *node {
	if p := w.nodes[n.record.Primary]; p != nil && p.Role == Primary && p.Epoch == epoch && slices.Contains(reach, p.Name) {
		return p
	}
	return nil
}

// act is one step of an agent, which can reach those members.
func (w *simulator) act(n *node, reach []string) {
	r := n.record
	switch Next(r, n.Member) {
	case Initialize:
		n.PersistentState, n.Role, n.log = PersistentState{r.Epoch, n.PromotedIn, r.History}, Recovering, nil
		w.append(n)
	case Clone:
		if r.Established && w.lastID%2 == 0 { // if there is no room for both
			n.Role, n.log, n.Broken = Empty, nil, false
		}
		if p := w.source(n, r.Epoch, reach); p != nil {
			n.PersistentState, n.Role, n.log, n.Broken = PersistentState{r.Epoch,
				n.PromotedIn, r.History}, Recovering, slices.Clone(p.log), false
		}
	case Fence:
		n.Role, n.Position, n.Broken = Fenced, uint64(len(n.log)), false
		if r != nil {
			n.Epoch = max(n.Epoch, r.Epoch)
		}
	case Follow:
		n.Role, n.History = Replica, r.History
	case Lead:
		w.lead(n)
	case StepDown:
		for _, name := range reach {
			w.replicate(w.nodes[name], reach, len(n.log))
		}
		fallthrough
	case Halt:
		*n = node{Member: Member{Name: n.Name, PersistentState: n.PersistentState, Role: Recovering, Terminating: n.Terminating},
			log: n.log, record: r}
	case Stay:
		if n.Role == Primary {
			w.maintain(n)
		}
	}
}

func (w *simulator) lead(n *node) {
	r := n.record
	for position, e := range w.acked {
		if e.epoch <= r.Epoch && (position > len(n.log) || n.log[position-1] != e) {
			w.fail("%s leads epoch %d without commit %v, which was acknowledged", n.Name, r.Epoch, e)
		}
	}
	n.Role, n.PromotedIn, n.History, n.sync, n.flushed = Primary, r.Epoch, r.History, r.Sync, map[string]int{}
	if !w.quiet || len(n.log) == 0 {
		w.append(n)
	}
}

func (n *node) holding(position int) int {
	return count(n.sync.Replicas(n.Name), func(m string) bool { return n.flushed[m] >= position })
}

func (w *simulator) maintain(n *node) {
	if r := n.record; n.revision != r.Revision {
		n.sync, n.revision, n.barrier = r.Sync, r.Revision, len(n.log)
	}
	if n.open = n.record.Established; n.holding(n.barrier) >= n.sync.W {
		n.confirmed = n.revision
	}
	w.acknowledge(n)
}

// replicate goes by the replica's own epoch: one whose agent has read a later record, and not yet acted
// on it, still receives.
func (w *simulator) replicate(n *node, reach []string, most int) {
	if n.Role != Replica {
		return
	}
	for _, name := range reach {
		p := w.nodes[name]
		if p.Role != Primary || p.Epoch != n.Epoch {
			continue
		}
		if len(n.log) > len(p.log) || !slices.Equal(n.log, p.log[:len(n.log)]) {
			w.fail("%s follows %s, whose log does not continue its own", n.Name, p.Name)
			return
		}
		n.log = slices.Clone(p.log[:min(len(p.log), len(n.log)+most)])
		p.flushed[n.Name] = len(n.log)
		w.acknowledge(p)
	}
}

func (w *simulator) write(n *node) {
	if n.Role == Primary && n.open {
		w.doomed[w.append(n)] = n.Epoch < w.ackedEpoch
		n.waiting = append(n.waiting, len(n.log))
		w.acknowledge(n)
	}
}

func (w *simulator) acknowledge(n *node) {
	for len(n.waiting) > 0 && n.holding(n.waiting[0]) >= n.sync.W {
		position := n.waiting[0]
		e := n.log[position-1]
		if w.doomed[e] {
			w.fail("%s acknowledges in epoch %d while another member does in epoch %d", n.Name, e.epoch, w.ackedEpoch)
		}
		for _, other := range w.nodes {
			if other.Role == Primary && other.Epoch > e.epoch && (position > len(other.log) || other.log[position-1] != e) {
				w.fail("%s acknowledges commit %v, which the newer primary %s lacks", n.Name, e, other.Name)
			}
		}
		w.acked[position], w.ackedEpoch, n.waiting = e, max(w.ackedEpoch, e.epoch), n.waiting[1:]
	}
}

func (w *simulator) report(n *node, reach []string) Report {
	report := n.Report(n.record)
	report.Confirmed = n.confirmed
	for _, name := range reach {
		other := w.nodes[name]
		if n.Role == Replica && other.Role == Primary && other.Epoch == n.Epoch {
			report.Streaming = true
		}
		if n.Role == Primary && other.Role == Replica && other.Epoch == n.Epoch {
			if report.Followers == nil {
				report.Followers = map[string]Follower{}
			}
			report.Followers[name] = Follower{uint64(len(other.log)), len(other.log) == len(n.log)}
		}
	}
	return report
}

// operate steps on whatever reports the operator has.
func (w *simulator) operate(passed time.Duration) {
	w.now = w.now.Add(passed)
	w.record = w.rules.step(w.record, w.want, w.watch.Observe(w.record, w.reports, w.now))
	if err := w.record.validate(); err != nil {
		w.fail("Step made a record that agents refuse: %w", err)
	}
	w.followRecord()
}

// existing drops the members that have no pod.
func (w *simulator) existing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return w.nodes[name] == nil })
}

// round lets one side of a partition take a step, with or without the API server and the operator.
func (w *simulator) round(side []string, withAPI bool, passed time.Duration) {
	side = w.existing(side)
	for _, name := range side {
		n := w.nodes[name]
		if withAPI {
			n.record = new(w.record)
		}
		w.act(n, side)
		w.replicate(n, side, 1<<20)
	}
	if withAPI {
		clear(w.reports)
		for _, name := range side {
			w.reports[name] = w.report(w.nodes[name], side)
		}
		w.operate(passed)
	}
}
