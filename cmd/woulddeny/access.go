package main

import (
	"github.com/spf13/pflag"

	"github.com/woulddeny/woulddeny/server/webguard"
)

// accessFlags are those of TLS and of signing in, which serve and review share.
func accessFlags(flags *pflag.FlagSet, guard *webguard.Guard) {
	flags.StringVar(&guard.TLS.Cert, "tls-cert", "",
		"serve TLS with this certificate `file`, which is read again when it changes")
	flags.StringVar(&guard.TLS.Key, "tls-key", "", "the certificate's key `file`")
	o := &guard.OIDC
	flags.StringVar(&o.Issuer, "oidc-issuer", "", "let people sign in at the identity provider with this `URL`")
	flags.StringVar(&o.ClientID, "oidc-client-id", "", "this server's `id` at the provider")
	flags.StringVar(&o.ClientSecret, "oidc-client-secret", "",
		"its `secret`; better set as WOULDDENY_OIDC_CLIENT_SECRET")
	flags.StringVar(&o.RedirectURL, "oidc-redirect-url", "",
		"the `URL` of /signin/callback (default: from the request)")
	flags.StringSliceVar(&o.Scopes, "oidc-scopes", []string{"email", "profile"},
		"the `scopes` to ask for besides openid")
	flags.StringVar(&o.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that lists a person's groups")
	flags.StringSliceVar(&o.Viewers, "oidc-viewers", nil, "the `groups` or email addresses that may look, or * for all")
	flags.StringSliceVar(&o.Reviewers, "oidc-reviewers", nil,
		"the `groups` or addresses that may also label and unmask")
	flags.StringSliceVar(&o.Approvers, "oidc-approvers", nil,
		"the `groups` or addresses that may also approve and roll out")
}
