package agent

import (
	"net/netip"
	"sync/atomic"

	"statewalk/runtime/contract"
)

// connectDataPorts connects to each port that the server has opened since the last
// call, as a passive FTP client does for a transfer. It uploads contract.Upload, closes its side and discards what
// comes. That holds for the first contract.MaxOpened ports of a conversation. It reports whether there was one.
func (c *conversation) connectDataPorts() (visited bool) {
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
		if conn, err := c.dial(Address{At: netip.AddrPortFrom(ip, uint16(opened.Port))}, from, longestPause); err == nil {
			conn.room = 0
			conn.send([]byte(contract.Upload))
			conn.hangUp()
			c.dataConns = append(c.dataConns, conn)
			visited = true
		}
	}
	return visited
}

// drainDataConns discards what arrives on those connections, and returns how much that was.
func (c *conversation) drainDataConns() (total int) {
	for _, conn := range c.dataConns {
		if !conn.closed {
			total += conn.drain()
		}
	}
	return total
}

// close ends all of the client's connections.
func (c *conversation) close() {
	for _, socket := range append(c.dataConns, c.socket) {
		socket.close()
	}
}
