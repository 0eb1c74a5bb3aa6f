package webguard

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// renew writes a new self-signed certificate, and gives a client that trusts it alone.
func renew(t *testing.T, files TLS) *http.Client {
	public, private, err := ed25519.GenerateKey(nil)
	testkit.OK(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testkit.OK(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testkit.OK(t, err)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	for path, content := range map[string][]byte{files.Cert: certificatePEM, files.Key: keyPEM} {
		testkit.OK(t, os.WriteFile(path, content, 0o600))
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificatePEM)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func TestARenewedCertificateIsServedWithoutARestart(t *testing.T) {
	folder := t.TempDir()
	guard := Guard{TLS: TLS{Cert: filepath.Join(folder, "cert.pem"), Key: filepath.Join(folder, "key.pem")}}
	first := renew(t, guard.TLS)
	listener, err := guard.Listen("127.0.0.1:0")
	testkit.OK(t, err)
	go func() { _ = Serve(t.Context(), listener, http.NotFoundHandler()) }()
	reach := func(client *http.Client) {
		response, err := client.Get(guard.URL(listener))
		testkit.OK(t, err)
		testkit.OK(t, response.Body.Close())
	}
	reach(first)
	second := renew(t, guard.TLS)
	time.Sleep(rereadAfter)
	reach(second)
}
