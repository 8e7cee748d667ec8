package state

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"

	"github.com/lib/pq"
	"github.com/pulumi/pulumi/pkg/v3/backend/diy/postgres"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// table is the postgres:// backend, on the table and rows of Pulumi's driver. That driver runs CREATE TABLE
// whenever it is opened, which a preview must not do, so it is used only to create the table.
type table struct {
	db     *sql.DB
	url    url.URL
	name   string
	prefix string
}

type tableRow struct {
	Data []byte `json:"data"`
}

func openPostgres(ctx context.Context, u url.URL) (backend, error) {
	query := u.Query()
	if !query.Has("connect_timeout") && os.Getenv("PGCONNECT_TIMEOUT") == "" {
		query.Set("connect_timeout", "15")
	}
	u.RawQuery = query.Encode()
	t := table{url: u, name: cmp.Or(query.Get("table"), "pulumi_state"), prefix: keyPrefix(u)}
	if !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(t.name) {
		return nil, errors.New("the table parameter may hold only letters, digits and underscores")
	}
	query.Del("table")
	u.RawQuery = query.Encode()
	connector, err := pq.NewConnector(u.String())
	if err != nil {
		return nil, err
	}
	t.db = sql.OpenDB(connector)
	t.db.SetMaxOpenConns(4)
	if err := t.db.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; check the URL's host, database, user, password and sslmode", err), t.close())
	}
	return t, nil
}

func isTableMissing(err error) bool {
	const undefinedTable = "42P01"
	failure, ok := errors.AsType[*pq.Error](err)
	return ok && failure.Code == undefinedTable
}

func (t table) read(ctx context.Context, key string) ([]byte, bool, error) {
	// The server leaves out a row that is too large. It holds the content as base64, in a little JSON.
	const maxRow = int64(limited.Record)/3*4 + 64
	var size int64
	var text []byte
	err := t.db.QueryRowContext(ctx, "SELECT octet_length(data::text), CASE WHEN octet_length(data::text) <= $2 THEN data END FROM "+t.name+" WHERE key = $1",
		t.prefix+key, maxRow).Scan(&size, &text)
	if errors.Is(err, sql.ErrNoRows) || isTableMissing(err) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	if size > maxRow {
		return nil, false, limited.Record.Check(size)
	}
	var row tableRow
	if err := json.Unmarshal(text, &row); err != nil || row.Data == nil {
		return nil, false, errors.New("its row is damaged; restore it from a backup")
	}
	return row.Data, true, nil
}

func (t table) write(ctx context.Context, key string, data []byte) error {
	text, err := json.Marshal(tableRow{Data: append([]byte{}, data...)})
	if err != nil {
		return err
	}
	upsert := func() error {
		_, err := t.db.ExecContext(ctx, "INSERT INTO "+t.name+" (key, data) VALUES ($1, $2) "+
			"ON CONFLICT (key) DO UPDATE SET data = EXCLUDED.data, updated_at = now()", t.prefix+key, string(text))
		return err
	}
	if err := upsert(); !isTableMissing(err) {
		return err
	}
	// Creating the table fails if another deployment creates it at the same moment, so try the upsert either way.
	createErr := t.create(ctx)
	if err := upsert(); err != nil {
		return cmp.Or(createErr, err)
	}
	return nil
}

func (t table) create(ctx context.Context) error {
	made, err := postgres.NewPostgresBucket(ctx, &t.url)
	if err != nil {
		return err
	}
	return made.Close()
}

func (t table) remove(ctx context.Context, key string) error {
	if _, err := t.db.ExecContext(ctx, "DELETE FROM "+t.name+" WHERE key = $1", t.prefix+key); !isTableMissing(err) {
		return err
	}
	return nil
}

func (t table) list(ctx context.Context, prefix string) ([]string, error) {
	var keys pq.StringArray
	err := t.db.QueryRowContext(ctx, "SELECT array_agg(key) FROM "+t.name+" WHERE starts_with(key, $1)", t.prefix+prefix).Scan(&keys)
	if err != nil && !isTableMissing(err) {
		return nil, err
	}
	for i, key := range keys {
		keys[i] = key[len(t.prefix):]
	}
	return keys, nil
}

func (t table) close() error { return t.db.Close() }
