package state

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"
)

func TestStateOutsideTheClusterNeedsTheRightPassphrase(t *testing.T) {
	options := inFolder(t)
	s := open(t, options)
	must(t, s.WriteSealed(t.Context(), "values", []byte("hunter22")))
	if bytes.Contains(s.storedKey, []byte(base64.StdEncoding.EncodeToString(s.key))) {
		t.Error("the data key is stored in the clear")
	}

	usePassphrase(t, "wrong horse")
	wantOpenError(t, options, "the passphrase is wrong")
	usePassphrase(t, "")
	wantOpenError(t, options, "set PULUMI_CONFIG_PASSPHRASE")
	wantOpenError(t, Options{Backend: options.Backend, Dir: options.Dir, Deployment: "new"}, "unset or empty")

	file := filepath.Join(t.TempDir(), "passphrase")
	t.Setenv(passphraseFileVariable, file)
	wantOpenError(t, options, "no such file")
	must(t, os.WriteFile(file, []byte("\n"), 0o600))
	wantOpenError(t, options, "is empty")
	must(t, os.WriteFile(file, []byte("\ufeffcorrect horse\r\n"), 0o600))
	holds(t, "hunter22")(open(t, options).ReadSealed(t.Context(), "values"))
}

func TestInTheClusterAPassphraseCountsWhenTheKeyIsMade(t *testing.T) {
	for passphrase, want := range map[string]string{"": providerNone, "correct horse": providerPassphrase} {
		options := inCluster(t)
		usePassphrase(t, passphrase)
		must(t, open(t, options).Write(t.Context(), "inventory", nil))
		usePassphrase(t, "correct horse")
		later := open(t, options)
		must(t, later.Write(t.Context(), "inventory", nil))
		if got := storedProvider(t, later); got != want {
			t.Errorf("made with %q, the key's provider is %s", passphrase, got)
		}
	}
}

func TestAChangedProviderRewrapsTheKeyAtTheNextWrite(t *testing.T) {
	options := inCluster(t)
	must(t, open(t, options).WriteSealed(t.Context(), "values", []byte("hunter22")))
	kms, stopKMS := startKMS(t)
	usePassphrase(t, "correct horse")
	previous := providerNone
	for _, provider := range []string{providerPassphrase, kms, providerPassphrase} {
		options.SecretsProvider = provider
		s := open(t, options)
		holds(t, "hunter22")(s.ReadSealed(t.Context(), "values"))
		before := storedProvider(t, s)
		must(t, s.Write(t.Context(), "inventory", nil))
		if after := storedProvider(t, s); before != previous || after != provider {
			t.Errorf("from %s to %s, the stored provider went from %s to %s", previous, provider, before, after)
		}
		previous = provider
	}
	stopKMS()
	holds(t, "hunter22")(open(t, options).ReadSealed(t.Context(), "values"))
}

func TestAProviderThatFailsStopsTheRunBeforeAnyWrite(t *testing.T) {
	options := inFolder(t)
	usePassphrase(t, "")
	options.SecretsProvider = "kms://alias/deploy"
	wantOpenError(t, options, "awskms://")

	kms, stopKMS := startKMS(t)
	options.SecretsProvider = kms
	must(t, open(t, options).Write(t.Context(), "inventory", nil))
	stopKMS()
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	wantOpenError(t, options, "secrets provider awskms://alias/deploy: ")

	options.Dir = t.TempDir()
	fresh := open(t, options)
	wantError(t, fresh.Write(t.Context(), "inventory", nil), "secrets provider awskms://alias/deploy: ")
	wantKeys(t, fresh)
}

func TestAStaleStoreDoesNotOverwriteTheKey(t *testing.T) {
	options := inCluster(t)
	stale := open(t, options)
	must(t, open(t, options).WriteSealed(t.Context(), "values", []byte("theirs")))
	wantError(t, stale.WriteSealed(t.Context(), "values", []byte("mine")), "run again")
	holds(t, "theirs")(open(t, options).ReadSealed(t.Context(), "values"))
}

func TestAWriteAfterAPurgeStoresTheKeyAgain(t *testing.T) {
	options := inCluster(t)
	s := open(t, options)
	must(t, s.Write(t.Context(), "inventory", nil))
	must(t, s.Purge(t.Context()))
	must(t, s.WriteSealed(t.Context(), "values", []byte("again")))
	holds(t, "again")(open(t, options).ReadSealed(t.Context(), "values"))
}

func TestAnUnreadableKeyIsAnError(t *testing.T) {
	options := inCluster(t)
	s := open(t, options)
	must(t, s.WriteSealed(t.Context(), "values", []byte("hunter22")))
	for stored, want := range map[string]string{
		"":   "it is damaged; restore",
		"{}": "it is damaged; restore",
		`{"version": 1, "provider": "none", "key": "AAAA"}`: "it is damaged; restore",
		`{"version": 2, "key": {}}`:                         "upgrade kdeploy",
	} {
		must(t, s.write(t.Context(), s.dataKeyKey(), []byte(stored)))
		wantOpenError(t, options, want)
	}
	must(t, s.remove(t.Context(), s.dataKeyKey()))
	wantOpenError(t, options, "although kdeploy/app/values exists; restore the state from a backup, or delete the Secrets labelled kdeploy.io/state-of=app")
}

func TestAnUnreadableSealedRecordIsAnError(t *testing.T) {
	s := open(t, inCluster(t))
	must(t, s.WriteSealed(t.Context(), "values", []byte("hunter22")))
	envelope, _, err := s.Read(t.Context(), "values")
	must(t, err)
	for _, c := range []struct{ name, stored, want string }{
		{"values", "", "not a sealed record"},
		{"values", "kdeploy sealed 1\n", "damaged"},
		{"values", string(envelope[:len(envelope)-1]), "damaged"},
		{"moved", string(envelope), "damaged"},
		{"values", "kdeploy sealed 2\n", "upgrade kdeploy"},
	} {
		must(t, s.Write(t.Context(), c.name, []byte(c.stored)))
		_, _, err := s.ReadSealed(t.Context(), c.name)
		wantError(t, err, c.want)
	}
}
