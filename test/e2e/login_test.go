package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

// writeCertificate makes one that vouches for itself, as a server on loopback and as a client.
func (r *rig) writeCertificate(name string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.check(err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = name
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	r.check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	r.check(err)
	r.write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	r.write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

func TestNATSWithTLSAndAPassword(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	r.writeCertificate("nats")
	r.writeCertificate("client")
	const password = "Kq7pw"
	nats := r.useNATS(1, fmt.Sprintf("authorization { user: fuzz, password: %s }\ntls { cert_file: %q, key_file: %q, ca_file: %q, verify: true }",
		password, r.path("nats.pem"), r.path("nats.key"), r.path("client.pem")))
	const tls = " --nats-ca nats.pem --nats-cert client.pem --nats-key client.key"
	url := func(password string) string { return " --nats tls://fuzz:" + password + "@" + nats[0].Address }
	for args, want := range map[string]string{
		url(password):                         "--nats-ca",
		url(password) + " --nats-ca nats.pem": "--nats-cert",
		url(password+"-not") + tls:            "Authorization Violation",
		tls + " --nats-creds none":            "no such file",
	} {
		// A service does not wait for a cluster that has refused it.
		for _, command := range []string{"status", "analyzer"} {
			_, stderr := r.statewalk(command + args).wait(exitFailure)
			r.contains(stderr, want)
			if strings.Contains(stderr, password) {
				t.Errorf("the password is in: %s", stderr)
			}
		}
	}
	r.statewalk("submit -i seeds" + url(password) + tls + " -- ./server").wait(0)

	// The server ends at once if it can see this file or the variable with the URL.
	r.write("password", "\ufeff"+password+" \r\n\r\n")
	r.env = append(r.env, "STATEWALK_NATS_USER=fuzz", "STATEWALK_NATS_PASSWORD_FILE=password", "STATEWALK_NATS_CA=nats.pem",
		"STATEWALK_NATS_CERT=client.pem", "STATEWALK_NATS_KEY=client.key")
	all := []*daemon{r.serve("executor -- ./server"), r.serve("analyzer"), r.serve("scheduler")}
	r.awaitStatus("main", grown)
	drain(all...)
	r.statewalk("export -o out").wait(0)
	r.statewalk("run seeds -- ./server").wait(0)
	if _, stderr := r.statewalk("scheduler nats://" + password + "@localhost").wait(exitUsage); strings.Contains(stderr, password) {
		t.Errorf("the token is in: %s", stderr)
	}
	if stats := r.read("out/fuzzer_stats"); strings.Contains(stats, password) || !strings.Contains(stats, "***@") {
		t.Errorf("the campaign has recorded:\n%s", stats)
	}
}
