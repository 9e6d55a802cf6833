package mysql

import (
	"cmp"
	"context"
)

// identify fills in the server's identity.
func (s *server) identify(ctx context.Context, c *session) error {
	s.info.Identity = s.login.host.String()
	// server_uuid changes at a failover, so a Database that Holdfast runs keeps an ID that replicates.
	ids, err := c.column(ctx, `SELECT JSON_UNQUOTE(JSON_EXTRACT(attribute, '$.holdfast_id')) FROM information_schema.USER_ATTRIBUTES
		WHERE user = 'holdfast_replication' AND host = '%'`)
	if err != nil && !isRefusal(err) {
		return err
	} else if len(ids) > 0 {
		s.info.Identity = cmp.Or(ids[0], s.info.Identity)
	}
	return nil
}
