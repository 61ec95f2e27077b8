package bus

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
)

func TestAHangUpAfterTheHandshakeIsARefusedCertificate(t *testing.T) {
	broken, address := &net.OpError{Op: "write", Net: "tcp", Err: syscall.EPIPE}, Address{URLs: "tls://127.0.0.1:4222"}
	after := explainConnect(address, fmt.Errorf("%w: connection closed by remote after TLS handshake: %w", nats.ErrTLS, broken))
	if errors.Is(after, ErrUnreachable) || !strings.Contains(after.Error(), "--nats-cert") {
		t.Errorf("after the handshake: %v", after)
	}
	if during := explainConnect(address, fmt.Errorf("%w: %w", nats.ErrTLS, broken)); !errors.Is(during, ErrUnreachable) {
		t.Errorf("during the handshake: %v", during)
	}
}
