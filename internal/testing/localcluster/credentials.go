package localcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	adminUser = "admin"

	// One certificate serves the API server, the kubelets, webhooks and proxies.
	certFile = "tls.crt"
	keyFile  = "tls.key"

	// With this one the API server calls a real kubelet, and the servers behind APIServices.
	clientCertFile = "client.crt"
	clientKeyFile  = "client.key"

	signingKeyFile    = "service-accounts.key"
	tokenFile         = "tokens.csv"
	controllersConfig = "controllers.kubeconfig"
)

func (c *Cluster) writeCredentials() error {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.ParseIP(realNodeIP), net.ParseIP(apiServiceIP)}, nil)
	if err != nil {
		return err
	}
	c.caPEM = chain
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	controllersToken := rand.Text()
	tokens := fmt.Sprintf("%s,%s,1,system:masters\n%s,controllers,2,system:masters\n", c.adminToken, adminUser, controllersToken)
	server := loopback(c.ports.apiServer)
	return errors.Join(
		c.writeFile(certFile, chain),
		c.writeFile(keyFile, key),
		c.writeClientCertificate(),
		c.writeFile(signingKeyFile, signingKey),
		c.writeFile(tokenFile, []byte(tokens)),
		c.writeKubeconfig(c.Kubeconfig(), server, c.adminToken),
		c.writeKubeconfig(c.path(controllersConfig), server, controllersToken),
	)
}

func (c *Cluster) writeClientCertificate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: apiServer, Organization: []string{"system:masters"}}, key)
	if err != nil {
		return err
	}
	certPEM, certErr := cert.EncodeCertificates(certificate)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return errors.Join(certErr, keyErr, c.writeFile(clientCertFile, certPEM), c.writeFile(clientKeyFile, keyPEM))
}

func (c *Cluster) writeFile(name string, content []byte) error {
	return os.WriteFile(c.path(name), content, 0o600)
}

func (c *Cluster) writeKubeconfig(path, address, token string) error {
	const name = "local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: c.caPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
