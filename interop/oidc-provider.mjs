// A real OpenID provider for the tests. Its login form takes any name, which becomes the person's only group too.
// Arguments: its own address, and the client's redirect URL.
import Provider from "oidc-provider";

const [address, redirect] = process.argv.slice(2);
const provider = new Provider(`http://${address}`, {
  clients: [{ client_id: "console", client_secret: "secret", redirect_uris: [redirect] }],
  claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  findAccount: (_, name) => ({
    accountId: name,
    claims: () => ({ sub: name, email: `${name}@example.com`, email_verified: true, groups: [name] }),
  }),
});
// Its pages would load a font from the internet.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
const [host, port] = address.split(":");
provider.listen(Number(port), host);
