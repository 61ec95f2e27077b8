package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"statewalk/executor/hook"
	"statewalk/executor/internal/agent"
	"statewalk/executor/internal/redact"
	"statewalk/internal/disk"
	"statewalk/internal/text"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// defaultTimeout holds until a time-out is calibrated, and confirms hangs afterwards.
const defaultTimeout = time.Second

var errRebuilt = errors.New("the server has been rebuilt: start statewalk again")

// A Server is a server that is known to start and to listen. It is not safe for concurrent use.
type Server struct {
	ctx     context.Context
	options Options
	config  agent.Config
	// agent is nil after a fault, until the next execution starts another.
	agent      *agent.Agent
	unwatch    func() bool
	releaseCPU func()
	// hook is nil until it is needed, and after a fault.
	hook *hook.Hook
	// notified are the notices that have been given.
	notified []string

	build   string
	mapSize int
	// files are those of the build, and stamps what they looked like when the agent started.
	files  []string
	stamps string
	// candidates are the addresses that could be meant, and address the one in use.
	candidates  []agent.Address
	address     agent.Address
	reset       schemas.Reset
	resetReason string
	timeout     time.Duration
	// onExit is empty until the first exit, or the seeds, decide it.
	onExit OnExit
	// leaks says that leaks can be looked for, and are findings.
	leaks bool
	// secrets is nil if there are none to mask.
	secrets *redact.Secrets
	// rung is how mutated inputs are reset if that is faster than a fork, and looping says that the agent has loop open.
	rung    schemas.Reset
	loop    loop
	looping bool
}

// Open starts the server once, to check it and to find its address. The end of
// ctx interrupts whatever the Server is doing.
func Open(ctx context.Context, options Options) (*Server, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	s := &Server{ctx: ctx, options: options, config: config, reset: options.Reset, timeout: options.Timeout, onExit: options.OnExit}
	entries, _ := options.Entries() // config has checked them.
	s.secrets = redact.New(entries)
	s.config.CPU, s.releaseCPU = claimCPU()
	if s.reset.Loops() {
		s.rung = s.reset
	}
	if s.reset != schemas.ResetCold {
		s.reset = schemas.ResetFork
	}
	s.resetReason = options.reason
	if !options.calibrated && options.Reset != "" && options.Reset != schemas.ResetPrefix {
		s.resetReason = fmt.Sprintf("--reset %s was given", options.Reset)
	}
	if s.timeout == 0 {
		s.timeout = defaultTimeout
	}
	s.address, _ = parseAddress(options.Address)
	survey, err := s.firstStart()
	if err == nil {
		err = s.checkSurvey(survey)
	}
	if err == nil {
		s.candidates, err = candidates(s.address, survey, config.Dir)
	}
	if err != nil {
		s.Close()
		return nil, s.explain(err)
	}
	s.build, s.mapSize, s.address = survey.Build, survey.MapSize, s.candidates[0]
	s.leaks = survey.FindsLeaks && config.Features&contract.FeatureLeaks != 0
	s.notifyOnce(survey.Notices)
	return s, nil
}

func (s *Server) checkSurvey(survey *agent.Survey) error {
	if limit := s.config.MemoryLimit; limit > 0 && survey.Resident > limit {
		return fmt.Errorf("the server takes %v of memory before its first client, and the limit is %v: raise --memory-limit",
			disk.Size(survey.Resident), disk.Size(limit))
	}
	if s.options.Leaks && !survey.FindsLeaks {
		return errors.New("--leaks needs a server that is built with -fsanitize=address")
	}
	return nil
}

// Copies returns n servers that run as this one does, itself first. What Open had
// to say is not repeated. With an error, it returns those that did start.
func (s *Server) Copies(ctx context.Context, n int) ([]*Server, error) {
	options := s.options.Following(s.Ready())
	options.Notify = nil
	servers := append(make([]*Server, 0, n), s)[:n]
	var group errgroup.Group
	// More at a time would only run into the time that a server has to start.
	group.SetLimit(runtime.NumCPU())
	for i := 1; i < n; i++ {
		group.Go(func() (err error) {
			servers[i], err = Open(ctx, options)
			if err == nil {
				servers[i].options.Notify = s.options.Notify
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(servers, func(server *Server) bool { return server == nil }), err
}

func (s *Server) startAgent() (*agent.Survey, error) {
	started, err := agent.Start(s.config)
	if err != nil {
		return nil, err
	}
	s.agent, s.unwatch = started, context.AfterFunc(s.ctx, started.Close)
	survey, err := started.Survey(s.address)
	if err == nil {
		s.files, s.stamps, survey.Output = survey.Files, stampsOf(survey.Files), s.secrets.Mask(survey.Output)
	}
	return survey, err
}

func stampsOf(files []string) string {
	var stamps []byte
	for _, path := range files {
		var stat unix.Stat_t
		_ = unix.Stat(path, &stat) // A missing file has a stamp too.
		stamps = fmt.Appendln(stamps, stat.Ino, stat.Size, stat.Mtim)
	}
	return string(stamps)
}

func (s *Server) stopAgent() {
	if s.agent != nil {
		s.unwatch()
		s.agent.Close()
		s.agent, s.looping = nil, false
	}
}

// Close ends all of the server's processes. A second call does nothing.
func (s *Server) Close() {
	s.stopAgent()
	s.stopHook()
	s.releaseCPU()
}

// Build identifies the server's instrumented modules.
func (s *Server) Build() string { return s.build }

// Ready says how the server is run.
func (s *Server) Ready() *schemas.Ready {
	return &schemas.Ready{
		Address: s.address.String(), Reset: s.inUse(), ResetReason: s.resetReason, Timeout: s.timeout, MapSize: s.mapSize,
		OneClient: s.onExit == IgnoreExit,
	}
}

// Symbols describes each of the server's instrumented modules.
func (s *Server) Symbols() ([]*schemas.Symbols, error) {
	if err := s.revive(); err != nil {
		return nil, err
	}
	all, err := s.agent.Describe()
	for _, symbols := range all {
		symbols.Build = s.build
	}
	return all, s.explain(err)
}

func (s *Server) revive() error {
	if s.agent != nil || s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	survey, err := s.startAgent()
	if err == nil && survey.Build != s.build {
		err = errRebuilt
	}
	if err != nil {
		s.stopAgent()
	}
	return s.explain(err)
}

// order is the usual way to run an input. It has no check for leaks, which is slow, and would keep a leaky input out of the corpus.
func (s *Server) order(input schemas.Input) agent.Order {
	return agent.Order{Address: s.address, Reset: s.reset, Input: input, Timeout: s.timeout, Unzeroed: s.options.Unzeroed, Exits: s.onExit != IgnoreExit}
}

// execute returns the server's fate as a value. An error is a fault of ours, or the end of the context.
func (s *Server) execute(order agent.Order) (*agent.Result, error) {
	if s.options.Hook == "" {
		return s.executeWith(order, nil)
	}
	script := &script{server: s, input: order.Input}
	result, err := s.executeWith(order, script.next)
	if err == nil {
		result.Sent = script.sent
	}
	return result, err
}

// executeWith leaves the messages to a player, unless that is nil.
func (s *Server) executeWith(order agent.Order, player func(agent.Turn) ([]byte, error)) (result *agent.Result, err error) {
	// A cold start runs whatever is on the disk now. A new agent checks that it is still the build.
	if order.Reset == schemas.ResetCold && stampsOf(s.files) != s.stamps {
		s.stopAgent()
	}
	if err := s.revive(); err != nil {
		return nil, err
	}
	s.looping = false
	if player == nil {
		result, err = s.agent.Run(order)
	} else {
		result, err = s.agent.Converse(order, player)
	}
	if err != nil {
		s.stopAgent()
		return nil, s.explain(err)
	}
	s.notifyOnce(result.Advice)
	if result.NoLeakCheck {
		err = s.giveUpLeaks()
	} else if result.Cause == agent.CauseExit && s.onExit == "" {
		err = s.judgeExit(order, result)
	}
	return result, err
}

func (s *Server) giveUpLeaks() error {
	const problem = "LeakSanitizer could not stop the server's threads, for which it needs ptrace"
	if s.options.Leaks {
		return errors.New(problem + "; allow that, or drop --leaks")
	}
	s.leaks = false
	s.options.Notify("warning: leaks are not looked for, since " + problem)
	return nil
}

func (s *Server) notifyOnce(notices []string) {
	for _, notice := range notices {
		if !slices.Contains(s.notified, notice) {
			s.notified = append(s.notified, notice)
			s.options.Notify(notice)
		}
	}
}

// explain adds to a failure to start the step, what the server printed and what to try.
func (s *Server) explain(err error) error {
	var failure *agent.StartError
	switch {
	case err != nil && s.ctx.Err() != nil:
		return s.ctx.Err()
	case errors.As(err, &failure):
		return failed("starting the server", failure.Problem, s.secrets.Mask(failure.Output), failure.Advice)
	}
	return err
}

func failed(step, problem string, output []byte, advice string) error {
	const lines = 15
	printed := "the server printed nothing"
	output = bytes.TrimSpace(output)
	if len(output) > 0 {
		all := strings.Split(text.EscapeLines(output), "\n")
		printed = "the server's last output:\n    " + strings.Join(all[max(0, len(all)-lines):], "\n    ")
	}
	return fmt.Errorf("%s: %s\n  %s\n  try: %s", step, problem, printed, advice)
}
