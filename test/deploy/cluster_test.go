package deploy_test

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// spec has the fields of a Deployment, a Job or a CronJob that decide which processes run.
type spec struct {
	JobTemplate      *struct{ Spec spec } `yaml:"jobTemplate"`
	Completions      int
	PodFailurePolicy struct {
		Rules []struct {
			Action      string
			OnExitCodes struct{ Values []int } `yaml:"onExitCodes"`
		}
	} `yaml:"podFailurePolicy"`
	Template struct {
		Spec struct{ Containers []container }
	}
}

type container struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
			Secret struct{ Name, Key string } `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	}
}

// fatalCodes are the exit codes that fail a Job without a retry.
func (s spec) fatalCodes() (codes []int) {
	for _, rule := range s.PodFailurePolicy.Rules {
		if rule.Action == "FailJob" {
			codes = append(codes, rule.OnExitCodes.Values...)
		}
	}
	return codes
}

// cluster plays the part of Kubernetes for one Kustomize base.
type cluster struct {
	*machine
	nats, job spec
	natsURL   string
	bucket    rig.Bucket
	token     string            // in the Secret kmeans-nats
	s3        map[string]string // the Secret kmeans-s3
}

// newCluster starts the base's NATS, and gives it an empty bucket.
func newCluster(t *testing.T, base string) *cluster {
	needs(t, "kustomize")
	address, bucket := rig.FreeAddress(t), rig.S3(t)
	c := &cluster{
		natsURL: "nats://" + address, bucket: bucket, s3: map[string]string{},
		token: "12e4/a+b=", // NATS would read the start of this as a number, if it were not quoted
		machine: newMachine(t, "kmeans-nats:4222", address, "4222", port(address), ":9090", ":0",
			"/var/cache/kmeans", t.TempDir(), "s3://my-bucket", bucket.URL),
	}
	for _, setting := range bucket.Env {
		name, value, _ := strings.Cut(setting, "=")
		c.s3[name] = value
	}
	for decoder := yaml.NewDecoder(strings.NewReader(run(t, root, "kustomize", "build", base))); ; {
		var object struct {
			Kind string
			Spec spec
		}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		switch object.Kind {
		case "Deployment":
			c.nats = object.Spec
		case "Job":
			c.job = object.Spec
		case "CronJob":
			c.job = object.Spec.JobTemplate.Spec
		}
	}
	c.pod(c.nats, "", 0).AwaitStderr("Server is ready")
	return c
}

func (c *cluster) generate(rows int) {
	drive.Run(c.t, 0, c.bucket.Env, "generate", "-o", c.bucket.URL+"/data", "--overwrite",
		"--rows", strconv.Itoa(rows), "--clusters", strconv.Itoa(min(rows, 12)))
}

var reference = regexp.MustCompile(`\$\(\w+\)`)

// pod starts a pod's container with the environment and the arguments that the kubelet would give it.
func (c *cluster) pod(of spec, job string, index int) *rig.Process {
	require.Len(c.t, of.Template.Spec.Containers, 1)
	container := of.Template.Spec.Containers[0]
	sources := map[string]string{
		"metadata.labels['batch.kubernetes.io/job-name']":       job,
		"metadata.labels['batch.kubernetes.io/controller-uid']": "0b1e6a52-6c1d-4c58-" + job,
		"kmeans-nats/token": c.token,
	}
	env := map[string]string{"JOB_COMPLETION_INDEX": strconv.Itoa(index)}
	maps.Copy(env, c.s3)
	for _, v := range container.Env {
		if env[v.Name] = v.Value; v.Value == "" {
			source := cmp.Or(v.From.Field.Path, v.From.Secret.Name+"/"+v.From.Secret.Key)
			require.Contains(c.t, sources, source)
			env[v.Name] = sources[source]
		}
	}
	command := slices.Concat(container.Command, container.Args)
	for i, word := range command {
		command[i] = reference.ReplaceAllStringFunc(word, func(name string) string { return env[strings.Trim(name, "$()")] })
	}
	return c.start(env, command)
}

// startJob starts all the pods of a Job but the last, which stands for one that is still pending.
func (c *cluster) startJob(name string) (pods []*rig.Process) {
	for index := range c.job.Completions - 1 {
		pods = append(pods, c.pod(c.job, name, index))
	}
	return pods
}

// runJob requires the pods of startJob to succeed by themselves.
func (c *cluster) runJob(name string) {
	c.t.Helper()
	for _, pod := range c.startJob(name) {
		exits(c.t, 0, pod)
	}
}
