package pcap

import "cmp"

// Ports below these are the system's, and those that no system hands out to clients.
const firstUserPort, firstEphemeralPort = 1024, 32768

// guessClients settles who is the client in the flows that show no handshake.
// named is the server's port as far as the user has told.
func guessClients(flows []*flow, named Service) {
	listens := map[Service]bool{}
	peers := map[Service]map[uint16]bool{}
	for _, f := range flows {
		if f.handshake {
			listens[f.service()] = true
		}
		for side, end := range f.ends {
			at := Service{f.protocol, end.Port()}
			if peers[at] == nil {
				peers[at] = map[uint16]bool{}
			}
			peers[at][f.ends[1-side].Port()] = true
		}
	}
	for _, f := range flows {
		if f.handshake {
			continue
		}
		a, b := Service{f.protocol, f.ends[0].Port()}, Service{f.protocol, f.ends[1].Port()}
		onlyReceives := f.protocol == UDP && !f.spoke[1]
		// The first sign that tells the ends apart counts. Without any, the client is who spoke first.
		firstServes := cmp.Or(
			compareSigns(named.Port != 0 && named.covers(a), named.Port != 0 && named.covers(b)),
			compareSigns(listens[a], listens[b]),
			compareSigns(false, onlyReceives),
			compareSigns(a.Port < firstUserPort, b.Port < firstUserPort),
			compareSigns(a.Port < firstEphemeralPort, b.Port < firstEphemeralPort),
			cmp.Compare(len(peers[a]), len(peers[b])),
		)
		if firstServes > 0 {
			f.client = 1
		}
	}
}

func compareSigns(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
