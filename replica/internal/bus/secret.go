package bus

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"
)

// Secret is the shared key. Every other key is derived from it, for one purpose each.
type Secret [32]byte

// Nonce is a random number that is used once. It names a pipe, or a host's stay on a bus.
type Nonce [16]byte

// NewNonce returns a fresh Nonce.
func NewNonce() (nonce Nonce) {
	_, _ = rand.Read(nonce[:]) // never fails
	return nonce
}

var errForged = errors.New("a message was not sealed with the key")

func (s *Secret) derive(purpose string, salt []byte) ([]byte, error) {
	return hkdf.Key(sha256.New, s[:], salt, "shmgraph "+purpose, 32)
}

// cipher returns AES-256-GCM under a key of its own for each purpose and list of nonces.
func (s *Secret) cipher(purpose string, nonces ...Nonce) (cipher.AEAD, error) {
	var salt []byte
	for _, nonce := range nonces {
		salt = append(salt, nonce[:]...)
	}
	key, err := s.derive(purpose, salt)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

// subjectPrefix keeps graphs apart on a shared cluster, and gives away nothing of the secret.
func (s *Secret) subjectPrefix() (string, error) {
	name, err := s.derive("subject", nil)
	return fmt.Sprintf("shmgraph.%.8x.", name), err
}

// sealNotice encrypts a message that stands alone. Each has its own key, so the cipher's nonce can be zero.
func (s *Secret) sealNotice(notice []byte) ([]byte, error) {
	nonce := NewNonce()
	aead, err := s.cipher("notice", nonce)
	if err != nil {
		return nil, err
	}
	return aead.Seal(slices.Clone(nonce[:]), make([]byte, aead.NonceSize()), notice, nil), nil
}

func (s *Secret) openNotice(sealed []byte) ([]byte, error) {
	var nonce Nonce
	if len(sealed) < len(nonce) {
		return nil, errForged
	}
	sealed = sealed[copy(nonce[:], sealed):]
	aead, err := s.cipher("notice", nonce)
	if err != nil {
		return nil, err
	}
	return aead.Open(nil, make([]byte, aead.NonceSize()), sealed, nil)
}

// tlsConfig serves both ends of a connection to an embedded server. Each shows the one certificate that the
// secret gives, and trusts no other. It is valid whatever a host's clock says.
func (s *Secret) tlsConfig() (*tls.Config, error) {
	const name = "shmgraph"
	seed, err := s.derive("certificate", nil)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{name},
		NotBefore:    time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:     time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = name
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		ServerName:   name,
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}, nil
}
