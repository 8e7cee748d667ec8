package render

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"
)

// generators is the worker's side of the template functions that return another value at each call.
type generators struct {
	// offers are returned in place of new values, by the number of the call.
	offers []Generated
	// vary is the number of a call, from 1, that must return something other than its offer.
	vary     int
	returned []Generated
}

// fits reports whether a function could have returned a value for these arguments.
type fits func(value Generated, args []reflect.Value) bool

func (g *generators) funcs() template.FuncMap {
	originals := sprig.TxtFuncMap()
	// A password also stays when the chart asks for another length.
	always := func(Generated, []reflect.Value) bool { return true }
	funcs := template.FuncMap{}
	for name, check := range map[string]fits{
		"randAlphaNum": always, "randAlpha": always, "randAscii": always, "randNumeric": always,
		"randBytes": always, "uuidv4": always, "genPrivateKey": always,
		"randInt": fitsRange, "shuffle": fitsShuffle, "bcrypt": fitsBcrypt, "htpasswd": fitsHtpasswd,
		"encryptAES": func(value Generated, args []reflect.Value) bool {
			decrypt, _ := originals["decryptAES"].(func(string, string) (string, error))
			return fitsAES(value, args, decrypt)
		},
		"genCA": fitsCertificate, "genCAWithKey": fitsCertificate,
		"genSelfSignedCert": fitsCertificate, "genSelfSignedCertWithKey": fitsCertificate,
		"genSignedCert": fitsCertificate, "genSignedCertWithKey": fitsCertificate,
	} {
		funcs[name] = g.wrap(name, reflect.ValueOf(originals[name]), check).Interface()
	}
	return funcs
}

// wrap uses reflection, because sprig does not export the type of a certificate.
func (g *generators) wrap(name string, original reflect.Value, check fits) reflect.Value {
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		var offer Generated
		call := len(g.returned)
		if call < len(g.offers) {
			offer = g.offers[call]
		}
		varies := call+1 == g.vary
		if !varies && offer.Function == name && check(offer, args) {
			g.returned = append(g.returned, offer)
			return offer.asResults(original.Type())
		}
		results := original.Call(args)
		// A single digit often comes out the same.
		for tries := 0; varies && tries < 32 && generatedFrom(name, results[0]).Text == offer.Text; tries++ {
			results = original.Call(args)
		}
		g.returned = append(g.returned, generatedFrom(name, results[0]))
		return results
	})
}

func generatedFrom(function string, result reflect.Value) Generated {
	if result.Kind() == reflect.Struct {
		return Generated{Function: function, Text: result.FieldByName("Cert").String(), Key: result.FieldByName("Key").String()}
	}
	return Generated{Function: function, Text: fmt.Sprint(result.Interface())}
}

func (g Generated) asResults(function reflect.Type) (results []reflect.Value) {
	for i := range function.NumOut() {
		results = append(results, reflect.New(function.Out(i)).Elem())
	}
	switch value := results[0]; value.Kind() {
	case reflect.Struct:
		value.FieldByName("Cert").SetString(g.Text)
		value.FieldByName("Key").SetString(g.Key)
	case reflect.Int:
		number, _ := strconv.ParseInt(g.Text, 10, 64) // fitsRange has parsed it
		value.SetInt(number)
	default:
		value.SetString(g.Text)
	}
	return results
}

func fitsRange(value Generated, args []reflect.Value) bool {
	number, err := strconv.ParseInt(value.Text, 10, 64)
	return err == nil && args[0].Int() <= number && number < args[1].Int()
}

func fitsShuffle(value Generated, args []reflect.Value) bool {
	sorted := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
	return slices.Equal(sorted(value.Text), sorted(args[0].String()))
}

func fitsBcrypt(value Generated, args []reflect.Value) bool {
	return bcrypt.CompareHashAndPassword([]byte(value.Text), []byte(args[0].String())) == nil
}

func fitsHtpasswd(value Generated, args []reflect.Value) bool {
	hash, isSameUser := strings.CutPrefix(value.Text, args[0].String()+":")
	return isSameUser && fitsBcrypt(Generated{Text: hash}, args[1:])
}

func fitsAES(value Generated, args []reflect.Value, decrypt func(key, text string) (string, error)) (matches bool) {
	// sprig panics on text that another key has encrypted.
	defer func() { matches = recover() == nil && matches }()
	plain, err := decrypt(args[0].String(), value.Text)
	return err == nil && plain == args[1].String()
}

// fitsCertificate tells the arguments of all six functions apart by their types. A certificate in the
// last third of its life does not fit: nothing else would renew it.
func fitsCertificate(value Generated, args []reflect.Value) bool {
	certificate, err := parseCertificate(value.Text)
	if err != nil || certificate.Subject.CommonName != args[0].String() {
		return false
	}
	life := certificate.NotAfter.Sub(certificate.NotBefore)
	var wanted []string
	for _, arg := range args[1:] {
		switch arg.Kind() {
		case reflect.Slice:
			for _, name := range arg.Seq2() {
				wanted = append(wanted, fmt.Sprint(name.Interface()))
			}
		case reflect.Int:
			const day = 24 * time.Hour
			if int64(life.Round(day)/day) != arg.Int() {
				return false
			}
		case reflect.Struct:
			issuer, err := parseCertificate(arg.FieldByName("Cert").String())
			if err != nil || issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) != nil {
				return false
			}
		default:
			if _, err := tls.X509KeyPair([]byte(value.Text), []byte(arg.String())); err != nil {
				return false
			}
		}
	}
	return hasNames(certificate, wanted) && time.Until(certificate.NotAfter) > life/3
}

func hasNames(certificate *x509.Certificate, wanted []string) bool {
	return len(wanted) == len(certificate.DNSNames)+len(certificate.IPAddresses) && !slices.ContainsFunc(wanted, func(name string) bool {
		return !slices.Contains(certificate.DNSNames, name) && !slices.ContainsFunc(certificate.IPAddresses, net.ParseIP(name).Equal)
	})
}

func parseCertificate(text string) (*x509.Certificate, error) {
	var der []byte
	if block, _ := pem.Decode([]byte(text)); block != nil {
		der = block.Bytes
	}
	return x509.ParseCertificate(der)
}
