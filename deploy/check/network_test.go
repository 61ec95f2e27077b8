package check

import (
	"fmt"
	"slices"
	"testing"
)

type networkPolicy struct {
	Pods            selector `yaml:"podSelector"`
	Types           []string `yaml:"policyTypes"`
	Ingress, Egress []struct {
		From, To []peer
		Ports    []struct{ Port int }
	}
}

// A peer without Pods is in another namespace.
type peer struct {
	Pods *selector `yaml:"podSelector"`
}

type selector struct {
	Labels      map[string]string `yaml:"matchLabels"`
	Expressions []struct {
		Key, Operator string
		Values        []string
	} `yaml:"matchExpressions"`
}

func (s selector) selects(o object) bool {
	labels := o.Spec.Template.Metadata.Labels
	for key, value := range s.Labels {
		if labels[key] != value {
			return false
		}
	}
	for _, e := range s.Expressions {
		if slices.Contains(e.Values, labels[e.Key]) != (e.Operator == "In") {
			return false
		}
	}
	return true
}

// allows reports whether the policies for o let it connect with other, in that direction.
func allows(objects []object, direction string, o, other object, port int) bool {
	isolated := false
	for _, each := range objects {
		policy := each.Spec.Network
		if !slices.Contains(policy.Types, direction) || !policy.Pods.selects(o) {
			continue
		}
		rules := policy.Ingress
		isolated = true
		if direction == "Egress" {
			rules = policy.Egress
		}
		for _, rule := range rules {
			peers := slices.Concat(rule.From, rule.To)
			if (rule.Ports == nil || slices.Contains(rule.Ports, struct{ Port int }{port})) &&
				(len(peers) == 0 || slices.ContainsFunc(peers, func(p peer) bool { return p.Pods != nil && p.Pods.selects(other) })) {
				return true
			}
		}
	}
	return !isolated
}

func TestNetworkPolicies(t *testing.T) {
	_, objects := kustomize(t)
	var open []string
	for _, from := range objects {
		for _, to := range objects {
			for _, port := range []int{4222, 6222, 8222, 9000, 9464} {
				if from.hasPods() && to.hasPods() && allows(objects, "Egress", from, to, port) && allows(objects, "Ingress", to, from, port) {
					open = append(open, fmt.Sprintf("%s>%s:%d", from.Metadata.Name, to.Metadata.Name, port))
				}
			}
		}
	}
	want := []string{"analyzer>nats:4222", "archiver>clickhouse:9000", "archiver>nats:4222", "executor>nats:4222", "nats>nats:6222", "scheduler>nats:4222", "submit>nats:4222"}
	slices.Sort(open)
	if !slices.Equal(open, want) {
		t.Errorf("the policies allow %q, want %q", open, want)
	}
}
