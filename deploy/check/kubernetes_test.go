package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Selector    map[string]any
		Template    struct {
			Metadata struct{ Labels map[string]string }
			Spec     yaml.Node
		}
		Claims  []struct{ Metadata struct{ Name string } } `yaml:"volumeClaimTemplates"`
		Network networkPolicy                              `yaml:",inline"`
	}
}

type pod struct {
	Grace           int    `yaml:"terminationGracePeriodSeconds"`
	RestartPolicy   string `yaml:"restartPolicy"`
	SecurityContext struct {
		User string `yaml:"runAsUser"`
	} `yaml:"securityContext"`
	Containers []container
	Volumes    []struct {
		Name      string
		ConfigMap *struct{ Name string } `yaml:"configMap"`
		Secret    *struct {
			Name  string `yaml:"secretName"`
			Items []struct{ Key, Path string }
		}
	}
}

type container struct {
	Image         string
	Command, Args []string
	EnvFrom       []struct {
		Ref struct{ Name string } `yaml:"configMapRef"`
	} `yaml:"envFrom"`
	Env []struct {
		Name, Value string
		From        struct {
			Secret *struct{ Name, Key string } `yaml:"secretKeyRef"`
			Field  *struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	SecurityContext struct {
		ProcMount string                `yaml:"procMount"`
		Seccomp   struct{ Type string } `yaml:"seccompProfile"`
	} `yaml:"securityContext"`
	Startup   *probe `yaml:"startupProbe"`
	Liveness  *probe `yaml:"livenessProbe"`
	Readiness *probe `yaml:"readinessProbe"`
}

type probe struct {
	HTTP struct{ Path, Port string } `yaml:"httpGet"`
	TCP  struct{ Port string }       `yaml:"tcpSocket"`
}

func kustomize(t *testing.T) (text string, objects []object) {
	t.Helper()
	text = run(t, nil, "kubectl", "kustomize", deploy("kubernetes"))
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return text, objects
		}
		check(t, err)
		objects = append(objects, o)
	}
}

func (o object) hasPods() bool { return !o.Spec.Template.Spec.IsZero() }

// A kubelet turns pods into workloads.
type kubelet struct {
	*testing.T
	objects []object
	// secrets are those that the manual has the user create.
	secrets map[string]map[string]string
	images  map[string]workload
}

func (k kubelet) secret(name, key string) string {
	if k.secrets[name][key] == "" {
		k.Fatalf("the Secret %s has no %s", name, key)
	}
	return k.secrets[name][key]
}

func (k kubelet) configMap(name string) map[string]string {
	i := slices.IndexFunc(k.objects, func(o object) bool { return o.Kind == "ConfigMap" && o.Metadata.Name == name })
	if i < 0 {
		k.Fatalf("there is no ConfigMap %s", name)
	}
	return k.objects[i].Data
}

func (k kubelet) volumes(o object, p pod) map[string]mount {
	volumes := map[string]mount{}
	for _, claim := range o.Spec.Claims {
		volumes[claim.Metadata.Name] = mount{k.TempDir(), true}
	}
	for _, volume := range p.Volumes {
		dir, files := k.TempDir(), map[string]string{}
		if volume.ConfigMap != nil {
			files = k.configMap(volume.ConfigMap.Name)
		} else if volume.Secret != nil {
			for _, item := range volume.Secret.Items {
				files[item.Path] = k.secret(volume.Secret.Name, item.Key)
			}
		}
		// Kubernetes reaches each file through links, so that it can swap them all at once.
		for name, text := range files {
			check(k.T, errors.Join(os.MkdirAll(filepath.Join(dir, "..data"), 0o755),
				os.WriteFile(filepath.Join(dir, "..data", name), []byte(text), 0o440), os.Symlink("..data/"+name, filepath.Join(dir, name))))
		}
		volumes[volume.Name] = mount{dir, len(files) == 0}
	}
	return volumes
}

func (k kubelet) hosts(o object, name string) (hosts []string) {
	for _, service := range k.objects {
		selects := service.Kind == "Service"
		for label, value := range service.Spec.Selector {
			selects = selects && o.Spec.Template.Metadata.Labels[label] == value
		}
		if !selects {
			continue
		}
		hosts = append(hosts, service.Metadata.Name)
		if service.Metadata.Name == o.Spec.ServiceName {
			hosts = append(hosts, name+"."+o.Spec.ServiceName)
		}
	}
	return hosts
}

func (k kubelet) workload(o object, name string) workload {
	var p pod
	check(k.T, o.Spec.Template.Spec.Decode(&p))
	c, w := p.Containers[0], workload{env: map[string]string{}, mounts: map[string]mount{}}
	if image, ok := k.images[strings.Split(c.Image, ":")[0]]; ok {
		w = image.clone()
	}
	w.name, w.hosts, w.user, w.grace = name, k.hosts(o, name), p.SecurityContext.User, time.Duration(p.Grace)*time.Second
	w.retried, w.maskedProc = p.RestartPolicy == "OnFailure", c.SecurityContext.ProcMount != "Unmasked"
	if c.SecurityContext.Seccomp.Type != "Unconfined" {
		w.filter = runtimeDefault()
	}
	expand := func(text string) string {
		return regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(text, func(ref string) string {
			if w.env[ref[2:len(ref)-1]] == "" {
				k.Fatalf("%s: %s is not set before it is used", name, ref)
			}
			return w.env[ref[2:len(ref)-1]]
		})
	}
	for _, from := range c.EnvFrom {
		maps.Copy(w.env, k.configMap(from.Ref.Name))
	}
	for _, v := range c.Env {
		switch {
		case v.From.Secret != nil:
			w.env[v.Name] = k.secret(v.From.Secret.Name, v.From.Secret.Key)
		case v.From.Field != nil && v.From.Field.Path == "metadata.name":
			w.env[v.Name] = name
		default:
			w.env[v.Name] = expand(v.Value)
		}
	}
	w.command = nil
	for _, arg := range slices.Concat(c.Command, c.Args) {
		w.command = append(w.command, expand(arg))
	}
	volumes := k.volumes(o, p)
	for _, m := range c.Mounts {
		w.mounts[m.Path] = volumes[m.Name]
	}
	ports := map[string]string{}
	for _, port := range c.Ports {
		ports[port.Name] = port.Number
	}
	for _, probe := range []*probe{c.Startup, c.Liveness, c.Readiness} {
		if probe != nil && probe.TCP.Port != "" {
			w.probes = append(w.probes, "tcp://0.0.0.0:"+ports[probe.TCP.Port])
		} else if probe != nil {
			w.probes = append(w.probes, "http://0.0.0.0:"+ports[probe.HTTP.Port]+probe.HTTP.Path)
		}
	}
	if o.Kind != "Job" && c.Readiness == nil {
		k.Errorf("%s has no readiness probe", name)
	}
	return w
}

func TestKubernetesCampaign(t *testing.T) {
	_, objects := kustomize(t)
	k := kubelet{t, objects,
		map[string]map[string]string{"nats": {"password": newPassword(), "route-password": newPassword()}, "clickhouse": {"password": newPassword()}},
		map[string]workload{"statewalk": image(t, "services"), "statewalk-target": image(t, "")},
	}
	var workloads []workload
	for _, o := range objects {
		for i := 0; o.hasPods() && i < cmp.Or(o.Spec.Replicas, 1); i++ {
			workloads = append(workloads, k.workload(o, fmt.Sprint(o.Metadata.Name, "-", i)))
		}
	}
	for _, w := range named(t, workloads, "nats") {
		if out, err := w.ask(t, w.env, append(w.command, "-t")...); err != nil {
			t.Fatal(out)
		}
	}
	runCampaign(t, workloads)
}
