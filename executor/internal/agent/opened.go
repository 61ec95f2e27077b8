package agent

import (
	"net/netip"
	"sync/atomic"

	"statewalk/runtime/contract"
)

// visitOpened connects to each port that the server has opened since the last
// call, as a client would for a transfer. It reports whether there was one.
func (c *conversation) visitOpened() (visited bool) {
	live := &c.shared.Live
	for i := live.Visited; i < min(atomic.LoadUint32(&live.OpenedCount), contract.MaxOpened); i++ {
		atomic.StoreUint32(&live.Visited, i+1)
		opened := live.Opened[i]
		ip := Reachable(netip.AddrFrom16(opened.Address).Unmap())
		if !ip.IsLoopback() {
			continue
		}
		var from uint16
		if c.box != nil {
			from = clientPort + 2 + uint16(i)
		}
		// The server may have closed it again, or have a full queue.
		if second, err := c.dial(Address{At: netip.AddrPortFrom(ip, uint16(opened.Port))}, from, longestPause); err == nil {
			second.room = 0
			second.send([]byte(contract.Upload))
			second.hangUp()
			c.seconds, visited = append(c.seconds, second), true
		}
	}
	return visited
}

// drainSeconds discards what arrives on those connections, and returns how much that was.
func (c *conversation) drainSeconds() (total int) {
	for _, second := range c.seconds {
		if !second.closed {
			total += second.drain()
		}
	}
	return total
}

// close ends all of the client's connections.
func (c *conversation) close() {
	for _, socket := range append(c.seconds, c.socket) {
		socket.close()
	}
}
