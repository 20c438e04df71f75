package cluster

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"lurcher/internal/textfile"
)

// readCreds turns a NATS credentials file into the way to sign in. The client
// would parse it only once connected, where a bad file looks like a server that is away.
func readCreds(path string) (nats.Option, error) {
	var text []byte
	err := textfile.ReadLines(path, func(line string) error {
		text = append(append(text, line...), '\n')
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("--creds: %w", err)
	}
	option, err := parseCreds(text)
	if err != nil {
		return nil, fmt.Errorf("--creds: %s %w: give the file that 'nsc generate creds' writes", path, err)
	}
	return option, nil
}

// parseCreds never repeats the text in its errors.
func parseCreds(text []byte) (nats.Option, error) {
	token, tokenErr := jwt.ParseDecoratedJWT(text)
	claims, claimsErr := jwt.DecodeUserClaims(token)
	if tokenErr != nil || claimsErr != nil {
		return nil, errors.New("holds no valid user JWT")
	}
	pair, err := jwt.ParseDecoratedUserNKey(text)
	if err != nil {
		return nil, errors.New("holds no valid user seed")
	}
	if public, err := pair.PublicKey(); err != nil || public != claims.Subject && !claims.BearerToken {
		return nil, errors.New("holds the JWT of one user and the seed of another")
	}
	if end := time.Unix(claims.Expires, 0); claims.Expires != 0 && end.Before(time.Now()) {
		return nil, fmt.Errorf("expired on %s", end.Format(time.DateOnly))
	}
	return nats.UserJWT(func() (string, error) { return token, nil }, pair.Sign), nil
}
