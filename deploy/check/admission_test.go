package check

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// startAPIServer returns the command of a kubectl that may do anything there.
func startAPIServer(t *testing.T) []string {
	const url = "https://127.0.0.1:6443"
	etcd := spawn(t, "etcd", exec.Command("etcd", "--data-dir", t.TempDir()+"/data",
		"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379", "--listen-peer-urls=http://127.0.0.1:2380"))
	etcd.await(t, func() error { return get("http://127.0.0.1:2379/health", "") })
	key := write(t, "key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))})))
	token := newPassword()
	server := spawn(t, "kube-apiserver", exec.Command("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir", t.TempDir(),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=test", "--service-account-key-file", key, "--service-account-signing-key-file", key,
		// No controller runs that would create the default account.
		"--disable-admission-plugins=ServiceAccount", "--token-auth-file", write(t, "tokens", token+",test,test,system:masters\n")))
	server.await(t, func() error { return get(url+"/readyz", token) })
	return []string{"kubectl", "--server", url, "--insecure-skip-tls-verify", "--token", token, "--cache-dir", t.TempDir()}
}

func TestKubernetesAdmission(t *testing.T) {
	manifests, objects := kustomize(t)
	client := startAPIServer(t)
	kubectl := func(args ...string) []string { return slices.Concat(client, args) }
	dryRun := func(text string) []string {
		return kubectl("apply", "--dry-run=server", "--validate=strict", "-f", write(t, "objects.yaml", text))
	}
	run(t, nil, kubectl("apply", "-f", deploy("kubernetes/namespace.yaml"))...)
	for line := range strings.Lines(run(t, nil, dryRun(manifests)...)) {
		if strings.HasPrefix(line, "Warning") && !strings.Contains(line, "PodSecurity") {
			t.Error(line)
		}
	}
	refused(t, "unknown field", nil, dryRun(strings.ReplaceAll(manifests, "readinessProbe", "readyProbe"))...)
	refused(t, "hostUsers", nil, dryRun(strings.ReplaceAll(manifests, "hostUsers: false", "hostUsers: true"))...)

	// Pod Security only warns about a controller, and refuses its pods.
	run(t, nil, kubectl("create", "namespace", "restricted")...)
	run(t, nil, kubectl("label", "namespace", "restricted", "pod-security.kubernetes.io/enforce=restricted")...)
	for _, o := range slices.DeleteFunc(objects, func(o object) bool { return !o.hasPods() }) {
		var spec map[string]any
		check(t, o.Spec.Template.Spec.Decode(&spec))
		for _, claim := range o.Spec.Claims {
			spec["volumes"] = append(spec["volumes"].([]any), map[string]any{"name": claim.Metadata.Name, "persistentVolumeClaim": map[string]string{"claimName": "any"}})
		}
		in := func(namespace string) []string {
			return kubectl("create", "--dry-run=server", "--validate=false", "-f", write(t, "pod.yaml", string(must(yaml.Marshal(map[string]any{
				"apiVersion": "v1", "kind": "Pod", "metadata": map[string]string{"name": o.Metadata.Name, "namespace": namespace}, "spec": spec,
			})))))
		}
		if o.Metadata.Name != "executor" && o.Metadata.Name != "submit" {
			run(t, nil, in("restricted")...)
			continue
		}
		run(t, nil, in("statewalk")...)
		out, _ := try(nil, in("restricted")...)
		_, violations, _ := strings.Cut(strings.TrimSpace(out), `"restricted:latest": `)
		if got := regexp.MustCompile(` \([^)]*\)`).ReplaceAllString(violations, ""); got != "forbidden AppArmor profile, procMount, seccompProfile" {
			t.Errorf("%s falls short of `restricted` in other ways than the manual says: %s", o.Metadata.Name, out)
		}
	}
}
