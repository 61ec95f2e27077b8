package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// A Service is one of statewalk's stages in a process of its own.
type Service struct {
	*Process
	// Address is the host and port of its metrics.
	Address string
}

// transport heeds no proxy variable. It asks for no compression, which would cost a service more than gathering does.
var transport = &http.Transport{DisableCompression: true}

// Metrics returns statewalk's own, by their names without the prefix statewalk_, and each summed over its labels.
func (s *Service) Metrics(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.Address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, s.explain(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	metrics := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		if line, ours := strings.CutPrefix(strings.TrimSpace(line), "statewalk_"); ours {
			name, _, _ := strings.Cut(line, "{")
			value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			metrics[name] += value
		}
	}
	return metrics, s.explain(err)
}

// Metric returns one of Metrics, and fails if the service does not have it.
func (s *Service) Metric(ctx context.Context, name string) (float64, error) {
	metrics, err := s.Metrics(ctx)
	value, found := metrics[name]
	if err == nil && !found {
		err = fmt.Errorf("%s has no metric %s", s.Name, name)
	}
	return value, err
}
