package postgres

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// readTask is one round trip's work: to copy a batch, or to count the rows of a relation.
type readTask struct {
	// relations are the names that it must hold locks on.
	relations []string
	// batch is empty for a count. chunk numbers its stored object.
	batch batch
	chunk int
	// leaderOnly is set once a worker has failed to get its locks.
	leaderOnly bool
}

// planTasks gives each split relation a count. Whole small tables come first, the smallest at the front:
// they are the ones that applications truncate and drop, and a table that has been read needs no lock.
func planTasks(batches []batch) []*readTask {
	var small, large []*readTask
	for i, b := range batches {
		task := &readTask{batch: b, chunk: i + 1, relations: seq.Map(b, func(p piece) string { return p.relation })}
		switch pages := b[0].pages; {
		case pages == pageRange{} && b.bytes() <= packBytes:
			small = append(small, task)
		case pages.first == 0 && pages.end > 0:
			large = append(large, &readTask{relations: task.relations}, task)
		default:
			large = append(large, task)
		}
	}
	slices.SortStableFunc(small, func(a, b *readTask) int { return cmp.Compare(a.batch.bytes(), b.batch.bytes()) })
	return append(small, large...)
}

// readQueue hands tasks to the workers and the leader. It is safe for concurrent use.
type readQueue struct {
	mu      sync.Mutex
	pending []*readTask
	// unfinished counts the tasks of each relation that are pending or under way.
	unfinished map[string]int
	// contended are the relations that another session waits for. Only who holds their locks can read them.
	contended map[string]bool
}

func newReadQueue(tasks []*readTask) *readQueue {
	q := &readQueue{pending: tasks, unfinished: map[string]int{}, contended: map[string]bool{}}
	for _, task := range tasks {
		for _, name := range task.relations {
			q.unfinished[name]++
		}
	}
	return q
}

// takeForWorker returns a task that a worker which holds these locks can hope to do, or nil.
func (q *readQueue) takeForWorker(held []string) *readTask {
	return q.take(func(task *readTask) bool {
		return !task.leaderOnly && (slices.Equal(task.relations, held) || !q.isContended(task))
	})
}

// takeForLeader returns a task that the workers cannot do, or if there are no workers, any task, or nil.
func (q *readQueue) takeForLeader(noWorkers bool) *readTask {
	if task := q.take(q.isContended); task != nil {
		return task
	}
	return q.take(func(task *readTask) bool { return task.leaderOnly || noWorkers })
}

func (q *readQueue) take(fits func(*readTask) bool) *readTask {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.pending, fits)
	if i < 0 {
		return nil
	}
	task := q.pending[i]
	q.pending = slices.Delete(q.pending, i, i+1)
	return task
}

// isContended needs q.mu.
func (q *readQueue) isContended(task *readTask) bool {
	return slices.ContainsFunc(task.relations, func(name string) bool { return q.contended[name] })
}

func (q *readQueue) hasWorkerTasks() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.pending, func(task *readTask) bool { return !task.leaderOnly })
}

// leaveToLeader puts back a task whose locks a worker could not get.
func (q *readQueue) leaveToLeader(task *readTask) {
	q.mu.Lock()
	defer q.mu.Unlock()
	task.leaderOnly = true
	q.pending = append(q.pending, task)
	for _, name := range task.relations {
		q.contended[name] = true
	}
}

func (q *readQueue) finish(task *readTask) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, name := range task.relations {
		if q.unfinished[name]--; q.unfinished[name] == 0 {
			delete(q.unfinished, name)
		}
	}
}

// setContended reports whether any of these relations has yet to be read.
func (q *readQueue) setContended(names []string) (unfinished bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	clear(q.contended)
	for _, name := range names {
		q.contended[name] = true
		unfinished = unfinished || q.unfinished[name] > 0
	}
	return unfinished
}

func (q *readQueue) unfinishedRelations() []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Collect(maps.Keys(q.unfinished))
}
