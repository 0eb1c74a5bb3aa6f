//go:build interop

package main

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// renderChart gives each object of the chart, with the example's values and those set.
func renderChart(t *testing.T, set string) (objects []gjson.Result) {
	folder := filepath.Join(testkit.Root(), "integrations", "helm")
	helm := exec.Command("helm", "template", "shadow", "woulddeny", "-f", "example-values.yaml", "--set", set)
	helm.Dir, helm.Stderr = folder, os.Stderr
	out, err := helm.Output()
	testkit.OK(t, err)
	for documents := yaml.NewDecoder(bytes.NewReader(out)); ; {
		var object map[string]any
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		testkit.OK(t, err)
		text, err := json.Marshal(object)
		testkit.OK(t, err)
		objects = append(objects, gjson.ParseBytes(text))
	}
}

// kubernetes is a real API server, without nodes.
type kubernetes struct {
	t                *testing.T
	url, certificate string
}

func startKubernetes(t *testing.T) kubernetes {
	etcd, peers, address, dir := "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t), t.TempDir()
	startDaemon(t, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", etcd,
		"--advertise-client-urls", etcd, "--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers,
		"--initial-cluster", "default="+peers)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.OK(t, err)
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	keyFile := testkit.File(t, "accounts.pem", string(keyPEM))
	host, port, _ := strings.Cut(address, ":")
	startDaemon(t, "kube-apiserver", "--etcd-servers", etcd, "--bind-address", host, "--advertise-address", host,
		"--secure-port", port, "--cert-dir", dir, "--endpoint-reconciler-type", "none",
		"--service-cluster-ip-range", "10.0.0.0/24", "--service-account-issuer", "https://"+address,
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
		"--token-auth-file", testkit.File(t, "tokens.csv", "token,tester,1,system:masters\n"))
	k := kubernetes{t: t, url: "https://" + address, certificate: filepath.Join(dir, "apiserver.crt")}
	eventually(t, "Kubernetes makes a namespace", func() bool {
		return k.create("/api/v1/namespaces", `{"metadata": {"name": "staging",
			"labels": {"pod-security.kubernetes.io/warn": "restricted"}}}`) == ""
	})
	return k
}

// create gives the server's objection or warning, if it has one.
func (k kubernetes) create(path, object string) (objection string) {
	certificate, _ := os.ReadFile(k.certificate) // missing until the server has started
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	request, err := http.NewRequest("POST", k.url+path, strings.NewReader(object))
	testkit.OK(k.t, err)
	request.Header.Set("Authorization", "Bearer token")
	request.Header.Set("Content-Type", "application/json")
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		return response.Status + string(body)
	}
	return response.Header.Get("Warning")
}

func (k kubernetes) try(object string) (objection string) {
	group := map[string]string{"v1": "/api/v1", "apps/v1": "/apis/apps/v1"}[gjson.Get(object, "apiVersion").Str]
	resource := strings.ToLower(gjson.Get(object, "kind").Str) + "s"
	return k.create(group+"/namespaces/staging/"+resource+"?dryRun=All&fieldValidation=Strict", object)
}

func TestInteropKubernetesTakesTheChartAsRestricted(t *testing.T) {
	k := startKubernetes(t)
	for set, count := range map[string]int{
		"workers.replicas=2": 4,
		"workers.replicas=0,filesConfigMap=own,thresholds=gate.yaml,baseline=recorded": 2,
		"tlsSecret=tls,nats.credentialsSecret=creds,nats.caSecret=ca,serve.storage.className=fast," +
			"serve.args={--window=1h},image.pullSecrets[0].name=pull,nodeSelector.pool=a": 4,
	} {
		objects := renderChart(t, set)
		if len(objects) != count {
			t.Errorf("%s: %d objects", set, len(objects))
		}
		for _, object := range objects {
			if objection := k.try(object.Raw); objection != "" {
				t.Errorf("%s: %s: %s", set, object.Get("kind"), objection)
			}
			for _, spoil := range [][2]string{{`"metadata"`, `"typo":1,"metadata"`}, {`"ALL"`, `"KILL"`}} {
				spoilt := strings.Replace(object.Raw, spoil[0], spoil[1], 1)
				if spoilt != object.Raw && k.try(spoilt) == "" {
					t.Errorf("Kubernetes takes a %s with %s", object.Get("kind"), spoil[1])
				}
			}
		}
	}
}

// The pods' commands are run as processes, with folders in the place of volumes.
func TestInteropTheChartsCommandsReachAVerdict(t *testing.T) {
	secret := map[string]string{"token": "admin", "nats-token": "bus"}
	natsAddress, files := freeAddress(t), t.TempDir()
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir(), Listen: natsAddress, Token: secret["nats-token"]})
	testkit.OK(t, err)
	t.Cleanup(bus.Close)
	s := &served{address: freeAddress(t), token: secret["token"]}
	here := strings.NewReplacer("=:7878", "="+s.address, "/files/", files+"/", "/data/", t.TempDir()+"/")

	var probe string
	for _, object := range renderChart(t, "nats.url="+natsAddress) { // Helm puts the ConfigMap first
		for name, content := range object.Get("data").Map() {
			testkit.OK(t, os.WriteFile(filepath.Join(files, name), []byte(content.Str), 0o600))
		}
		for _, container := range object.Get("spec.template.spec.containers").Array() {
			command := []string{"env"}
			for _, variable := range container.Get("env").Array() {
				value := secret[variable.Get("valueFrom.secretKeyRef.key").Str]
				command = append(command, variable.Get("name").Str+"="+value)
			}
			command = append(command, "woulddeny")
			for _, arg := range container.Get("args").Array() {
				command = append(command, here.Replace(arg.Str))
			}
			if started := startDaemon(t, command...); container.Get("name").Str == "serve" {
				s.daemon, probe = started, container.Get("readinessProbe.httpGet.path").Str
			}
		}
	}
	eventually(t, "the probe passes without a token", func() bool {
		status, _ := s.request("GET", probe, "", "Authorization", "")
		return status == http.StatusOK
	})
	s.send(sessionsOf("read", 0, 400))
	s.await("/v1/verdict?candidate=new", "[verdict,calls]", `["go",400]`)
}
