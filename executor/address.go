package executor

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"statewalk/executor/internal/agent"
)

// candidates lists the addresses that may be the one to fuzz: the wanted one,
// or else those on the server's only port, TCP and IPv4 first.
func candidates(wanted agent.Address, survey *agent.Survey) ([]agent.Address, error) {
	var found []agent.Address
	for _, socket := range survey.Listening {
		ip := socket.At.Addr()
		// An IPv6 wildcard usually takes IPv4 too.
		takes := ip == wanted.At.Addr() || ip.IsUnspecified() && (ip.Is6() || wanted.At.Addr().Is4())
		if takes && socket.UDP == wanted.UDP && socket.At.Port() == wanted.At.Port() {
			return []agent.Address{wanted}, nil
		}
		found = append(found, agent.Address{UDP: socket.UDP, At: netip.AddrPortFrom(reachable(ip), socket.At.Port())})
	}
	slices.SortFunc(found, func(a, b agent.Address) int {
		return cmp.Or(cmp.Compare(a.At.Port(), b.At.Port()), cmp.Compare(a.String()[:3], b.String()[:3]), a.At.Compare(b.At))
	})
	found = slices.Compact(found)
	names := make([]string, len(found))
	for i, address := range found {
		names[i] = address.String()
	}
	const step = "connecting to the server"
	listing := strings.Join(names, ", ")
	switch {
	case wanted.At.IsValid():
		return nil, failed(step, fmt.Sprintf("it does not listen on %s, but on %s", wanted, listing), survey.Output, "-N "+names[0])
	case found[0].At.Port() != found[len(found)-1].At.Port():
		return nil, failed(step, "it listens on several ports: "+listing, survey.Output, "choose one, as in -N "+names[0])
	}
	return slices.CompactFunc(found, func(a, b agent.Address) bool { return a.UDP == b.UDP }), nil
}
