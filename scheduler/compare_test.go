package scheduler

import (
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"statewalk/schemas"
)

func TestWhichMessagesAreCompared(t *testing.T) {
	var c comparisons
	long := make(schemas.Input, 11)
	for i := range long {
		long[i] = []byte(strconv.Itoa(i))
	}
	changed := append(append(long[:3:3], []byte("new")), long[4:]...)
	all := NewModel().corpus
	for _, entry := range []*Entry{
		{ID: 0, Input: long, Delivered: 10, Parent: -1},
		{ID: 1, Input: changed, Delivered: 11, newEdge: true, newState: -1},
		{ID: 2, Input: changed, Delivered: 11, newState: -1},
	} {
		all.append(entry)
		c.list(entry)
	}
	c.begin(&schemas.Job{Entry: 0, Position: 0})
	if want := []stretch{{0, 2, 10}, {1, 3, 6}}; !reflect.DeepEqual(c.Waiting, want) {
		t.Errorf("got %v, want %v", c.Waiting, want)
	}
}

func TestTokensAreBoundedAndAllHandedOut(t *testing.T) {
	var c comparisons
	for i := range 2 * maxTokens {
		c.learn([][]byte{[]byte(strconv.Itoa(i)), []byte("0"), nil, make([]byte, longestToken+1)})
	}
	random, handed := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for range 2000 {
		for _, token := range c.someTokens(random) {
			handed[string(token)] = true
		}
	}
	if len(c.Tokens) != maxTokens || len(handed) != maxTokens {
		t.Errorf("%d tokens are kept, and %d handed out", len(c.Tokens), len(handed))
	}
}
