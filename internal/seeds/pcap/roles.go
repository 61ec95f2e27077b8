package pcap

import "cmp"

// Ports below firstUserPort are reserved for servers. Systems pick their clients' ports from firstEphemeralPort on.
const firstUserPort, firstEphemeralPort = 1024, 32768

// portClass is higher for a port that is likelier to be a client's.
func portClass(port uint16) int {
	switch {
	case port < firstUserPort:
		return 0
	case port < firstEphemeralPort:
		return 1
	}
	return 2
}

// guessClients settles who is the client in the flows that show no handshake.
func (t *traffic) guessClients() {
	listens := map[Service]bool{}
	peers := map[Service]map[uint16]bool{}
	// These have the ports, sender's first, of what was sent to a group, and by a host with no address yet.
	toGroup, fromNobody := map[[2]Service]bool{}, map[[2]Service]bool{}
	for _, f := range t.flows {
		if f.handshake {
			listens[f.service()] = true
		}
		ports := [2]Service{{f.protocol, f.ends[0].Port()}, {f.protocol, f.ends[1].Port()}}
		toGroup[ports] = toGroup[ports] || isGroup(f.ends[1].Addr())
		fromNobody[ports] = fromNobody[ports] || f.ends[0].Addr().IsUnspecified() && f.ends[1].Addr() != f.ends[0].Addr()
		for side, end := range f.ends {
			at := Service{f.protocol, end.Port()}
			if peers[at] == nil {
				peers[at] = map[uint16]bool{}
			}
			peers[at][f.ends[1-side].Port()] = true
		}
	}
	for _, f := range t.flows {
		if f.handshake {
			continue
		}
		a, b := Service{f.protocol, f.ends[0].Port()}, Service{f.protocol, f.ends[1].Port()}
		onlyReceives := f.protocol == UDP && !f.spoke[1]
		// The first sign that tells the ends apart counts. Without any, the client is who spoke first.
		firstServes := cmp.Or(
			compareSigns(t.isNamed(a), t.isNamed(b)),
			compareSigns(listens[a], listens[b]),
			compareSigns(fromNobody[[2]Service{b, a}], fromNobody[[2]Service{a, b}]),
			compareSigns(toGroup[[2]Service{b, a}], toGroup[[2]Service{a, b}]),
			compareSigns(false, onlyReceives),
			cmp.Compare(portClass(b.Port), portClass(a.Port)),
			cmp.Compare(len(peers[a]), len(peers[b])),
		)
		if firstServes > 0 {
			f.client = 1
		}
	}
}

// compareSigns is positive if only the first end shows a sign of being the server, and negative if only the second does.
func compareSigns(a, b bool) int {
	shown := map[bool]int{true: 1}
	return shown[a] - shown[b]
}
