package service

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"statewalk/internal/log/bus"
	"statewalk/internal/text"
)

// ParseListen returns Options.Listen. A port alone means loopback, with or without a colon.
func ParseListen(address string) (string, error) {
	if address == "off" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		port = address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", errors.New("give a port, HOST:PORT or off; 0.0.0.0:PORT lets other machines in")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

func listen(address string, metrics prometheus.Gatherer, logger *slog.Logger, unready func() error) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve the metrics: %w; --listen names another address", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := unready(); err != nil {
			http.Error(w, text.Escape([]byte(err.Error())), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	const patience = 10 * time.Second
	server := &http.Server{
		Handler: routes, ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: 12 * patience,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // It ends only when it is closed.
	logger.Info("listening", "address", listener.Addr().String())
	return func() {
		server.Close()
		serving.Wait()
	}, nil
}

func watchTraffic(metrics prometheus.Registerer, cluster *bus.Cluster) {
	for direction, pick := range map[string]int{"sent": 0, "received": 1} {
		promauto.With(metrics).NewCounterFunc(prometheus.CounterOpts{
			Namespace: "statewalk", Name: "nats_" + direction + "_bytes_total", Help: "Bytes of messages " + direction + ", with their headers.",
		}, func() float64 {
			sent, received := cluster.Traffic()
			return float64([]uint64{sent, received}[pick])
		})
	}
}
